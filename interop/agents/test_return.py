"""A conversation that comes back must open with the very history that the original would send."""

import json
import re
from pathlib import Path

import pytest

from bench.transcripts.grow import grow
from tests.support.history import assert_paired, before_resuming, events_of_request
from tests.support.recordings import TOOLS, recording
from tests.support.transcripts import leave_calls_open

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


def texts_after(machine, tool, original, back):
    """What a conversation that came back sends beyond all that its original does."""
    sent = events_of_request(machine.resume(tool, back))
    expected = before_resuming(events_of_request(machine.resume(tool, original)))
    if expected[-1].text.startswith("[The previous response was interrupted"):
        del expected[-1]  # Gemini CLI makes it up, to let the user speak next.
    assert_paired(sent)
    # The result of a call that was cut short may be in other words.
    same = [[e.id if e.failed else e for e in each[: len(expected)]] for each in (sent, expected)]
    assert same[0] == same[1]
    return " ".join(event.text for event in sent[len(expected) :])


def after_a_turn_elsewhere(machine, tool, original):
    other = "pi" if tool == "codex" else "codex"
    away = machine.handoff(original, other)["id"]
    take_turn(machine, other, away, "one")
    return texts_after(machine, tool, original, machine.handoff(away, tool)["id"])


@pytest.mark.slow
@pytest.mark.parametrize("tool", [tool for tool in TOOLS if tool != "opencode"])
def test_a_last_reply_whose_calls_are_open_is_restored(machine, tool):
    original = machine.restore(tool, "tools")
    (path,) = machine.home.rglob(recording(tool, "tools").path.name)
    leave_calls_open(tool, path)
    assert "answer-one" in after_a_turn_elsewhere(machine, tool, original)


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS)
def test_a_compacted_original_is_restored(machine, tool):
    original = machine.restore(tool, "compress" if tool == "gemini-cli" else "compaction")
    assert "answer-one" in after_a_turn_elsewhere(machine, tool, original)


@pytest.mark.slow
def test_a_compaction_in_claude_code_that_preserves_messages_repeats_none(machine):
    original = machine.restore("codex", "tools")
    away = machine.handoff(original, "claude-code")
    take_turn(machine, "claude-code", away["id"], "one")
    summary = [{"blocks": [{"text": "<summary>in-short</summary>"}]}]
    machine.resume("claude-code", away["id"], "/compact", summary)
    assert b'"preservedSegment"' in Path(away["path"]).read_bytes()
    take_turn(machine, "claude-code", away["id"], "two")
    later = texts_after(machine, "codex", original, machine.handoff(away["id"], "codex")["id"])
    assert re.findall(r"answer-\w+|in-short", later) == ["answer-one", "in-short", "answer-two"]


_FORKING = {
    "claude-code": lambda id: ["claude", "--resume", id, "--fork-session", "-p"],
    "codex": lambda id: ["codex", "exec", "--skip-git-repo-check", "fork", id],
    "opencode": lambda id: ["opencode", "run", "--session", id, "--fork"],
    "pi": lambda id: ["pi", "--fork", id, "-p"],
}


@pytest.mark.slow
@pytest.mark.parametrize("other", _FORKING)
def test_a_fork_made_elsewhere_gets_the_original_back(machine, other):
    tool = "codex" if other == "claude-code" else "claude-code"
    original = machine.restore(tool, "tools")
    away = machine.handoff(original, other)["id"]
    machine.run(*_FORKING[other](away), "ask-fork")
    listed = json.loads(machine.dragoman("list", "--json"))
    (fork,) = {each["id"] for each in listed} - {original, away}
    assert "ask-fork" in texts_after(machine, tool, original, machine.handoff(fork, tool)["id"])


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
