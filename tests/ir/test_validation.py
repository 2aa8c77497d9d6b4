import pytest

import dragoman as d
from dragoman import CanonicalMessage, MessageValidationError

NOW = "2027-01-01T04:00:00.000Z"
TEXT = [d.TextContent("hi")]
CALL = d.ToolUseContent("toolu_1", "Bash", {"command": "ls"})
FAILURE = d.ToolFailure("approval_denied", "The user said no.")

VALID = [
    (
        CanonicalMessage.user(d.MessageId("m1"), [*TEXT, d.ImageContent("AA==", "image/png")], NOW),
        "user",
    ),
    (
        CanonicalMessage.assistant("m2", [d.ThinkingContent(""), CALL], d.StopReason.TOOL_USE, NOW),
        "assistant",
    ),
    (CanonicalMessage.assistant("m2", TEXT, "some_new_reason", NOW), "assistant"),
    (
        CanonicalMessage.tool_result_success("m3", d.ToolCallId("toolu_1"), "Bash", TEXT, NOW),
        "tool_result",
    ),
    (
        CanonicalMessage.tool_result_failure("m4", "toolu_1", "Bash", TEXT, FAILURE, NOW),
        "tool_result",
    ),
]


@pytest.mark.parametrize(("message", "role"), VALID)
def test_a_message_goes_to_json_and_back(message, role):
    assert message.role is d.MessageRole(role)
    assert CanonicalMessage.from_json(message.to_json()) == message


def test_a_result_says_whether_it_failed():
    (success, _), (failure, _) = VALID[-2:]
    assert (success.is_error, success.error) == (False, None)
    assert (failure.is_error, failure.error, list(failure.content)) == (True, FAILURE, TEXT)


@pytest.mark.parametrize(
    ("build", "code", "path"),
    [
        (lambda: CanonicalMessage.user("m", [], NOW), "invalid-content", "/content"),
        (lambda: CanonicalMessage.user("m", TEXT * 257, NOW), "invalid-content", "/content"),
        (lambda: CanonicalMessage.user("m", [*TEXT, CALL], NOW), "invalid-content", "/content/1"),
        (
            lambda: CanonicalMessage.user("m", [{"text": "hi"}], NOW),
            "invalid-content",
            "/content/0",
        ),
        (lambda: CanonicalMessage.user("", TEXT, NOW), "invalid-id", "/id"),
        (
            lambda: CanonicalMessage.user("m", TEXT, "2027-01-01 04:00"),
            "invalid-timestamp",
            "/timestamp",
        ),
        (
            lambda: CanonicalMessage.assistant("m", TEXT, "no code", NOW),
            "invalid-stop-reason",
            "/stop_reason",
        ),
        (
            lambda: CanonicalMessage.assistant(
                "m", [d.ToolUseContent("1", "a b")], "tool_use", NOW
            ),
            "invalid-tool-name",
            "/content/0/name",
        ),
        (
            lambda: CanonicalMessage.tool_result_success("m", "1", "", TEXT, NOW),
            "invalid-tool-name",
            "/tool_name",
        ),
        (
            lambda: CanonicalMessage.tool_result_success("m", "\n", "t", TEXT, NOW),
            "invalid-id",
            "/tool_call_id",
        ),
        (
            lambda: CanonicalMessage.tool_result_failure(
                "m", "1", "t", TEXT, d.ToolFailure("x", ""), NOW
            ),
            "invalid-tool-failure",
            "/error/message",
        ),
    ],
)
def test_constructors_name_the_fault_and_its_place(build, code, path):
    with pytest.raises(MessageValidationError) as caught:
        build()
    assert (caught.value.code, caught.value.path) == (code, path)


def test_reading_validates():
    data = VALID[-1][0].to_json().replace(b'"is_error":true', b'"is_error":false')
    with pytest.raises(MessageValidationError, match="did not fail"):
        CanonicalMessage.from_json(data)
    with pytest.raises(MessageValidationError, match="type"):
        CanonicalMessage.from_json('{"type": "narrator"}')


def test_a_timestamp_is_written_in_utc():
    stamp = d.ProtocolTimestamp("2027-01-01T05:30:00+01:30")
    assert stamp == NOW == d.ProtocolTimestamp(stamp.as_datetime())
