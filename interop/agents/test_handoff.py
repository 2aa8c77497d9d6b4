"""After `handoff`, the real agent must send the mock the whole history.

The agents lose history and still exit 0, so only the request counts.
"""

import json
import re
from itertools import permutations

import pytest

from tests.support.attachments import SENT, UNSENT, conversation_with, marks_in
from tests.support.history import assert_carried, events_of_request
from tests.support.recordings import TOOLS, recordings
from tests.support.transcripts import dumped, events

_ISSUERS = {
    "claude-code": "anthropic",
    "codex": "openai",
    "gemini-cli": "gemini",
    "opencode": "anthropic",
    "pi": "anthropic",
}
_QUICK = {(tool, TOOLS[(number + 1) % 5]) for number, tool in enumerate(TOOLS)} | {
    ("codex", "claude-code")
}


def _cases():
    for recorded in recordings():
        for source, target in permutations(TOOLS, 2):
            if source == recorded.tool:
                quick = recorded.scenario == "tools" and (source, target) in _QUICK
                marks = () if quick else pytest.mark.slow
                yield pytest.param(recorded, target, id=f"{recorded}-to-{target}", marks=marks)


@pytest.mark.parametrize(("recorded", "target"), list(_cases()))
def test_the_target_sends_the_whole_history(machine, recorded, target):
    handed = machine.handoff(machine.restore(recorded.tool, recorded.scenario), target)
    request = machine.resume(target, handed["id"])
    sent = events_of_request(request)
    source = [
        event._replace(text=event.text.replace("/tmp/demo/shop", str(machine.project)))
        for event in events(recorded.tool, recorded.path)
    ]
    signatures = assert_carried(source, sent)
    issuer = "openai" if recorded.scenario == "openai-responses" else _ISSUERS[recorded.tool]
    assert not signatures or issuer == _ISSUERS[target]
    assert all(re.fullmatch(r"[\w-]{1,64}", event.id) for event in sent if event.kind == "call")
    assert json.dumps(request).count("[dragoman]") == 1


@pytest.mark.parametrize(
    ("source", "target", "picker"),
    [
        ("claude-code", "codex", ("codex", "--no-daemon", "resume")),
        ("codex", "claude-code", ("claude", "--resume")),
    ],
)
def test_the_picker_lists_it_and_the_screen_shows_it(machine, source, target, picker):
    # Codex's picker overlooks a dropped-in file once its index knows another thread here.
    machine.resume(target, machine.restore(target, "interactive"))
    machine.restore(source, "tools")
    machine.dragoman("handoff", "--to", target)
    with machine.screen(*picker) as screen:
        screen.wait_for("Round the cart total to cents.")
        screen.press("cart total")
        screen.wait_until_gone("Rounding" if target == "claude-code" else "Round the total.")
        screen.press(*["Enter"] * (2 if target == "claude-code" else 1))
        screen.wait_for("Rounded. There are no tests.")
        screen.press("C-t" if target == "codex" else "C-o")
        shown = screen.wait_for("exit 3")
    assert "Look before editing." in shown
    assert "[dragoman]" not in shown


@pytest.mark.parametrize("attachments", [SENT, pytest.param(UNSENT, marks=pytest.mark.slow)])
def test_the_attachments_that_claude_code_sends_cross(machine, attachments):
    conversation = machine.restore("claude-code", "plain")
    (path,) = machine.home.rglob(f"{conversation}.jsonl")
    path.write_bytes(dumped(conversation_with(attachments)))
    handed = machine.handoff(conversation, "pi", "--cwd", machine.project)["id"]
    own = marks_in(json.dumps(machine.resume("claude-code", conversation)))
    assert own == marks_in(json.dumps(machine.resume("pi", handed)))
    assert own == (set(SENT) if attachments is SENT else set())
