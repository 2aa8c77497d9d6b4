"""One reply, some text and then a call, spelled by hand as each API's stream of events."""

import json

from bench.providers.requests import MODELS

_CALL, _TOOL = "call_000000000000000000000001", "read_0"
_WORDS = ("The ", "module ", "adds ", "up ", "the ", "prices", ", ", "naïvely", ". ")


def _pieces(deltas):
    """Four in five deltas are text, and the rest are arguments."""
    texts = [_WORDS[n % len(_WORDS)] for n in range(deltas * 4 // 5 - 1)] + ["Finis."]
    return texts, ['{"path": "', *["src/"] * (deltas // 5 - 2), 'last.py"}']


def _anthropic(texts, arguments):
    usage = {"input_tokens": 900, "output_tokens": 1}
    message = {"id": "msg_01", "type": "message", "role": "assistant", "model": MODELS["anthropic"]}
    message |= {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
    yield {"type": "message_start", "message": message}
    blocks = [
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": each} for each in texts]),
        (
            {"type": "tool_use", "id": _CALL, "name": _TOOL, "input": {}},
            [{"type": "input_json_delta", "partial_json": each} for each in arguments],
        ),
    ]
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": "tool_use", "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 80}}
    yield {"type": "message_stop"}


def _chat(texts, arguments):
    head = {"id": "chatcmpl-01", "object": "chat.completion.chunk", "created": 1767225600}
    head |= {"model": MODELS["openai-chat"], "service_tier": "default"}
    head |= {"system_fingerprint": "fp_01", "usage": None, "obfuscation": "k3Zq"}

    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": reason}
        return head | {"choices": [choice]}

    yield chunk({"role": "assistant", "content": "", "refusal": None})
    yield from (chunk({"content": each}) for each in texts)
    call = {"id": _CALL, "type": "function", "function": {"name": _TOOL, "arguments": ""}}
    yield chunk({"tool_calls": [{"index": 0, **call}]})
    for each in arguments:
        yield chunk({"tool_calls": [{"index": 0, "function": {"arguments": each}}]})
    yield chunk({}, "tool_calls")
    usage = {"prompt_tokens": 900, "completion_tokens": 80, "total_tokens": 980}
    yield head | {"choices": [], "usage": usage}


def _responses(texts, arguments):
    def event(name, **members):
        return {"type": f"response.{name}", **members}

    head = {"id": "resp_01", "object": "response", "created_at": 1767225600, "output": []}
    head |= {"model": MODELS["openai-responses"], "status": "in_progress"}
    part = {"type": "output_text", "text": "".join(texts), "annotations": []}
    message = {"id": "msg_01", "type": "message", "role": "assistant", "content": [part]}
    call = {"id": "fc_01", "type": "function_call", "call_id": _CALL, "name": _TOOL}
    call["arguments"] = "".join(arguments)
    in_text = {"item_id": "msg_01", "output_index": 0, "content_index": 0}
    in_call = {"item_id": "fc_01", "output_index": 1}
    usage = {"input_tokens": 900, "output_tokens": 80, "total_tokens": 980}
    whole = head | {"status": "completed", "output": [message, call], "usage": usage}
    events = [
        event("created", response=head),
        event("output_item.added", output_index=0, item=message | {"content": []}),
        event("content_part.added", **in_text, part=part | {"text": ""}),
        *(event("output_text.delta", **in_text, delta=each, logprobs=[]) for each in texts),
        event("output_text.done", **in_text, text=part["text"], logprobs=[]),
        event("content_part.done", **in_text, part=part),
        event("output_item.done", output_index=0, item=message),
        event("output_item.added", output_index=1, item=call | {"arguments": ""}),
        *(event("function_call_arguments.delta", **in_call, delta=each) for each in arguments),
        event("function_call_arguments.done", **in_call, arguments=call["arguments"]),
        event("output_item.done", output_index=1, item=call),
        event("completed", response=whole),
    ]
    return (each | {"sequence_number": n} for n, each in enumerate(events))


def _gemini(texts, arguments):
    usage = {"promptTokenCount": 900, "candidatesTokenCount": 80, "totalTokenCount": 980}
    rest = {"usageMetadata": usage, "modelVersion": MODELS["gemini"], "responseId": "r01"}

    def chunk(part, **members):
        content = {"role": "model", "parts": [part]}
        return {"candidates": [{"content": content, "index": 0, **members}], **rest}

    yield from (chunk({"text": each}) for each in texts)
    call = {"id": _CALL, "name": _TOOL, "args": json.loads("".join(arguments))}
    yield chunk({"functionCall": call}, finishReason="STOP")


_SPELLERS = dict(zip(MODELS, (_anthropic, _chat, _responses, _gemini), strict=True))


def stream(api, deltas):
    """The chunks of a stream with that many deltas, an event in each."""
    chunks = []
    for event in _SPELLERS[api](*_pieces(deltas)):
        name = f"event: {event['type']}\n" if "type" in event else ""
        data = json.dumps(event, ensure_ascii=False, separators=(",", ":"))
        chunks.append(f"{name}data: {data}\n\n".encode())
    return chunks + [b"data: [DONE]\n\n"] * (api == "openai-chat")


def check_reply(output):
    """Fails unless the output holds the text and the call, to their ends."""
    for piece in (b"module ", b"Finis.", _TOOL.encode(), b"last.py"):
        assert piece in output, piece
