"""`dragoman show`."""

import json

import pytest

from dragoman.ir.content import ToolUseContent
from dragoman.render.calls import call_of
from tests.support.command import dragoman
from tests.support.recordings import RECORDED_AGENTS, lay_out, recording
from tests.support.sharing import TOKEN, call, claude_lines, result
from tests.support.terminal import on_terminal


@pytest.fixture
def saved(tmp_path):
    def save(*messages):
        (path := tmp_path / "talk.jsonl").write_text(claude_lines(messages, title="Count"))
        return path

    return save


def show(*words, **options):
    return dragoman("show", *words, **options).stdout.decode()


def test_a_conversation_in_plain_text(saved):
    path = saved(
        ("user", "Count **up**."),
        ("assistant", [call("a", "Bash", command="seq 20")]),
        ("user", [result("a", "\n".join(map(str, range(1, 21))))]),
        ("assistant", "Twenty."),
    )
    assert show(path).splitlines() == [
        "Count",
        "Claude Code · 2026-03-02 09:14 UTC · /shop",
        "1 prompt · 1 tool call",
        "",
        "▌User  2026-03-02 09:14 UTC",
        "  Count **up**.",
        "",
        "▌Claude Code  2026-03-02 09:14 UTC",
        "  ● Bash seq 20",
        *(f"    │ {number}" for number in range(1, 7)),
        "    │ … 14 more lines",
        "",
        "  Twenty.",
    ]
    assert "    │ 20\n" in show(path, "--full")


@pytest.mark.parametrize("tool", [name for name in RECORDED_AGENTS if name != "opencode"])
def test_the_start_of_an_id_finds_a_conversation(tool, home, tmp_path):
    lay_out(tool, "tools", home, tmp_path)
    assert "● " in show(recording(tool, "tools").id[:8])


def test_a_subagent_unfolds():
    path = recording("claude-code", "subagent").path
    assert "▸ Sub-agent  Count the lines of cart.py." in show(path)
    assert "wc -l" not in show(path)
    assert "┃   ● Bash wc -l cart.py" in show(path, "--full")


def test_a_request(tmp_path):
    request = {"contents": [{"role": "user", "parts": [{"text": "Is it warm?"}]}]}
    (path := tmp_path / "request.json").write_text(json.dumps(request))
    assert "▌User\n  Is it warm?" in show(path)


def test_secrets_are_masked_on_request(saved):
    path = saved(("user", TOKEN))
    assert TOKEN in show(path)
    assert TOKEN not in show(path, "--redact")


def test_a_damaged_line_is_named(saved):
    path = saved(("user", "Whole"))
    path.write_text(path.read_text("utf-8") + '{"torn')
    done = dragoman("show", path)
    assert b"Whole" in done.stdout
    assert b"line 3" in done.stderr


def test_a_terminal_gets_colour_and_wrapped_lines(saved):
    path = saved(("user", "- **bold** " + "word " * 20))
    plain = on_terminal("show", path, "--no-pager", COLUMNS="40", NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(len, plain.splitlines())) <= 40
    assert "\n    word word" in plain
    assert "\x1b[1mbold\x1b[0m" in on_terminal("show", path, "--no-pager")


def test_a_terminal_gets_the_pager(saved):
    assert "PAGED TEXT" in on_terminal("show", saved(("user", "paged text")), PAGER="tr a-z A-Z")


def test_what_cannot_be_found(tmp_path):
    assert b"no conversation" in dragoman("show", "abcdef", status=1).stderr
    assert b"cannot read" in dragoman("show", tmp_path / "none.jsonl", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "headline"),
    [
        ({"mode": "brief", "queries": ["cart total", "tax"]}, "cart total"),
        ({"questions": [{"header": "Tax", "question": "Which rate?"}]}, "Which rate?"),
        ({"path": "C:\\shop\\src\\cart.py"}, "src\\cart.py"),
    ],
)
def test_a_calls_headline_names_its_subject(arguments, headline):
    shown, _ = call_of(ToolUseContent("a", "look", arguments), None, "C:\\shop")
    assert shown.gist == headline
