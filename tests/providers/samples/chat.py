"""Exchanges with Chat Completions."""

import json

from tests.providers.samples import common as c
from tests.providers.samples.common import data_events, exchange

MODEL = "gpt-4.1"
USAGE = {
    "prompt_tokens": 931,
    "completion_tokens": 57,
    "total_tokens": 988,
    "prompt_tokens_details": {"cached_tokens": 900},
    "completion_tokens_details": {"reasoning_tokens": 12},
}


def call(call_id, port):
    function = {"name": "tides", "arguments": json.dumps({"port": port}, ensure_ascii=False)}
    return {"id": call_id, "type": "function", "function": function}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def request(*messages, **more):
    return {"model": MODEL, "messages": list(messages), **more}


def completion(kind, choices, **more):
    head = {"id": "chatcmpl-1", "object": kind, "created": 1750000000, "model": MODEL}
    return head | {"choices": choices, **more}


def reply(message, stop="stop", **more):
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": stop}
    return completion("chat.completion", [choice], **{"usage": USAGE, **more})


def chunk(delta, stop=None, **more):
    choice = {"index": 0, "delta": delta, "finish_reason": stop}
    return completion("chat.completion.chunk", [choice], **more)


def stream(*deltas, stop):
    usage = completion("chat.completion.chunk", [], usage=USAGE)
    return data_events(*map(chunk, deltas), chunk({}, stop), usage) + "data: [DONE]\n\n"


def error(message, kind, code):
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


ASKING = {"role": "user", "content": c.QUESTION}
TOOLS = [{"type": "function", "function": c.TOOL | {"parameters": c.SCHEMA, "strict": True}}]
CALLING = assistant(None, tool_calls=[call("call_1", "Brest"), call("call_2", "Cádiz")])
MEDIA = [
    {"type": "text", "text": c.QUESTION},
    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{c.PNG}", "detail": "low"}},
    {
        "type": "file",
        "file": {"filename": "tides.pdf", "file_data": f"data:application/pdf;base64,{c.PDF}"},
    },
]
FORMAT = {"type": "json_schema", "json_schema": {"name": "port", "schema": c.SCHEMA}}

EXCHANGES = [
    exchange(
        "text, with sampling",
        request({"role": "system", "content": c.SYSTEM}, ASKING, temperature=1.5, seed=7, stop="."),
        response=reply(assistant(c.ANSWER, refusal=None, annotations=[])),
    ),
    exchange(
        "parallel calls",
        request(ASKING, tools=TOOLS, tool_choice="required", store=False),
        response=reply(CALLING, "tool_calls"),
    ),
    exchange(
        "results, and late instructions",
        request(
            ASKING,
            CALLING,
            result("call_1", "06:12"),
            result("call_2", [{"type": "text", "text": "No data"}]),
            {"role": "developer", "content": c.SYSTEM},
            tools=TOOLS,
            max_completion_tokens=20,
        ),
        response=reply(assistant("At 06"), "length"),
    ),
    exchange(
        "media, an output format, and a refusal",
        request({"role": "user", "content": MEDIA}, response_format=FORMAT),
        response=reply(assistant(None, refusal="I cannot help with that.")),
    ),
    exchange(
        "the older functions",
        request(
            ASKING,
            assistant(None, function_call=call(None, "Brest")["function"]),
            {"role": "function", "name": "tides", "content": "06:12"},
            functions=[c.TOOL | {"parameters": c.SCHEMA}],
            max_tokens=100,
        ),
        response=reply(assistant(c.ANSWER)),
    ),
    exchange(
        "a stream of text",
        request(ASKING, stream=True, stream_options={"include_usage": True}),
        sse=stream(assistant(""), *[{"content": word} for word in c.ANSWER.split()], stop="stop"),
    ),
    exchange(
        "a stream of calls",
        request(ASKING, tools=TOOLS, stream=True),
        sse=stream(
            assistant(None, tool_calls=[{"index": 0, **call("call_1", "Brest")}]),
            {"tool_calls": [{"index": 1, "id": "call_2", "function": {"name": "tides"}}]},
            {"tool_calls": [{"index": 1, "function": {"arguments": '{"port":'}}]},
            {"tool_calls": [{"index": 1, "function": {"arguments": '"Cádiz"}'}}]},
            stop="tool_calls",
        ),
    ),
    exchange(
        "a history that is too long",
        request(ASKING),
        400,
        response=error("Too many tokens.", "invalid_request_error", "context_length_exceeded"),
    ),
    exchange(
        "no quota",
        request(ASKING),
        429,
        response=error("The quota is spent.", "insufficient_quota", "insufficient_quota"),
    ),
]
