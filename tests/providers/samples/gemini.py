"""Exchanges with the Gemini API."""

from functools import partial

from tests.providers.samples import common as c
from tests.providers.samples.common import data_events

MODEL = "gemini-3-pro-preview"
USAGE = {
    "promptTokenCount": 931,
    "cachedContentTokenCount": 900,
    "candidatesTokenCount": 45,
    "thoughtsTokenCount": 12,
    "totalTokenCount": 988,
}

exchange = partial(c.exchange, model=MODEL)


def user(*parts):
    return {"role": "user", "parts": list(parts)}


def model(*parts):
    return {"role": "model", "parts": list(parts)}


def call(port, **more):
    return {"functionCall": {"name": "tides", "args": {"port": port}}, **more}


def result(**response):
    return {"functionResponse": {"name": "tides", "response": response}}


def request(*contents, **more):
    return {"contents": list(contents), **more}


def reply(*parts, stop="STOP", **more):
    candidate = {"content": model(*parts), "index": 0, **more}
    if stop:
        candidate["finishReason"] = stop
    about = {"usageMetadata": USAGE, "modelVersion": MODEL, "responseId": "r1"}
    return {"candidates": [candidate], **about}


ASKING = user({"text": c.QUESTION})
PARAMETERS = {"type": "OBJECT", "properties": {"port": {"type": "STRING", "nullable": True}}}
TOOLS = [{"functionDeclarations": [c.TOOL | {"parameters": PARAMETERS}]}]
THOUGHT = {"text": c.THOUGHT, "thought": True}
CALLS = [call("Brest", thoughtSignature="CiQBdGlkZXMgdGlkZXM="), call("Cádiz")]
CODE = [
    {"executableCode": {"language": "PYTHON", "code": "print(6 * 60 + 12)"}},
    {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "372"}},
]
PIECES = [*[reply({"text": word}, stop=None) for word in c.ANSWER.split()], reply({"text": "!"})]
GROUNDING = {"groundingChunks": [{"web": {"uri": "https://example.com/tides", "title": "Tides"}}]}
RETRY = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7s"}

EXCHANGES = [
    exchange(
        "text, with sampling",
        request(
            ASKING,
            systemInstruction={"parts": [{"text": c.SYSTEM}]},
            generationConfig={"temperature": 0.5, "topK": 5, "stopSequences": ["END"]},
        ),
        response=reply({"text": c.ANSWER}),
    ),
    exchange(
        "reasoning and parallel calls",
        request(
            ASKING,
            tools=TOOLS,
            toolConfig={"functionCallingConfig": {"mode": "ANY"}},
            generationConfig={"thinkingConfig": {"thinkingLevel": "LOW", "includeThoughts": True}},
        ),
        response=reply(THOUGHT, *CALLS),
    ),
    exchange(
        "results without ids, one structured and one failed",
        request(
            ASKING, model(*CALLS), user(result(high="06:12"), result(error="No data")), tools=TOOLS
        ),
        response=reply({"text": "At 06"}, stop="MAX_TOKENS"),
    ),
    exchange(
        "media and an output format, in snake case",
        request(
            user(
                {"inline_data": {"mime_type": "image/png", "data": c.PNG}},
                {"inline_data": {"mime_type": "application/pdf", "data": c.PDF}},
            ),
            generation_config={
                "response_mime_type": "application/json",
                "response_schema": PARAMETERS,
            },
        ),
        response=reply({"text": '{"port":"Brest"}'}),
    ),
    exchange(
        "the provider's own tools",
        request(ASKING, model(*CODE), ASKING, tools=[{"codeExecution": {}}, {"googleSearch": {}}]),
        response=reply(*CODE, {"text": c.ANSWER}, groundingMetadata=GROUNDING),
    ),
    exchange(
        "a blocked prompt",
        request(ASKING),
        response={"promptFeedback": {"blockReason": "SAFETY"}, "modelVersion": MODEL},
    ),
    exchange("a stream of text", request(ASKING), sse=data_events(*PIECES, line_end="\r\n")),
    exchange("a stream as one array", request(ASKING), response=PIECES),
    exchange(
        "a stream of reasoning and calls",
        request(ASKING, tools=TOOLS),
        sse=data_events(reply(THOUGHT, stop=None), reply(*CALLS)),
    ),
    exchange(
        "too many requests",
        request(ASKING),
        429,
        response={
            "error": {
                "code": 429,
                "message": "Too many requests a minute.",
                "status": "RESOURCE_EXHAUSTED",
                "details": [RETRY],
            }
        },
    ),
]
