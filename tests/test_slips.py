"""Ordinary mistakes with the library work, or get a message that names them."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace

import dragoman
from dragoman import CanonicalMessage, Conversation, DegradePolicy, TextContent, UserMessage

BODY = {"max_tokens": 5, "messages": [{"role": "user", "content": "Hi"}]}
LIFTED = dragoman.lift_request("anthropic", BODY)


@pytest.mark.parametrize("content", ["Hi", ["Hi"], TextContent("Hi"), [TextContent("Hi")]])
@pytest.mark.parametrize("hold", [list, iter, Conversation])
def test_text_stands_for_a_block(content, hold):
    wire = dragoman.lower("gemini", hold([UserMessage(content)])).wire
    assert wire == {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}]}
    assert CanonicalMessage.user("m", content, "2027-01-01T04:00:00Z").content == (
        TextContent("Hi"),
    )


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda: dragoman.lift(BODY, "anthropic"), "the name comes first"),
        (lambda: dragoman.lower(LIFTED, "gemini"), "the name comes first"),
        (lambda: dragoman.check(BODY, "anthropic"), "the name comes first"),
        (lambda: dragoman.lift("antropic", BODY), "did you mean 'anthropic'"),
        (lambda: dragoman.lift("anthropic", json.dumps(BODY)), "json.loads"),
        (lambda: dragoman.lower("gemini", BODY), "to lift"),
        (lambda: dragoman.lower("gemini", ["Hi"]), "UserMessage"),
        (lambda: dragoman.lower("gemini", [UserMessage([{"text": "Hi"}])]), "TextContent"),
        (
            lambda: dragoman.lower("gemini", replace(LIFTED, messages=(UserMessage("Hi"),))),
            "blocks",
        ),
        (lambda: dragoman.convert(BODY, target="gemini"), "use lift and lower"),
        (lambda: dragoman.convert("talk.jsonl", target="gemini"), "Path"),
        (lambda: dragoman.lower("gemini", LIFTED, policy="strict"), "DegradePolicy.strict"),
        (lambda: DegradePolicy().allow(["drop-audio"]), "one by one"),
        (
            lambda: dragoman.lower("gemini", LIFTED, policy=DegradePolicy().allow("drop-audoi")),
            "did you mean 'drop-audio'",
        ),
    ],
)
def test_a_slip_is_named(slip, words):
    with pytest.raises(dragoman.DragomanError, match=words):
        slip()


TYPED_PROGRAM = """
from typing import assert_type

import dragoman

conversation = dragoman.lift_request("anthropic", {})
assert_type(conversation.messages[0], dragoman.Message)
assert_type(dragoman.lift_response("anthropic", {}).model, str | None)
assert_type(dragoman.lower("gemini", conversation).report, dragoman.TranslationReport)
assert_type(dragoman.handoff("195f33c3", to="codex").command, str)
assert_type(dragoman.sessions(all=True)[0].conversation(), dragoman.Conversation)
"""


def test_a_type_checker_knows_what_the_entry_points_give(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "program.py").write_text(TYPED_PROGRAM)
    command = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
