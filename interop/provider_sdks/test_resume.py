"""A request becomes a transcript, which the real agent resumes with its whole history."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from bench.providers.requests import MODELS, check, request
from interop.agents.machine import Machine
from tests.support.recordings import TOOLS

CASES = list(
    zip([*MODELS, "anthropic"], ["codex", *(t for t in TOOLS if t != "codex")], strict=True)
)


@pytest.mark.slow
@pytest.mark.parametrize(("api", "tool"), CASES)
def test_the_agent_sends_what_the_request_held(api, tool):
    # pytest's own folders have names too long for a socket's path.
    folder = Path(tempfile.mkdtemp(prefix="agents-"))
    try:
        machine, path = Machine(folder), folder / "request.json"
        path.write_bytes(request(api, 8))
        sent = machine.resume(tool, machine.handoff(path, tool)["id"])
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    check(json.dumps(sent).encode(), 8)
