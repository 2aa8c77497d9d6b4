"""Server-sent events for tests, and what a client makes of them. Nothing here uses a codec."""

import json


def sse(*events):
    """A stream of the events. One given as bytes is sent as it is."""
    return b"".join(
        b"data: %b\n\n" % (event if type(event) is bytes else json.dumps(event).encode())
        for event in events
    )


def parsed(stream):
    """The JSON events of a stream, given as its chunks."""
    lines = b"".join(stream).splitlines()
    return [json.loads(line.removeprefix(b"data:")) for line in lines if b"{" in line]


def calls_to_run(api, events):
    """The name and arguments of each call that the most eager client of the API would run."""
    return _CALL_FINDERS[api](events)


def _whole(calls):
    whole = []
    for name, arguments in calls:
        try:
            whole.append([name, json.loads(arguments)])
        except ValueError:
            continue
    return whole


def _anthropic(events):
    calls, stopped = {}, set()
    for event in events:
        if event.get("content_block", {}).get("type") == "tool_use":
            calls[event["index"]] = [event["content_block"]["name"], ""]
        elif "partial_json" in event.get("delta", {}):
            calls[event["index"]][1] += event["delta"]["partial_json"]
        elif event["type"] == "content_block_stop":
            stopped.add(event["index"])
    assert len(_whole(calls.values())) == len(stopped & calls.keys()), "a cut call was closed"
    return _whole(calls.values())


def _chat(events):
    calls, choices = {}, [choice for event in events for choice in event.get("choices", ())]
    for choice in choices:
        for fragment in choice["delta"].get("tool_calls", ()):
            call = calls.setdefault(fragment["index"], [fragment["function"].get("name"), ""])
            call[1] += fragment["function"]["arguments"]
    whole = _whole(calls.values())
    if any(choice["finish_reason"] for choice in choices):
        assert len(whole) == len(calls), "a reply with a cut call was finished"
    return whole


def _responses(events):
    items = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    return [[item["name"], json.loads(item["arguments"])] for item in items if "call_id" in item]


def _gemini(events):
    candidates = [candidate for event in events for candidate in event.get("candidates", ())]
    parts = [part for candidate in candidates for part in candidate["content"]["parts"]]
    calls = [part["functionCall"] for part in parts if "functionCall" in part]
    return [[call["name"], call["args"]] for call in calls]


_CALL_FINDERS = {
    "anthropic": _anthropic,
    "openai-chat": _chat,
    "openai-responses": _responses,
    "gemini": _gemini,
}
