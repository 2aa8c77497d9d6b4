"""What is particular to the real pi."""

import pytest

from tests.support.history import events_of_request

TOOL = "pi"


def test_a_returning_conversation_resumes_with_its_own_model_and_signature(machine):
    original = machine.restore(TOOL, "openai-responses")
    away = machine.handoff(original, "claude-code")["id"]
    machine.resume("claude-code", away, "And now?")
    request = machine.resume(TOOL, machine.handoff(away, TOOL)["id"])
    before = events_of_request(machine.resume(TOOL, original))[:-1]
    after = events_of_request(request)
    assert request["model"] == "gpt-5"
    assert "signature" in [event.kind for event in before]
    assert after[: len(before)] == before
    assert [event.text for event in after[len(before) :]] == ["And now?", "ok", "Please continue."]


@pytest.mark.slow
def test_the_picker_lists_a_conversation_and_the_screen_shows_it(machine):
    machine.handoff(machine.restore("claude-code", "tools"), TOOL)
    with machine.screen("pi", "--resume") as screen:
        screen.wait_for("Round the cart total")
        screen.press("Enter")
        shown = screen.wait_for("There are no tests.")
    assert "Look before editing." in shown
    assert "$ ls" in shown
    assert "Could not restore" not in shown
    assert "[dragoman]" not in shown
