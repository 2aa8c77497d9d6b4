"""python -m interop.provider_sdks.compatible RECORDINGS TARGET

Each reply that a compatible server was recorded to give goes to TARGET's SDK, whole and as a
stream. The SDK must find the text, reasoning, calls, stop reason and usage that the recording has.
"""

import json
import sys

import dragoman
from dragoman.streams import assemble, convert_stream, to_stream
from interop.provider_sdks.bodies import judges
from interop.provider_sdks.recordings import exchanges, verdict
from interop.provider_sdks.replay import READ_WHOLE, Reply, rebuilt


def chat_reply(events):
    """What a Chat response, or the chunks of one, say. Read without the library."""
    text, reasoning, calls, reason, usage = "", "", [], None, None
    for event in events:
        usage = event.get("usage") or (event.get("x_groq") or {}).get("usage") or usage
        for choice in event["choices"][:1]:
            said = choice.get("delta") or choice.get("message") or {}
            reason = choice.get("finish_reason") or reason
            content = said.get("content") or ""
            for part in [{"text": content}] if isinstance(content, str) else content:
                text += part.get("text", "")
                reasoning += "".join(each.get("text", "") for each in part.get("thinking", ()))
            details = "".join(
                d.get("text") or d.get("summary") or "" for d in said.get("reasoning_details") or ()
            )
            reasoning += details or said.get("reasoning_content") or said.get("reasoning") or ""
            for call in said.get("tool_calls") or ():
                if call["function"].get("name"):
                    calls.append([call["function"]["name"], ""])
                calls[-1][1] += call["function"].get("arguments") or ""
    total = usage and usage["total_tokens"]
    return text, reasoning, calls, reason == "length", total


def responses_reply(events):
    response = events[-1].get("response", events[-1])
    items = response["output"]
    parts = [p for i in items for p in [*(i.get("summary") or ()), *(i.get("content") or ())]]
    text = "".join(part["text"] for part in parts if part["type"] == "output_text")
    reasoning = "".join(part["text"] for part in parts if part["type"] != "output_text")
    calls = [[i["name"], i["arguments"]] for i in items if i["type"] == "function_call"]
    usage = response.get("usage")
    total = usage and usage.get("total_tokens", usage["input_tokens"] + usage["output_tokens"])
    return text, reasoning, calls, response["status"] == "incomplete", total


def difference(exchange, events, got: Reply):
    read = chat_reply if exchange["api"] == "openai-chat" else responses_reply
    text, reasoning, calls, is_cut, total = read(events)
    expected = {
        "text": "".join(text.split()),  # Texts and summaries that were apart get a blank line.
        "reasoning": "".join(reasoning.split()),
        "calls": [(name, json.loads(arguments or "{}")) for name, arguments in calls],
        "stop": "out of room" if is_cut else "done",
        "total": total or 0,
    }
    found = {
        "text": "".join(got.text.split()),
        "reasoning": "".join(got.reasoning.split()),
        "calls": got.calls,
        "stop": got.stop,
        "total": got.input_tokens + got.output_tokens,
    }
    return {key: (found[key], expected[key]) for key in found if found[key] != expected[key]}


def check(exchange, target):
    api, stream = exchange["api"], exchange.get("sse", "")
    lines = [line[5:] for line in stream.splitlines() if line.startswith("data:") and "{" in line]
    events = list(map(json.loads, lines)) or [exchange["response"]]
    response = assemble(api, stream) if stream else dragoman.lift(api, exchange["response"])
    if response.error is not None:
        assert any(event.get("error") for event in events)
        got = dragoman.lift(target, dragoman.lower(target, response).wire).error
        return (
            None
            if (got.message, got.kind) == (response.error.message, response.error.kind)
            else got
        )
    # Only Gemini's replies have a place for an image that the model made.
    policy = dragoman.DegradePolicy().allow("drop-image")
    options = {"model": "m", "policy": policy}
    whole = judges(target)[1](dragoman.lower(target, response, **options).wire)
    if stream:
        sent = convert_stream(stream, source=api, target=target, include_usage=True, **options)
    else:
        sent = to_stream(target, response, include_usage=True, **options)
    return difference(exchange, events, READ_WHOLE[target](whole)) or difference(
        exchange, events, rebuilt(target, list(sent))
    )


def main(folder, target):
    passed, failures = 0, []
    for exchange in exchanges(folder, "compatible"):
        if exchange["api"] != target:
            try:
                fault = check(exchange, target)
            except (AssertionError, ValueError, LookupError) as error:
                fault = repr(error)
            if fault:
                failures.append(f"{exchange['source']}: {fault}")
            passed += not fault
    return verdict(f"compatible servers' replies to {target}", passed, failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
