"""A conversation that comes back must open with the very history that the original would send."""

import json
from pathlib import Path

import pytest

from bench.transcripts.grow import grow
from tests.support.history import assert_paired, before_resuming, events_of_request
from tests.support.recordings import TOOLS, recording

_SHELLS = {
    "claude-code": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini-cli": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
    "pi": ("bash", "command"),
}


def take_turn(machine, tool, conversation, name):
    """A real turn, with signed thinking and a real call."""
    shell, key = _SHELLS[tool]
    call = {"call": shell, "id": f"call_{name}", "args": {key: f"echo out-{name}"}}
    thought = {"thinking": f"think-{name}", "signature": f"c2lnbmF0dXJl{name}"}
    script = [{"blocks": [thought, call]}, {"blocks": [{"text": f"answer-{name}"}]}]
    machine.resume(tool, conversation, f"ask-{name}", script)


def _trips():
    for number, tool in enumerate(TOOLS):
        one, two = TOOLS[(number + 1) % 5], TOOLS[(number + 2) % 5]
        yield pytest.param([tool, one, tool], marks=() if number in (0, 4) else pytest.mark.slow)
        yield pytest.param([tool, one, two, tool], marks=pytest.mark.slow)
        yield pytest.param([tool, *[two, tool] * 3], marks=pytest.mark.slow)


@pytest.mark.parametrize("route", list(_trips()), ids=">".join)
def test_the_original_history_comes_first_and_then_each_new_turn(machine, route):
    tool = route[0]
    original = conversation = machine.restore(tool, "tools")
    names = []
    for number, stop in enumerate(route[1:], 1):
        conversation = machine.handoff(conversation, stop)["id"]
        if number < len(route) - 1:
            names.append(f"turn{number:04}")
            take_turn(machine, stop, conversation, names[-1])
    request = machine.resume(tool, conversation)
    sent = events_of_request(request)
    expected = before_resuming(events_of_request(machine.resume(tool, original)))
    assert sent[: len(expected)] == expected
    assert_paired(sent)
    later = iter(sent[len(expected) :])
    for name in names:
        for kind, text in (
            ("user", "ask"),
            ("call", "out"),
            ("result", "out"),
            ("assistant", "answer"),
        ):
            assert any(event.kind == kind and f"{text}-{name}" in event.text for event in later)
    assert json.dumps(request).count("[dragoman]") <= 1


@pytest.mark.slow
@pytest.mark.parametrize("target", TOOLS[1:])
def test_a_100_mb_conversation_is_fitted_and_comes_back_whole(machine, target):
    large = grow(recording("claude-code", "tools").path, machine.home / "large.jsonl", 100)
    away = machine.handoff(large, target, "--cwd", machine.project)
    sent = events_of_request(machine.resume(target, away["id"], "ask-after"))
    assert_paired(sent)
    assert sum(len(event.text) for event in sent) < 4 * 200_000
    assert sent[0].text == "Round the cart total to cents."
    assert sent[-2].text == "Rounded. There are no tests."
    back = machine.handoff(away["id"], "claude-code")
    with open(large, "rb") as old, open(back["path"], "rb") as new:
        for before, after in zip(map(json.loads, old), map(json.loads, new), strict=False):
            identity = dict.fromkeys(("sessionId", "cwd", "entrypoint"))
            assert before | identity == after | identity
        assert not old.read()
    assert b"ask-after" in Path(back["path"]).read_bytes()[-10_000:]
