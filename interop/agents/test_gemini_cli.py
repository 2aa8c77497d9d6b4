"""What is particular to the real Gemini CLI."""

import json

import pytest

from tests.support.history import events_of_request

TOOL = "gemini-cli"


def handed_over(machine, *texts):
    """A conversation from long ago, in Gemini CLI."""
    header = {"type": "session", "id": "old", "cwd": str(machine.project)}
    entries = [
        {
            "type": "message",
            "timestamp": "2020-01-01T00:00:00.000Z",
            "message": {"role": ("user", "assistant")[number % 2], "content": text},
        }
        for number, text in enumerate(texts)
    ]
    path = machine.home / "old.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in (header, *entries)))
    return machine.handoff(path, TOOL)["id"]


def test_words_that_it_would_drop_from_its_own_files_reach_the_model(machine):
    texts = ["/etc/hosts is wrong", "One\u2028two", "? or not", "Three"]
    request = machine.resume(TOOL, handed_over(machine, *texts))
    sent = [event.text for event in events_of_request(request) if "[dragoman]" not in event.text]
    assert sent == [*texts, "Please continue."]


@pytest.mark.slow
def test_an_old_conversation_outlives_the_next_start(machine):
    conversation = handed_over(machine, "/etc/hosts is wrong", "So it is.")
    machine.run("gemini", "-p", "Something else.")
    listed, _ = machine.run("gemini", "--list-sessions")
    assert conversation in listed
    assert machine.resume(TOOL, conversation)["contents"][1]["parts"] == [{"text": "So it is."}]


@pytest.mark.slow
def test_the_picker_lists_a_conversation_and_the_screen_shows_it(machine):
    machine.handoff(machine.restore("claude-code", "tools"), TOOL)
    with machine.screen("gemini") as screen:
        screen.wait_for("Type your message")
        screen.press("/resume")
        screen.wait_for("Browse")  # its commands load late, and until then this is a prompt
        screen.press("Enter")
        screen.wait_for("(1 total)")  # Gemini CLI has its model name an untitled conversation
        screen.press("Enter")
        shown = screen.wait_for("There are no tests.")
    assert "Shell ls" in shown
    assert "[Function Response" not in shown
    assert "[dragoman]" not in shown
