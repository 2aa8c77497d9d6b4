"""Gemini's API: its replies, and the errors that no request causes."""

from interop.agents.mock_model import signatures
from interop.agents.mock_model.exchange import (
    OUTPUT_TOKENS,
    RETRY_SECONDS,
    Reply,
    event,
    new_id,
    pieces,
)
from interop.agents.mock_model.gemini_rules import error, overflow, refusals

__all__ = ["call_id", "error_event", "failure", "refusals", "reply"]

_RPC = "type.googleapis.com/google.rpc"
_OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."


def failure(kind, request):
    if kind == "overflow":
        return overflow(request)
    if kind == "overloaded":
        return error(kind, "The model is overloaded. Please try again later.", 503, "UNAVAILABLE")
    if kind == "bad-key":
        reason = {
            "@type": f"{_RPC}.ErrorInfo",
            "reason": "API_KEY_INVALID",
            "domain": "googleapis.com",
        }
        return error(kind, "API key not valid. Please pass a valid API key.", details=[reason])
    # A spent quota and a rate limit differ only in the period that the quota's id names.
    period = {"quota": "Day", "rate-limit": "Minute"}[kind]
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel"}
    details = [
        {"@type": f"{_RPC}.QuotaFailure", "violations": [violation]},
        {"@type": f"{_RPC}.RetryInfo", "retryDelay": f"{RETRY_SECONDS}s"},
    ]
    return error(kind, _OVER_QUOTA, 429, "RESOURCE_EXHAUSTED", details=details)


def error_event(request):
    return event(failure("overloaded", request).body)


def call_id(request):
    """Gemini's calls have none."""


def reply(request, blocks, input_tokens, is_truncated):
    parts = _parts(blocks)
    head = {
        "responseId": new_id(""),
        "modelVersion": request.model,
        "usageMetadata": {
            "promptTokenCount": input_tokens,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": input_tokens + OUTPUT_TOKENS,
        },
    }

    def response(parts, **finish):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}, **finish}
        return head | {"candidates": [candidate]}

    reason = "MAX_TOKENS" if is_truncated else "STOP"
    chunks = [[piece] for part in parts for piece in _streamed(part)] or [[]]
    events = [*map(response, chunks[:-1]), response(chunks[-1], finishReason=reason)]
    return Reply(response(parts, finishReason=reason), [event(each) for each in events])


def _parts(blocks):
    """Gemini signs one part of a reply: its first call or, after a thought, its last part."""
    parts = []
    for block in blocks:
        if "thinking" in block:
            parts.append({"text": block["thinking"], "thought": True})
        elif "call" in block:
            parts.append({"functionCall": {"name": block["call"], "args": block["args"]}})
        else:
            parts.append(dict(block.get("raw") or {"text": block.get("text", "")}))
    thought = next((block for block in blocks if "thinking" in block), {})
    calls = [part for part in parts if "functionCall" in part]
    if calls or thought:
        signed = calls[0] if calls else parts[-1]
        signed.setdefault("thoughtSignature", signatures.for_block("gemini", thought))
    return parts


def _streamed(part):
    """Only plain text comes in pieces."""
    if part.keys() == {"text"} and part["text"]:
        return [{"text": piece} for piece in pieces(part["text"])]
    return [part]
