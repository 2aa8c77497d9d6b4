"""The mock's scripts, its signatures, and how it makes a test fail."""

import json
from base64 import b64encode
from http.client import IncompleteRead

import pytest

from interop.agents.mock_model import Mock, media
from interop.agents.mock_model.samples import SOUND, anthropic, post, streamed

THINK_AND_CALL = {"blocks": [{"thinking": "Look again."}, {"call": "ls", "args": {"all": True}}]}
APIS = ("anthropic", "chat", "responses", "gemini")


def add_reply(body, reply):
    """Extend a history by a reply with one call and by its result, as a client does."""
    if "contents" in body:
        body["contents"] += [reply["candidates"][0]["content"], body["contents"][-1]]
    elif "input" in body:
        result = body["input"][-1] | {"call_id": reply["output"][-1]["call_id"]}
        body["input"] += [*reply["output"], result]
    elif "choices" in reply:
        message = reply["choices"][0]["message"]
        result = body["messages"][-1] | {"tool_call_id": message["tool_calls"][0]["id"]}
        body["messages"] += [message, result]
    else:
        result = {"type": "tool_result", "tool_use_id": reply["content"][-1]["id"]}
        body["messages"].append({"role": "assistant", "content": reply["content"]})
        body["messages"].append({"role": "user", "content": [result]})


@pytest.mark.parametrize("server", SOUND)
def test_another_mock_takes_back_what_one_has_said(server):
    path, body = SOUND[server]()
    with Mock([THINK_AND_CALL]) as mock:
        add_reply(body, json.load(post(mock, path, body)))
    with Mock() as mock:
        assert post(mock, path, body).status == 200


def test_a_newer_signature_is_bound_to_what_came_before_it():
    path, body = anthropic("claude-fable-5-1")
    del body["messages"][1:]
    with Mock([THINK_AND_CALL], refuses=["signature"]) as mock:
        add_reply(body, json.load(post(mock, path, body)))
        body["messages"][0]["content"][0]["cache_control"] = {"type": "ephemeral"}
        assert post(mock, path, body).status == 200
        assert post(mock, path, body | {"system": "Be brief."}).status == 400


def test_a_refusal_fails_the_test_that_did_not_expect_it():
    with pytest.raises(AssertionError, match="prompt is too long"), Mock(window=3) as mock:
        post(mock, *anthropic())


def test_a_refusal_that_never_came_fails_the_test_too():
    with pytest.raises(AssertionError, match="overflow"), Mock(refuses=["overflow"]) as mock:
        post(mock, *anthropic())


@pytest.mark.parametrize("server", SOUND)
def test_a_key_is_demanded_and_a_refusal_uses_no_step(server):
    with Mock([{"blocks": [{"text": "Scripted"}]}], key="k", refuses=["bad-key"]) as mock:
        assert post(mock, *SOUND[server]()).status in (400, 401)
        assert b"Scripted" in post(mock, *SOUND[server](), {"authorization": "Bearer k"}).read()


@pytest.mark.parametrize(
    ("server", "kind", "status", "words"),
    [
        ("anthropic", "quota", 400, "credit balance"),
        ("anthropic", "rate-limit", 429, "rate_limit_error"),
        ("anthropic", "overloaded", 529, "overloaded_error"),
        ("responses", "quota", 429, "insufficient_quota"),
        ("chat", "rate-limit", 429, "rate_limit_exceeded"),
        ("deepseek", "quota", 402, "Insufficient Balance"),
        ("deepseek", "overflow", 400, "maximum context length"),
        ("mistral", "overflow", 400, "too large for model"),
        ("gemini-chat", "overflow", 400, '[{"error"'),
        ("gemini", "overflow", 400, "input token count"),
        ("gemini", "quota", 429, "PerDay"),
        ("gemini", "rate-limit", 429, "retryDelay"),
    ],
)
def test_a_scripted_failure_is_the_vendors_own(server, kind, status, words):
    with Mock([{"fail": kind}]) as mock:
        response = post(mock, *SOUND[server]())
        assert (response.status, words in response.read().decode()) == (status, True)


@pytest.mark.parametrize("server", APIS)
def test_a_stream_can_break_or_end_in_an_error(server):
    with Mock([THINK_AND_CALL | {"break_after": 1}, THINK_AND_CALL | {"fail_after": 1}]) as mock:
        with pytest.raises(IncompleteRead) as broken:
            post(mock, *streamed(*SOUND[server]())).read()
        _, last = post(mock, *streamed(*SOUND[server]())).read().split(b"\n\n")[:-1]
    assert broken.value.partial.count(b"data: ") == 1
    assert b'"error": {' in last


def test_a_held_stream_goes_on_when_it_is_released():
    with Mock([{"hold_after": 1}]) as mock:
        response = post(mock, *streamed(*anthropic()))
        assert response.readline() == b"event: message_start\n"
        assert mock.holding.wait(60)
        mock.release()
        assert b"message_stop" in response.read()


@pytest.mark.parametrize(
    ("media_type", "header"),
    [
        ("image/gif", b"GIF89a\x2c\x01\x02\x00"),
        ("image/jpeg", b"\xff\xd8\xff\xe0\x00\x03\x00\xff\xc2\x00\x11\x08\x00\x02\x01\x2c"),
        ("image/webp", b"RIFF....WEBPVP8X........\x2b\x01\x00\x01\x00\x00"),
        ("image/webp", b"RIFF....WEBPVP8L....\x2f\x2b\x41\x00\x00"),
        ("image/webp", b"RIFF....WEBPVP8 .......\x9d\x01\x2a\x2c\x01\x02\x00"),
    ],
)
def test_the_sides_of_an_image_are_read_from_its_header(media_type, header):
    assert media.image_in(b64encode(header)) == (media_type, 300, 2)
    assert media.image_in(b64encode(header[:-1])) is None
