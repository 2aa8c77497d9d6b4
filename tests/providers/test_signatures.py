"""A signature travels through a client of another API, and returns to its issuer alone."""

import base64
import random
from itertools import permutations

import pytest

import dragoman
from dragoman.ir import json
from dragoman.ir.extensions import Opaque, Wrapping
from dragoman.lowering.signatures import WRAPPER_PREFIX, bundled, read_signature, write_signature
from dragoman.streams import assemble, convert_stream, to_stream
from tests.providers.recorded import APIS, strings
from tests.support.command import in_process
from tests.support.recordings import recording

SECRET, SECOND = "U2lnbmF0dXJl+/==", "U2Vjb25k"
THOUGHT = "Is it <wet>? Look — é."
CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
REPLIES = {
    "anthropic": {
        "id": "m",
        "role": "assistant",
        "stop_reason": "tool_use",
        "content": [
            {"type": "thinking", "thinking": THOUGHT, "signature": SECRET},
            {"type": "redacted_thinking", "data": SECOND},
            {"type": "text", "text": "Looking."},
            {"type": "tool_use", "id": "call_1", "name": "weather", "input": {}},
        ],
    },
    "openai-chat": {
        "id": "c",
        "choices": [
            {
                "finish_reason": "tool_calls",
                "message": {
                    "role": "assistant",
                    "content": "Looking.",
                    "reasoning_details": [
                        {
                            "type": "reasoning.text",
                            "text": THOUGHT,
                            "signature": SECRET,
                            "index": 0,
                        },
                        {"type": "reasoning.encrypted", "data": SECOND, "id": "rs_1", "index": 1},
                    ],
                    "tool_calls": [CALL],
                },
            }
        ],
    },
    "openai-responses": {
        "id": "r",
        "status": "completed",
        "output": [
            {
                "type": "reasoning",
                "summary": [{"type": "summary_text", "text": THOUGHT}],
                "encrypted_content": SECRET,
            },
            {"type": "reasoning", "summary": [], "encrypted_content": SECOND},
            {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": "{}"},
        ],
    },
    "gemini": {
        "responseId": "g",
        "candidates": [
            {
                "finishReason": "STOP",
                "content": {
                    "role": "model",
                    "parts": [
                        {"text": "Looking.", "thoughtSignature": SECOND},
                        {
                            "functionCall": {"id": "call_1", "name": "weather", "args": {}},
                            "thoughtSignature": SECRET,
                        },
                    ],
                },
            }
        ],
    },
}
ASKED = dragoman.UserMessage((dragoman.TextContent("Weather?"),))
ANSWER = dragoman.ToolResultMessage("call_1", dragoman.ToolResult(()), "weather")

each_trip = pytest.mark.parametrize(("issuer", "client"), list(permutations(APIS, 2)))


def received(issuer, client, streamed=False):
    """The issuer's reply, as the client has it."""
    response = dragoman.lift(issuer, REPLIES[issuer])
    if streamed:
        events = convert_stream(to_stream(issuer, response), source=issuer, target=client)
        return assemble(client, events)
    return dragoman.lift(client, dragoman.lower(client, response).wire)


def next_request(client, reply):
    """The request of a client that appends the reply to its history as it came."""
    key = {"openai-responses": "input", "gemini": "contents"}.get(client, "messages")
    wire = dragoman.lower(client, reply).wire
    said = {
        "anthropic": lambda: [{"role": "assistant", "content": wire["content"]}],
        "openai-chat": lambda: [wire["choices"][0]["message"]],
        "openai-responses": lambda: wire["output"],
        "gemini": lambda: [wire["candidates"][0]["content"]],
    }[client]()
    return {key: [*dragoman.lower(client, ASKED).wire, *said, *answer_for(client)]}


def answer_for(client):
    return dragoman.lower(client, ANSWER).wire


def signed(api, request):
    """Each signed block of a request: its kind, its text, and its signature."""
    blocks = [b for message in dragoman.lift(api, request).messages for b in message.content]
    pairs = [(b, b.data if b.tag == "redacted_thinking" else b.signature) for b in blocks]
    return [(block.tag, block.as_text(), signature) for block, signature in pairs if signature]


def leaks(wire):
    texts = [text for _, text in strings(wire)]
    return [text for text in texts for mark in (SECRET, SECOND, WRAPPER_PREFIX) if mark in text]


@each_trip
@pytest.mark.parametrize("streamed", [False, True])
def test_a_signature_returns_unchanged_to_its_issuer_and_to_no_other(issuer, client, streamed):
    request = dragoman.lift(client, next_request(client, received(issuer, client, streamed)))
    direct = next_request(issuer, dragoman.lift(issuer, REPLIES[issuer]))
    returned = dragoman.lower(issuer, request).wire
    assert signed(issuer, returned) == signed(issuer, direct) != []
    assert dragoman.check(issuer, returned) == []
    for other in set(APIS) - {issuer}:
        wire = dragoman.lower(other, request, provider=other).wire
        assert leaks(wire) == []
        assert dragoman.check(other, wire) == []


@each_trip
def test_a_request_with_a_wrapper_is_lossless_but_not_valid(issuer, client):
    body = next_request(client, received(issuer, client))
    stored = dragoman.lift("ir", dragoman.lower("ir", dragoman.lift(client, body)).wire)
    out = dragoman.lower(client, stored)
    assert json.equal(out.wire, body) and out.report.steps == []
    assert {signature.issuer for *_, signature in signed(client, body)} == {issuer}
    assert "foreign-signature" in {fault.rule for fault in dragoman.check(client, body)}
    assert leaks(dragoman.lower(client, stored, repair=True).wire) == []


def test_a_gemini_client_need_return_only_the_signature_of_the_call():
    body = next_request("gemini", received("anthropic", "gemini"))
    reply = body["contents"][1]
    reply["parts"] = [part for part in reply["parts"] if not part.get("thought")]
    sent = dragoman.lower("anthropic", dragoman.lift("gemini", body)).wire["messages"][1]
    assert sent["content"] == REPLIES["anthropic"]["content"]


@pytest.mark.parametrize("client", ["anthropic", "openai-responses", "gemini"])
def test_unsigned_reasoning_comes_back_as_unsigned_reasoning(client):
    message = {"role": "assistant", "reasoning_content": THOUGHT, "tool_calls": [CALL]}
    reply = dragoman.lift("openai-chat", {"choices": [{"message": message}]})
    body = next_request(client, dragoman.lift(client, dragoman.lower(client, reply).wire))
    out = dragoman.lower("openai-chat", dragoman.lift(client, body), model="deepseek-v4-pro")
    assert out.wire["messages"][1]["reasoning_content"] == THOUGHT
    assert leaks(out.wire) == []


def session_through_a_gateway(agent, issuer):
    """A real session's file, with a signature of `issuer` wrapped in place of its first own."""
    data = recording(agent, "tools").path.read_bytes()
    api = "openai-responses" if agent == "codex" else "anthropic"
    (*_, own), *_ = signed(api, json.decode(dragoman.convert(data, target=api).data))
    wrapper = write_signature(Opaque(issuer, SECRET, Wrapping(own.issuer, text=THOUGHT)))
    assert own.value.encode() in data
    return data.replace(own.value.encode(), wrapper.encode())


@pytest.mark.parametrize(
    ("agent", "issuer", "next_agent"),
    [
        ("claude-code", "openai-responses", "codex"),
        ("opencode", "openai-responses", "codex"),
        ("pi", "openai-responses", "codex"),
        ("codex", "anthropic", "claude-code"),
    ],
)
def test_a_stored_session_is_unwrapped_for_another_agent(agent, issuer, next_agent):
    data = session_through_a_gateway(agent, issuer)
    same = dragoman.convert(data, source=agent, target=agent).data
    assert same.count(WRAPPER_PREFIX.encode()) == data.count(WRAPPER_PREFIX.encode())
    carried = dragoman.convert(data, source=agent, target=next_agent).data
    assert SECRET.encode() in carried and WRAPPER_PREFIX.encode() not in carried
    assert leaks(json.decode(dragoman.convert(data, source=agent, target="openai-chat").data)) == []


@pytest.mark.parametrize(
    ("agent", "issuer"), [("claude-code", "gemini"), ("codex", "anthropic"), ("pi", "gemini")]
)
def test_check_removes_a_wrapper_that_the_agents_own_vendor_would_refuse(agent, issuer, tmp_path):
    path, fixed = tmp_path / "session.jsonl", tmp_path / "fixed.jsonl"
    path.write_bytes(session_through_a_gateway(agent, issuer))
    assert "foreign-signature" in in_process("check", path, status=1).out
    in_process("check", path, "--fix", "-o", fixed)
    assert WRAPPER_PREFIX.encode() not in fixed.read_bytes()


def test_a_wrapper_holds_any_text_and_survives_either_base64_alphabet():
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(generator.choices('a>?~\x7f"\\\né😀\0', k=generator.randrange(12)))
        signature = bundled([Opaque("anthropic", text, Wrapping("gemini", text=text))] * 2)
        wrapper = write_signature(signature)
        assert base64.urlsafe_b64encode(base64.b64decode(wrapper)).decode() == wrapper
        assert read_signature("gemini", wrapper) == signature


@pytest.mark.parametrize("damage", [lambda text: text[:-5], lambda text: text + "AAAA"])
def test_a_damaged_wrapper_goes_nowhere(damage):
    body = next_request("anthropic", received("openai-responses", "anthropic"))
    for block in body["messages"][1]["content"][:2]:
        block["signature"] = damage(block["signature"])
    request = dragoman.lift("anthropic", body)
    assert dragoman.lower("anthropic", request).wire == body
    for api in APIS:
        assert leaks(dragoman.lower(api, request, provider=api).wire) == []
