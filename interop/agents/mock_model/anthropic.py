"""Anthropic's Messages API: its replies, and the errors that no request causes."""

import json

from interop.agents.mock_model import signatures
from interop.agents.mock_model.anthropic_rules import bound_to, error, overflow, refusals
from interop.agents.mock_model.exchange import (
    OUTPUT_TOKENS,
    RETRY_SECONDS,
    Reply,
    event,
    new_id,
    pieces,
)

__all__ = ["call_id", "error_event", "failure", "refusals", "reply"]

_FAILURES = {
    "quota": (
        400,
        "invalid_request_error",
        "Your credit balance is too low to access the Anthropic API. "
        "Please go to Plans & Billing to upgrade or purchase credits.",
    ),
    "rate-limit": (
        429,
        "rate_limit_error",
        "This request would exceed your organization's rate limit of 30,000 input tokens per "
        "minute. Please reduce the prompt length or the maximum tokens requested, or try again "
        "later.",
    ),
    "overloaded": (529, "overloaded_error", "Overloaded"),
    "bad-key": (401, "authentication_error", "invalid x-api-key"),
}


def failure(kind, request):
    if kind == "overflow":
        return overflow(request)
    status, error_type, message = _FAILURES[kind]
    headers = {"retry-after": str(RETRY_SECONDS)} if kind == "rate-limit" else None
    return error(kind, message, status, error_type)._replace(headers=headers)


def error_event(request):
    return event(failure("overloaded", request).body, "error")


def call_id(request):
    return new_id("toolu_01", 22)


def reply(request, blocks, input_tokens, is_truncated):
    content = [_block(request, block) for block in blocks]
    stop_reason = "tool_use" if any("call" in block for block in blocks) else "end_turn"
    stop = {"stop_reason": "max_tokens" if is_truncated else stop_reason, "stop_sequence": None}
    opening = {
        "id": new_id("msg_01", 22),
        "type": "message",
        "role": "assistant",
        "model": request.model,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS},
    }
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(content):
        start, deltas = _streamed(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}}
    )
    events.append({"type": "message_stop"})
    return Reply(opening | stop | {"content": content}, [event(e, e["type"]) for e in events])


def _block(request, block):
    match block:
        case {"text": text}:
            return {"type": "text", "text": text}
        case {"thinking": text}:
            prefix = bound_to(request, len(request.body["messages"]))
            signature = signatures.for_block("anthropic", block, text, prefix)
            return {"type": "thinking", "thinking": text, "signature": signature}
        case {"redacted": data}:
            data = signatures.for_block("anthropic", {"signature": data})
            return {"type": "redacted_thinking", "data": data}
        case {"call": name, "id": id, "args": arguments}:
            return {"type": "tool_use", "id": id, "name": name, "input": arguments}
    return block["raw"]


def _streamed(block):
    """A block as it starts in a stream, and the deltas that complete it."""
    match block:
        case {"type": "text", "text": text}:
            return block | {"text": ""}, [{"type": "text_delta", "text": p} for p in pieces(text)]
        case {"type": "thinking", "thinking": text, "signature": signature}:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(text)]
            deltas.append({"type": "signature_delta", "signature": signature})
            return block | {"thinking": "", "signature": ""}, deltas
        case {"input": arguments}:
            parts = pieces(json.dumps(arguments))
            deltas = [{"type": "input_json_delta", "partial_json": part} for part in parts]
            return block | {"input": {}}, deltas
    return block, []
