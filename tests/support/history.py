"""A history as a flat list of events, read from an API request without dragoman's help."""

import json
from typing import NamedTuple

_INJECTED = ("<system-reminder>", "<environment_context>", "<session_context>", "# AGENTS.md")


class Event(NamedTuple):
    kind: str
    """user, assistant, call, result, image or signature"""
    text: str
    id: str | None = None
    name: str | None = None
    failed: bool = False


def events_of_request(body):
    """What a request of any of the four APIs tells the model, without injected context."""
    found = []
    for item in body.get("messages") or body.get("input") or body.get("contents"):
        role = {"model": "assistant"}.get(item.get("role"), item.get("role", "user"))
        if role == "tool":
            found += _result(item["tool_call_id"], item["content"], False)
        elif role not in ("system", "developer"):
            is_message = item.get("type", "message") in ("message", "agent_message")
            found += _events(item.get("content", item.get("parts")) if is_message else [item], role)
            found += _events(item.get("tool_calls"), role)
    return found


def _events(blocks, role):
    for block in [{"text": blocks}] if isinstance(blocks, str) else blocks or ():
        for key in ("signature", "encrypted_content", "thoughtSignature"):
            if block.get(key) and block[key] != "skip_thought_signature_validator":
                yield Event("signature", block[key])
        yield from _block_events(block, role)


def _block_events(block, role):
    match block:
        case {"type": "redacted_thinking", "data": data}:
            yield Event("signature", data)
        case {"text": text} if not block.get("thought") and not text.startswith(_INJECTED):
            yield Event(role, text.strip())
        case {"source": {"data": data}} | {"inlineData": {"data": data}}:
            yield Event("image", data)
        case {"image_url": {"url": url}} | {"image_url": url}:
            yield Event("image", url.partition(",")[2])
        case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
            yield Event("call", _canonical(arguments), id, name)
        case {"functionCall": call}:
            yield Event("call", _canonical(call["args"]), call.get("id"), call["name"])
        case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
            yield Event("call", _canonical(json.loads(arguments)), id, name)
        case {"id": id, "function": {"name": name, "arguments": arguments}}:
            yield Event("call", _canonical(json.loads(arguments)), id, name)
        case {"type": "custom_tool_call", "call_id": id, "name": name, "input": text}:
            yield Event("call", text, id, name)
        case {"type": "tool_result", "tool_use_id": id}:
            yield from _result(id, block.get("content"), bool(block.get("is_error")))
        case {"call_id": id, "output": output}:
            yield from _result(id, output, False)
        case {"functionResponse": {"response": response} as answer}:
            text = response.get("output", response.get("error", ""))
            yield from _result(
                answer.get("id"), [{"text": text}, *answer.get("parts", ())], "error" in response
            )


def _result(id, content, failed):
    inner = list(_events(content, "result"))
    text = "\n".join(event.text for event in inner if event.kind == "result")
    yield Event("result", text, id, failed=failed)
    yield from (event for event in inner if event.kind == "image")


def _canonical(arguments):
    return json.dumps(arguments, sort_keys=True, ensure_ascii=False)


def events_of_messages(messages):
    """The same list for lifted messages."""
    found = []
    for message in messages:
        if message.role == "tool_result":
            text = "\n".join(b.text.strip() for b in message.content if b.tag == "text")
            found.append(Event("result", text, message.tool_call_id, failed=message.is_error))
        for block in message.content:
            if opaque := getattr(block, "signature", None) or (
                block.tag == "redacted_thinking" and block.data
            ):
                found.append(Event("signature", opaque.value))
            if block.tag == "text" and message.role != "tool_result" and block.text.strip():
                found.append(Event(str(message.role), block.text.strip()))
            elif block.tag == "image":
                found.append(Event("image", block.data))
            elif block.tag == "tool_use":
                text = block.input if block.freeform else _canonical(block.arguments())
                found.append(Event("call", text, block.id, block.name))
    return found


def before_resuming(events):
    """A recorded request without what the resume itself added."""
    events = events[:-1]
    return events[:-1] if events[-1].text == "No response requested." else events


def assert_paired(events):
    """Each call has its own id, and one result before the user's side speaks again."""
    waiting, seen = set(), set()
    for event in events:
        if event.kind == "call":
            assert event.id not in seen, event
            waiting.add(event.id)
            seen.add(event.id)
        elif event.kind == "result":
            waiting.remove(event.id)
        elif event.kind == "user":
            assert not waiting, (event, waiting)
    assert not waiting


def assert_carried(source, sent):
    """Every text, call, result and image of `source` is in `sent`, in order.

    Gives the signatures that came along.
    """
    assert_paired(sent)
    signatures = {event.text for event in source if event.kind == "signature"}
    remaining, carrier = iter(sent), None
    for event in source:
        # Some agents have one text for a message, into which several are joined.
        is_joined = carrier and carrier.kind in ("user", "assistant") and carrier.text != event.text
        if event.kind != "signature" and not (is_joined and _carries(carrier, event)):
            carrier = next((each for each in remaining if _carries(each, event)), None)
            assert carrier, f"{event} is not in {sent}"
    return signatures & {event.text for event in sent}


def _carries(sent, source):
    if sent.kind != source.kind:
        return False
    if source.kind == "call":
        # OpenClaw sends ids without their underscores.
        start = source.id[:20].partition("|")[0]
        is_for_mistral = len(sent.id) == 9  # It takes no id of another length.
        return is_for_mistral or sent.id.replace("_", "").startswith(start.replace("_", ""))
    fails_as_well = sent.failed or not source.failed or "failed" in sent.text
    return fails_as_well and all(line in sent.text for line in source.text.split("\n"))
