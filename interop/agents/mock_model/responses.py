"""OpenAI's Responses API: its replies, and the errors that no request causes."""

import json

from interop.agents.mock_model import openai, signatures
from interop.agents.mock_model.exchange import OUTPUT_TOKENS, Reply, event, new_id, pieces
from interop.agents.mock_model.responses_rules import overflow, refusals

__all__ = ["call_id", "error_event", "failure", "refusals", "reply"]


def failure(kind, request):
    return overflow(request) if kind == "overflow" else openai.failure(kind)


def error_event(request):
    error = {"code": "server_error", "message": "An error occurred while processing your request."}
    response = _opening(request) | {"status": "failed", "error": error}
    return event({"type": "response.failed", "response": response}, "response.failed")


def call_id(request):
    return new_id("call_")


def reply(request, blocks, input_tokens, is_truncated):
    opening, items = _opening(request), [_item(block) for block in blocks]
    usage = {
        "input_tokens": input_tokens,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": input_tokens + OUTPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = opening | {"status": "completed", "output": items, "usage": usage}
    if is_truncated:
        whole |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    events = [("created", {"response": opening})]
    for index, item in enumerate(items):
        start, steps = _streamed(item)
        position = {"output_index": index}
        events.append(("output_item.added", position | {"item": start}))
        events += [(name, position | {"item_id": item["id"]} | data) for name, data in steps]
        events.append(("output_item.done", position | {"item": item}))
    events.append((whole["status"], {"response": whole}))
    numbered = [
        {"type": f"response.{name}", "sequence_number": number, **data}
        for number, (name, data) in enumerate(events)
    ]
    return Reply(whole, [event(each, each["type"]) for each in numbered])


def _opening(request):
    return {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 0,
        "model": request.model,
        "status": "in_progress",
        "output": [],
    }


def _item(block):
    match block:
        case {"text": text}:
            part = {"type": "output_text", "text": text, "annotations": []}
            item = {"type": "message", "id": new_id("msg_"), "role": "assistant", "content": [part]}
            item["status"] = "completed"
        case {"thinking": text}:
            item = _reasoning([{"type": "summary_text", "text": text}], block)
        case {"redacted": data}:
            item = _reasoning([], {"signature": data})
        case {"call": _, "args": str(text)}:
            item = _call("custom_tool_call", "ctc_", block) | {"input": text}
        case {"call": _, "args": arguments}:
            item = _call("function_call", "fc_", block) | {"arguments": json.dumps(arguments)}
        case _:
            item = block["raw"]
    return item | {key: block[key] for key in ("phase", "namespace") if key in block}


def _reasoning(summary, block):
    sealed = signatures.for_block("openai", block)
    return {
        "type": "reasoning",
        "id": new_id("rs_"),
        "summary": summary,
        "encrypted_content": sealed,
    }


def _call(kind, prefix, block):
    return {
        "type": kind,
        "id": new_id(prefix),
        "status": "completed",
        "call_id": block["id"],
        "name": block["call"],
    }


def _streamed(item):
    """An item as it starts in a stream, and the (name, data) of the events that complete it."""
    match item:
        case {"type": "message", "content": [part]}:
            steps = _part_events("content_part", "output_text", "content_index", part)
            return item | {"content": [], "status": "in_progress"}, steps
        case {"type": "reasoning", "summary": [part]}:
            names = ("reasoning_summary_part", "reasoning_summary_text", "summary_index")
            return item | {"summary": []}, _part_events(*names, part)
        case {"type": "function_call", "arguments": text}:
            steps = _text_events("function_call_arguments", "arguments", text)
            return item | {"arguments": "", "status": "in_progress"}, steps
        case {"type": "custom_tool_call", "input": text}:
            steps = _text_events("custom_tool_call_input", "input", text)
            return item | {"input": "", "status": "in_progress"}, steps
    return item, []


def _part_events(part_name, text_name, index_key, part):
    steps = [
        (f"{part_name}.added", {"part": part | {"text": ""}}),
        *_text_events(text_name, "text", part["text"]),
        (f"{part_name}.done", {"part": part}),
    ]
    return [(name, data | {index_key: 0}) for name, data in steps]


def _text_events(name, key, text):
    deltas = [(f"{name}.delta", {"delta": piece}) for piece in pieces(text)]
    return [*deltas, (f"{name}.done", {key: text})]
