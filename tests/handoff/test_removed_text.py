"""What the user removed from a session does not come back from the archive."""

from pathlib import Path

import pytest

import dragoman
from tests.support.command import in_process as run
from tests.support.mishaps import files_in
from tests.support.transcripts import events

KEY = "Zq8vT3mK" + "x7Lw92Rb5NcYd4Hs"
SETTING = f"DB_PASSWORD={KEY}"


def remove_key(path):
    data = Path(path).read_bytes()
    assert KEY.encode() in data
    Path(path).write_bytes(data.replace(KEY.encode(), b""))


def holds_key(handed):
    folder = Path(handed.path).with_suffix("")
    files = [Path(handed.path).read_bytes(), *files_in(folder).values()]
    return any(KEY.encode() in data for data in files)


def turn_with(place):
    call = dragoman.ToolUseContent("c1", "lookup", {"what": SETTING if place == "call" else "it"})
    output = dragoman.TextContent(SETTING if place == "output" else "found")
    return [
        dragoman.UserMessage((dragoman.TextContent(SETTING if place == "prompt" else "Look."),)),
        dragoman.AssistantMessage((call,)),
        dragoman.ToolResultMessage(call.id, dragoman.ToolResult((output,))),
        dragoman.AssistantMessage((dragoman.TextContent("Seen."),)),
    ]


@pytest.fixture(params=["output", "call", "prompt"])
def original(desk, request):
    session = desk.restore("claude-code", "thinking")
    desk.add(session, *turn_with(request.param))
    return session


@pytest.mark.parametrize("target", ["claude-code", "pi"])
def test_a_masked_copy_crosses_masked(desk, original, tmp_path, target):
    away, masked = desk.hand(original, "codex"), tmp_path / "masked.jsonl"
    run("convert", away.path, "--to", "codex", "--redact", "-o", masked)
    handed = desk.hand(masked, target)
    assert handed.new and not holds_key(handed)
    assert "[REDACTED:" in Path(handed.path).read_text("utf-8")
    assert "masked" in handed.remarks[0]


def test_masking_a_copy_also_keeps_back_what_was_cut_from_it(desk):
    original = desk.restore("claude-code", "plain")
    desk.turn(original, "long", output="word " * 5000 + SETTING)
    desk.turn(original, "short", output=SETTING)
    away = desk.hand(original, "codex", max_tokens=1000)
    Path(away.path).write_bytes(dragoman.convert(Path(away.path), target="codex", redact=True).data)
    assert not holds_key(desk.hand(away.id, "claude-code"))


def test_a_copy_edited_by_hand_gets_back_only_the_turns_before_the_edit(desk, original):
    away = desk.hand(original, "codex")
    remove_key(away.path)
    back = desk.hand(away.id, "claude-code")
    assert back.new and not holds_key(back)
    assert events("claude-code", back.path)[1].kind == "signature"


def test_an_edited_source_gets_a_new_copy(desk, original):
    assert holds_key(desk.hand(original, "codex"))
    remove_key(original.path)
    assert not holds_key(desk.hand(original.id, "codex"))


def test_so_does_one_whose_reasoning_was_edited(desk):
    original = desk.restore("claude-code", "thinking")
    path = Path(original.path)
    path.write_bytes(path.read_bytes().replace(b"Rounding errors", KEY.encode()))
    assert holds_key(desk.hand(original.id, "codex"))
    remove_key(path)
    assert not holds_key(desk.hand(original.id, "codex"))


def test_what_was_cut_from_the_copy_and_then_removed_from_the_original_stays_away(desk):
    original = desk.restore("claude-code", "plain")
    desk.turn(original, "long", output="word " * 5000 + SETTING)
    away = desk.hand(original, "codex", max_tokens=1000).session
    desk.turn(away, "one")
    remove_key(original.path)
    back = desk.hand(away, "claude-code")
    assert not holds_key(back) and "was edited" in back.remarks[0]


@pytest.mark.parametrize("edited", ["file", "turn"])
def test_stored_output_does_not_bring_it_back(desk, edited):
    original = desk.restore("claude-code", "plain")
    desk.turn(original, "long", output=f"Saved to b7.txt. {SETTING if edited == 'turn' else ''}")
    stored = Path(original.path).with_suffix("") / "tool-results/b7.txt"
    stored.parent.mkdir(parents=True)
    stored.write_text(SETTING)
    away = desk.hand(original.id, "codex").session
    desk.turn(away, "one")
    remove_key(stored if edited == "file" else away.path)
    assert not holds_key(desk.hand(away, "claude-code"))


def test_nor_does_a_sub_agent(desk):
    original = desk.restore("claude-code", "subagent")
    (child,) = dragoman.codec_for("claude-code").store().subagents(original)
    desk.add(child, *turn_with("output"))
    away = desk.hand(original, "codex").session
    desk.turn(away, "one")
    remove_key(dragoman.codec_for("codex").store().subagents(away)[0].path)
    assert not holds_key(desk.hand(away, "claude-code"))


@pytest.mark.parametrize("mark", ["[Old tool result content cleared]", "<tool_output_masked>"])
def test_output_that_an_agent_cleared_by_itself_is_restored(desk, mark):
    original = desk.restore("claude-code", "plain")
    desk.turn(original, "one", output="bulky output")
    away = desk.hand(original, "codex").session
    desk.turn(away, "two")
    path = Path(away.path)
    path.write_bytes(path.read_bytes().replace(b"bulky output", mark.encode()))
    assert b"bulky output" in Path(desk.hand(away, "claude-code").path).read_bytes()
