"""Exchanges with the Messages API."""

from tests.providers.samples import common as c
from tests.providers.samples.common import exchange, named_events

MODEL = "claude-sonnet-4-5"
MARK = {"cache_control": {"type": "ephemeral"}}
USAGE = {"input_tokens": 31, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 40}


def text(words, **more):
    return {"type": "text", "text": words, **more}


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def call(number, port):
    return {"type": "tool_use", "id": f"toolu_0{number}", "name": "tides", "input": {"port": port}}


def result(number, content, **more):
    return {"type": "tool_result", "tool_use_id": f"toolu_0{number}", "content": content, **more}


def request(*messages, **more):
    return {"model": MODEL, "max_tokens": 4096, "messages": list(messages), **more}


def reply(*content, stop="end_turn"):
    ending = {"stop_reason": stop, "stop_sequence": None, "usage": USAGE | {"output_tokens": 57}}
    return {"id": "msg_01", "type": "message", "model": MODEL, **assistant(*content), **ending}


def error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}, "request_id": "req_01"}


def stream(*blocks, stop):
    """Each block is its empty form, followed by its deltas."""
    events = [{"type": "message_start", "message": reply(stop=None)}, {"type": "ping"}]
    for index, (empty, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 57}}
    return named_events(*events, end, {"type": "message_stop"})


ASKING = {"role": "user", "content": c.QUESTION}
TOOLS = [c.TOOL | {"input_schema": c.SCHEMA}]
THINKING = {"type": "thinking", "thinking": c.THOUGHT, "signature": "EqQBCkgIAhgCIkB0aWRlcw=="}
CALLING = [THINKING, text("I will look."), call(1, "Brest"), call(2, "Cádiz")]
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": c.PNG}}
PDF = {"type": "base64", "media_type": "application/pdf", "data": c.PDF}
PAGE = {"type": "web_search_result", "url": "https://example.com/tides", "title": "Tides"}
SEARCH = [
    {"type": "server_tool_use", "id": "srvtoolu_01", "name": "web_search", "input": {"query": "q"}},
    {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_01", "content": [PAGE]},
    text(c.ANSWER, citations=[PAGE | {"type": "web_search_result_location", "cited_text": "6"}]),
]

EXCHANGES = [
    exchange(
        "text, with sampling",
        request(ASKING, system=c.SYSTEM, temperature=0.5, top_k=5, stop_sequences=["END"]),
        response=reply(text(c.ANSWER)),
    ),
    exchange(
        "reasoning and parallel calls",
        request(ASKING, tools=TOOLS, thinking={"type": "enabled", "budget_tokens": 1024}),
        response=reply(*CALLING, stop="tool_use"),
    ),
    exchange(
        "results, one with an image and one failed, and cache marks",
        request(
            ASKING,
            assistant({"type": "redacted_thinking", "data": "EmwKAhgBEgx0aWRlcw=="}, *CALLING),
            user(result(1, [text("06:12"), IMAGE]), result(2, "No data", is_error=True, **MARK)),
            system=[text(c.SYSTEM, **MARK)],
            tools=TOOLS,
            metadata={"user_id": "sailor"},
        ),
        response=reply(text("At 06"), stop="max_tokens"),
    ),
    exchange(
        "media, and a forced call",
        request(
            user(IMAGE, {"type": "document", "source": PDF, "title": "Tides"}, text(c.QUESTION)),
            tools=TOOLS,
            tool_choice={"type": "tool", "name": "tides", "disable_parallel_tool_use": True},
        ),
        response=reply(call(1, "Brest"), stop="tool_use"),
    ),
    exchange(
        "web search",
        request(
            ASKING,
            assistant(*SEARCH),
            user(text("And tomorrow?")),
            tools=[{"type": "web_search_20250305", "name": "web_search", "max_uses": 2}],
        ),
        response=reply(*SEARCH),
    ),
    exchange(
        "an output format, and a refusal",
        request(ASKING, output_config={"format": {"type": "json_schema", "schema": c.SCHEMA}}),
        response=reply(text("I cannot"), stop="refusal"),
    ),
    exchange(
        "a stream of text",
        request(ASKING, system=c.SYSTEM, stream=True),
        sse=stream(
            [text(""), *[{"type": "text_delta", "text": piece} for piece in c.ANSWER]],
            stop="end_turn",
        ),
    ),
    exchange(
        "a stream of reasoning and a call",
        request(ASKING, tools=TOOLS, stream=True),
        sse=stream(
            [
                {"type": "thinking", "thinking": "", "signature": ""},
                {"type": "thinking_delta", "thinking": c.THOUGHT},
                {"type": "signature_delta", "signature": THINKING["signature"]},
            ],
            [
                call(1, "") | {"input": {}},
                *[{"type": "input_json_delta", "partial_json": p} for p in ('{"port":', '"B"}')],
            ],
            stop="tool_use",
        ),
    ),
    exchange(
        "a history that is too long",
        request(ASKING),
        400,
        response=error("invalid_request_error", "prompt is too long: 201000 tokens > 200000"),
    ),
    exchange("overload", request(ASKING), 529, response=error("overloaded_error", "Overloaded")),
]
