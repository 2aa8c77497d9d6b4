"""For faults that users have reported, the real agent sends a repaired copy without the fault."""

import json
import subprocess

import pytest

from interop.agents.mock_model import Mock
from interop.agents.program import KEY
from tests.checking.cases import CASES, INPUTS, SESSION_ID, big_image, encoded
from tests.checking.planting import objects
from tests.support.recordings import SHOP

pytestmark = pytest.mark.slow


def put_in_store(machine, agent, data):
    """Puts a transcript where the agent keeps it, as if made in this machine's project."""
    if agent == "codex":
        path = f".codex/sessions/2027/01/01/rollout-2027-01-01T04-00-00-{SESSION_ID}.jsonl"
    else:
        folder = "".join(c if c.isalnum() else "-" for c in str(machine.project))
        path = f".claude/projects/{folder}/{SESSION_ID}.jsonl"
    (machine.home / path).parent.mkdir(parents=True)
    (machine.home / path).write_bytes(data.replace(SHOP.encode(), bytes(machine.project)))
    machine.program(agent)


def repaired_copy(machine):
    return json.loads(machine.dragoman("check", SESSION_ID, "--fix", "--json"))[0]["copy"]


def resume_codex_on(machine, provider, session):
    """Takes a turn with the mock standing in for `provider`. Gives the request."""
    with Mock(()) as mock:
        address = f'"{mock.url}/v1"'
        settings = [
            f"model_provider={provider}",
            f"openai_base_url={address}",
            f'model_providers.local={{name="local",wire_api="responses",base_url={address}}}',
        ]
        options = [word for setting in settings for word in ("-c", setting)]
        subprocess.run(
            ["codex", *options, *machine.program("codex").resume(session, "Please continue.")],
            cwd=machine.project,
            env=machine.environment() | {"CODEX_API_KEY": KEY},
            stdin=subprocess.DEVNULL,
            check=True,
            timeout=240,
        )
    return next(request["body"] for request in mock.requests if "input" in (request["body"] or ()))


def resume(machine, agent, session):
    if agent == "codex":
        return resume_codex_on(machine, "openai", session)
    return machine.resume(agent, session)


@pytest.mark.parametrize("name", CASES)
def test_the_agent_resumes_a_repaired_copy(machine, name):
    agent, records, _, refused = CASES[name]
    put_in_store(machine, agent, encoded(records))
    request = resume(machine, agent, repaired_copy(machine)["id"])
    history = json.dumps(request.get("messages") or request["input"])
    assert refused not in history
    assert "All done." in history and ("Tidy the notes." in history or "Compare." in history)


def test_codex_resumes_a_repaired_copy_on_the_provider_of_the_original(machine):
    put_in_store(machine, "codex", (INPUTS / "codex-local-provider.jsonl").read_bytes())
    machine.environment()  # Its default provider is another.
    request = resume_codex_on(machine, "local", repaired_copy(machine)["id"])
    names = [item["name"] for item in request["input"] if item.get("type") == "function_call"]
    assert len(names) == 1 and names[0].startswith("bad_name")


def test_claude_code_takes_a_big_image_that_was_handed_to_it(machine):
    put_in_store(machine, "codex", big_image()[0])
    request = machine.resume("claude-code", machine.handoff(SESSION_ID, "claude-code")["id"])
    (image,) = [each for each in objects(request["messages"]) if each.get("type") == "image"]
    assert len(image["source"]["data"]) <= 5 << 20
