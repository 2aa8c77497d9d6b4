"""Exchanges with the Responses API."""

from tests.providers.samples import common as c
from tests.providers.samples.chat import error
from tests.providers.samples.common import exchange, named_events

MODEL = "gpt-5"
USAGE = {
    "input_tokens": 931,
    "input_tokens_details": {"cached_tokens": 900},
    "output_tokens": 57,
    "output_tokens_details": {"reasoning_tokens": 12},
    "total_tokens": 988,
}


def item(kind, item_id, **more):
    return {"type": kind, "id": item_id, "status": "completed", **more}


def said(text, *annotations):
    part = {"type": "output_text", "text": text, "annotations": list(annotations)}
    return item("message", "msg_1", role="assistant", content=[part])


def request(given, **more):
    return {"model": MODEL, "input": given, **more}


def reply(*output, **more):
    head = {"id": "resp_1", "object": "response", "created_at": 1750000000, "model": MODEL}
    ending = {"status": "completed", "error": None, "incomplete_details": None, "usage": USAGE}
    return head | {"output": list(output)} | ending | more


def stream(*items):
    """Each item is its empty form, the events that fill it, and its whole form."""
    events = [{"type": "response.created", "response": reply(status="in_progress", usage=None)}]
    for index, (empty, *filling, whole) in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": empty, **at})
        events += [event | at | {"item_id": whole["id"]} for event in filling]
        events.append({"type": "response.output_item.done", "item": whole, **at})
    events.append({"type": "response.completed", "response": reply(*[i[-1] for i in items])})
    return named_events(*[event | {"sequence_number": n} for n, event in enumerate(events)])


def deltas(kind, *pieces, **at):
    return [{"type": f"response.{kind}.delta", "delta": piece, **at} for piece in pieces]


ASKING = {"role": "user", "content": c.QUESTION}
TOOLS = [{"type": "function", **c.TOOL, "parameters": c.SCHEMA, "strict": True}]
GRAMMAR = {"type": "grammar", "syntax": "regex", "definition": "[A-Z ]+"}
REASONING = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": c.THOUGHT}],
    "encrypted_content": "gAAAAABoTidesTidesTides",
}
CALL = item("function_call", "fc_1", call_id="call_1", name="tides", arguments='{"port":"Brest"}')
CUSTOM_CALL = item("custom_tool_call", "ctc_1", call_id="call_2", name="radio", input="ALL SHIPS")
IMAGE = {"type": "input_image", "image_url": f"data:image/png;base64,{c.PNG}", "detail": "auto"}
PDF = {
    "type": "input_file",
    "filename": "tides.pdf",
    "file_data": f"data:application/pdf;base64,{c.PDF}",
}
SEARCH = item("web_search_call", "ws_1", action={"type": "search", "query": "tides"})
CITATION = {"type": "url_citation", "url": "https://example.com/tides", "title": "Tides"}
STARTED = {"status": "in_progress"}

EXCHANGES = [
    exchange(
        "text",
        request(c.QUESTION, instructions=c.SYSTEM, reasoning={"effort": "low", "summary": "auto"}),
        response=reply(REASONING, said(c.ANSWER)),
    ),
    exchange(
        "a function and a tool of free text",
        request([ASKING], tools=[*TOOLS, {"type": "custom", "name": "radio", "format": GRAMMAR}]),
        response=reply(REASONING, CALL, CUSTOM_CALL),
    ),
    exchange(
        "results, one with an image, and reasoning that is not stored",
        request(
            [
                {"role": "developer", "content": c.SYSTEM},
                *(ASKING, REASONING, CALL, CUSTOM_CALL),
                {"type": "function_call_output", "call_id": "call_1", "output": [IMAGE]},
                {"type": "custom_tool_call_output", "call_id": "call_2", "output": "Sent"},
            ],
            tools=TOOLS,
            store=False,
            include=["reasoning.encrypted_content"],
            prompt_cache_key="voyage",
        ),
        response=reply(
            said("At 06") | {"status": "incomplete"},
            status="incomplete",
            incomplete_details={"reason": "max_output_tokens"},
        ),
    ),
    exchange(
        "media, and an output format",
        request(
            [{"role": "user", "content": [{"type": "input_text", "text": c.QUESTION}, IMAGE, PDF]}],
            text={"format": {"type": "json_schema", "name": "port", "schema": c.SCHEMA}},
        ),
        response=reply(said('{"port":"Brest"}')),
    ),
    exchange(
        "web search",
        request([ASKING, SEARCH, said(c.ANSWER), ASKING], tools=[{"type": "web_search"}]),
        response=reply(SEARCH, said(c.ANSWER, CITATION | {"start_index": 3, "end_index": 8})),
    ),
    exchange(
        "a stream of text",
        request(c.QUESTION, stream=True),
        sse=stream(
            [
                said("") | STARTED | {"content": []},
                {
                    "type": "response.content_part.added",
                    "content_index": 0,
                    "part": said("")["content"][0],
                },
                *deltas("output_text", *c.ANSWER, content_index=0),
                said(c.ANSWER),
            ]
        ),
    ),
    exchange(
        "a stream of reasoning and a call",
        request([ASKING], tools=TOOLS, stream=True),
        sse=stream(
            [
                {"type": "reasoning", "id": "rs_1", "summary": []},
                *deltas("reasoning_summary_text", c.THOUGHT, summary_index=0),
                REASONING,
            ],
            [
                CALL | STARTED | {"arguments": ""},
                *deltas("function_call_arguments", '{"port":', '"Brest"}'),
                CALL,
            ],
        ),
    ),
    exchange(
        "a stored response that is gone",
        request(c.QUESTION, previous_response_id="resp_0"),
        400,
        response=error("No such response.", "invalid_request_error", "previous_response_not_found"),
    ),
]
