"""JSON Lines files of requests: batches, their results, and examples for fine-tuning."""

import pytest

import dragoman
from dragoman.ir import json
from tests.providers.recorded import APIS, at

A, C, R, G = APIS
HI = {"role": "user", "content": "Hi"}
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
EXAMPLES = [
    {"messages": [HI, {"role": "assistant", "content": "Hello"}]},
    {"messages": [HI, {"role": "assistant", "tool_calls": [CALL]}]},
]
BATCH = [
    {
        "custom_id": name,
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {"model": "gpt-4o", "messages": [HI], "max_tokens": 50, "seed": 1},
    }
    for name in ("first", "row 2")
]
REPLY = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "content": [{"type": "text", "text": "Hello"}],
    "stop_reason": "end_turn",
}
RESULTS = [
    {"custom_id": "a", "result": {"type": "succeeded", "message": REPLY}},
    {"custom_id": "b", "result": {"type": "expired"}},
]


def converted(lines, target, **options):
    done = dragoman.convert(json.encode_lines(lines), target=target, **options)
    for step in done.report.steps:
        at(lines, step.path)
    return [json.decode(line) for line in done.data.splitlines()]


@pytest.mark.parametrize(
    ("lines", "api"), [(EXAMPLES, C), (BATCH, C), (BATCH[:1], C), (RESULTS, A)]
)
def test_a_file_returns_unchanged_also_from_storage(lines, api):
    assert converted(lines, api) == lines
    assert converted(converted(lines, "ir"), api) == lines
    assert dragoman.lower(api, dragoman.lift(api, lines)).wire == lines


def test_examples_get_no_defaults_and_no_invented_result():
    said, called = converted(EXAMPLES, A, model="claude-opus-5-6")
    assert said.keys() == called.keys() == {"messages"}
    assert [message["role"] for message in said["messages"]] == ["user", "assistant"]
    assert called["messages"][-1]["content"][0]["type"] == "tool_use"


def test_a_reply_that_must_not_be_learnt_is_not_passed_on_as_one_that_may():
    unwanted = {"messages": [HI, {"role": "assistant", "content": "Go away", "weight": 0}]}
    with pytest.raises(dragoman.LowerError, match="line 3") as refusal:
        converted([*EXAMPLES, unwanted], G)
    assert refusal.value.path == "/2/messages/1/weight"


def test_a_batch_gets_the_targets_lines():
    first, second = converted(BATCH, A, model="claude-haiku-4-5")
    assert (first["custom_id"], first["params"]["model"]) == ("first", "claude-haiku-4-5")
    assert second["custom_id"].startswith("row_2_")
    assert converted(BATCH, R)[0]["url"] == "/v1/responses"
    assert converted(BATCH, G)[1]["request"]["generationConfig"]["maxOutputTokens"] == 50


@pytest.mark.parametrize("api", [A, R, G])
def test_each_apis_batch_is_detected(api):
    back = converted(converted(BATCH[:1] * 2, api), C, model="gpt-4o")
    assert [(line["custom_id"], line["body"]["messages"]) for line in back] == [("first", [HI])] * 2


def test_results_cross_and_a_request_that_expired_is_an_error():
    answered, expired = (line["response"] for line in converted(RESULTS, C))
    assert answered["body"]["choices"][0]["message"]["content"] == "Hello"
    assert expired["status_code"] == 500 and "expired" in expired["body"]["error"]["message"]


@pytest.mark.parametrize("position", [0, 1])
def test_a_damaged_line_costs_only_itself(position):
    lines = json.encode_lines(BATCH).splitlines(keepends=True)
    lines.insert(position, b'{"custom_id": "to\n')
    data = b"".join(lines)
    assert dragoman.convert(data, target=C).data == data
    done = dragoman.convert(data, target=G)
    assert len(done.data.splitlines()) == 2
    assert ("skip-unread-line", f"line {position + 1}") in [
        (step.rule, step.detail) for step in done.report.steps
    ]


def test_a_file_as_windows_saves_it_converts_alike():
    data = json.encode_lines(BATCH)
    saved = b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")
    assert dragoman.convert(saved, target=A).data == dragoman.convert(data, target=A).data


def test_secrets_are_masked_in_every_line():
    secret = {"messages": [{"role": "user", "content": "My code is hunter-42"}]}
    lines = converted([secret] * 2, A, redact_patterns=[r"hunter-\d+"])
    assert len(lines) == 2 and "hunter" not in str(lines)


def test_many_requests_are_not_one_transcript():
    with pytest.raises(dragoman.InputError, match="only to a model API"):
        converted(BATCH, "codex")


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [{"role": "user", "content": "Hi", "images": ["AAAA"]}], "options": {}},
        {"messages": [{"role": "user", "content": "Hi", "parts": [{"type": "text"}]}]},
        {"messages": [{"role": "assistant", "content": [{"type": "tool-call", "toolName": "a"}]}]},
        {"conversations": [{"from": "human", "value": "Hi"}]},
    ],
)
def test_a_body_of_an_unknown_format_is_refused(body):
    with pytest.raises(dragoman.InputError, match="no known format"):
        dragoman.convert(json.encode(body), target=A)


def test_a_batch_saved_as_one_array_converts_alike():
    lines = dragoman.convert(json.encode_lines(BATCH), target=A).data
    assert dragoman.convert(json.encode(BATCH), target=A).data == lines
