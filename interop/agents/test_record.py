"""A recording has the conversation, and neither a vendor's prompts nor a local path."""

import json
import subprocess
import sys

import pytest

from interop.agents.scenarios import FIRST_ANSWER, OWN_WORDS
from interop.agents.scrubbing import REMOVED, Scrubber
from interop.toolbox import ROOT, TOOLS
from tests.support.history import before_resuming, events_of_request
from tests.support.transcripts import events

SYSTEM = "You are a careful agent that works in a terminal."
LECTURE = "Never do harm. " * 40


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{SYSTEM} Hello.", f"{REMOVED} Hello."),
        (LECTURE, REMOVED),
        (f"Add a pear. <rules>{LECTURE}</rules>", f"Add a pear. <rules>\n{REMOVED}\n</rules>"),
        (json.dumps({"prompt": SYSTEM}), f'{{"prompt":"{REMOVED}"}}'),
        (f"{TOOLS}/pi/README.md", "/opt/tools/pi/README.md"),
        (LECTURE + FIRST_ANSWER, LECTURE + FIRST_ANSWER),
        ("AAAA" * 200, "AAAA" * 200),
    ],
    ids=["system", "long", "tagged", "nested", "path", "own words", "base64"],
)
def test_what_is_scrubbed(text, expected):
    assert Scrubber([{"system": SYSTEM}], OWN_WORDS).value(text) == expected


@pytest.mark.slow
def test_the_scrubbed_file_still_reads_as_the_scrubbed_request(tmp_path):
    command = ["-m", "interop.agents.record", "claude-code", "tools", "-o", tmp_path]
    subprocess.run([sys.executable, *command], check=True)
    request = json.loads((tmp_path / "tools/resume-request.json").read_bytes())["body"]
    (path,) = tmp_path.glob("tools/projects/-tmp-demo-shop/*.jsonl")
    assert events("claude-code", path) == before_resuming(events_of_request(request))
    assert {tool["description"] for tool in request["tools"]} == {REMOVED}
    assert str(ROOT) not in path.read_text() + json.dumps(request)
