"""Chat Completions: its replies and errors, as the server of the request's model gives them."""

import json

from interop.agents.mock_model import gemini, openai, signatures
from interop.agents.mock_model.chat_rules import (
    DEEPSEEK,
    GEMINI,
    MISTRAL,
    mistral_error,
    overflow,
    refusals,
)
from interop.agents.mock_model.exchange import OUTPUT_TOKENS, Reply, event, new_id, pieces

__all__ = ["call_id", "error_event", "failure", "refusals", "reply"]


def failure(kind, request):
    if kind == "overflow":
        return overflow(request)
    if request.is_model(GEMINI):
        refusal = gemini.failure(kind, request)
        return refusal._replace(body=[refusal.body])
    if request.is_model(DEEPSEEK) and kind == "quota":
        return openai.error(
            kind, "Insufficient Balance", None, "invalid_request_error", 402, "unknown_error"
        )
    if request.is_model(MISTRAL) and kind == "rate-limit":
        return mistral_error(kind, "Rate limit exceeded", "rate_limited", "1300", 429)
    return openai.failure(kind)


def error_event(request):
    return event(openai.failure("overloaded").body)


def call_id(request):
    return new_id("", 9) if request.is_model(MISTRAL) else new_id("call_")


def reply(request, blocks, input_tokens, is_truncated):
    text = "".join(block.get("text", "") for block in blocks)
    thinking = "".join(block.get("thinking", "") for block in blocks)
    calls = [_call(block) for block in blocks if "call" in block]
    if calls and request.is_model(GEMINI):
        thought = next((block for block in blocks if "thinking" in block), {})
        signature = signatures.for_block("gemini", thought)
        calls[0]["extra_content"] = {"google": {"thought_signature": signature}}

    message = {"role": "assistant", "content": text}
    deltas = [{"role": "assistant", "content": ""}]
    if thinking and request.is_model(MISTRAL):
        message["content"] = [_mistral_thinking(thinking), {"type": "text", "text": text}]
        deltas += [{"content": [_mistral_thinking(piece)]} for piece in pieces(thinking)]
    elif (thinking and not request.is_model(GEMINI)) or request.is_model(DEEPSEEK):
        message["reasoning_content"] = thinking
        deltas += [{"reasoning_content": piece} for piece in pieces(thinking)]
    deltas += [{"content": piece} for piece in pieces(text)]
    for index, call in enumerate(calls):
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in _streamed_call(call)]
    if calls:
        message["tool_calls"] = calls

    finish = "length" if is_truncated else "tool_calls" if calls else "stop"
    head = {"id": new_id("chatcmpl-"), "created": 0, "model": request.model}
    usage = {
        "prompt_tokens": input_tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": input_tokens + OUTPUT_TOKENS,
    }
    choice = {"index": 0, "message": message, "finish_reason": finish}
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return Reply(whole, _events(request, head, deltas, finish, usage))


def _events(request, head, deltas, finish, usage):
    chunks = [{"choices": [{"index": 0, "delta": each, "finish_reason": None}]} for each in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
    if request.is_model(f"{DEEPSEEK}|{MISTRAL}"):
        chunks[-1]["usage"] = usage
    elif (request.body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    events = [event(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    return [*events, "data: [DONE]\n\n"]


def _call(block):
    function = {"name": block["call"], "arguments": json.dumps(block["args"])}
    return {"id": block["id"], "type": "function", "function": function}


def _streamed_call(call):
    yield call | {"function": call["function"] | {"arguments": ""}}
    for piece in pieces(call["function"]["arguments"]):
        yield {"function": {"arguments": piece}}


def _mistral_thinking(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}
