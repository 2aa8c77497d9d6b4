"""Exchanges with Bedrock's Converse."""

import base64

from dragoman.providers.bedrock.event_stream import encode_event
from tests.providers.samples import common as c
from tests.providers.samples.common import exchange

CLAUDE, NOVA = "us.anthropic.claude-sonnet-4-6", "us.amazon.nova-pro-v1:0"
USAGE = {"inputTokens": 31, "cacheReadInputTokens": 900, "outputTokens": 57, "totalTokens": 988}
METADATA = {"usage": USAGE, "metrics": {"latencyMs": 800}}


def user(*content):
    return {"role": "user", "content": list(content)}


def assistant(*content):
    return {"role": "assistant", "content": list(content)}


def call(number, **more):
    return {"toolUse": {"toolUseId": f"tooluse_{number}", "name": "tides", **more}}


def result(number, status, *content):
    members = {"toolUseId": f"tooluse_{number}", "content": list(content), "status": status}
    return {"toolResult": members}


def request(*messages, **more):
    return {"messages": list(messages), **more}


def reply(*content, stop="end_turn"):
    return {"output": {"message": assistant(*content)}, "stopReason": stop, **METADATA}


def stream(*blocks, stop):
    """Each block is its start, which only a call has, followed by its deltas."""
    events = [{"messageStart": {"role": "assistant"}}]
    for index, (start, *deltas) in enumerate(blocks):
        at = {"contentBlockIndex": index}
        events += [{"contentBlockStart": at | {"start": start}}] if start else []
        events += [{"contentBlockDelta": at | {"delta": delta}} for delta in deltas]
        events.append({"contentBlockStop": at})
    events += [{"messageStop": {"stopReason": stop}}, {"metadata": METADATA}]
    return base64.b64encode(b"".join(map(encode_event, events))).decode()


ASKING = user({"text": c.QUESTION})
TOOLS = {"tools": [{"toolSpec": c.TOOL | {"inputSchema": {"json": c.SCHEMA}}}]}
SIGNATURE = "EqQBCkgIAhgCIkB0aWRlcw=="
CALLING = [
    {"reasoningContent": {"reasoningText": {"text": c.THOUGHT, "signature": SIGNATURE}}},
    call(1, input={"port": "Brest"}),
    call(2, input={"port": "Cádiz"}),
]
IMAGE = {"image": {"format": "png", "source": {"bytes": c.PNG}}}
PDF = {"document": {"format": "pdf", "name": "Tides", "source": {"bytes": c.PDF}}}
VIDEO = {"video": {"format": "mp4", "source": {"bytes": "AAAAGGZ0eXBtcDQyAAAAAG1wNDJpc29t"}}}

EXCHANGES = [
    exchange(
        "text, with sampling and a cache point",
        request(
            ASKING,
            system=[{"text": c.SYSTEM}, {"cachePoint": {"type": "default"}}],
            inferenceConfig={"maxTokens": 200, "temperature": 0.5, "stopSequences": ["END"]},
        ),
        model=CLAUDE,
        response=reply({"text": c.ANSWER}),
    ),
    exchange(
        "reasoning and parallel calls",
        request(
            ASKING,
            toolConfig=TOOLS,
            additionalModelRequestFields={"thinking": {"type": "enabled", "budget_tokens": 1024}},
        ),
        model=CLAUDE,
        response=reply(*CALLING, stop="tool_use"),
    ),
    exchange(
        "results, one structured and one failed",
        request(
            ASKING,
            assistant(*CALLING),
            user(
                result(1, "success", IMAGE, {"json": {"high": "06:12"}}),
                result(2, "error", {"text": "No data"}),
            ),
            toolConfig=TOOLS,
        ),
        model=CLAUDE,
        response=reply({"text": "At 06"}, stop="max_tokens"),
    ),
    exchange(
        "media, and a forced call",
        request(
            user({"text": c.QUESTION}, IMAGE, PDF),
            toolConfig=TOOLS | {"toolChoice": {"tool": {"name": "tides"}}},
        ),
        model=NOVA,
        response=reply(CALLING[1], stop="tool_use"),
    ),
    exchange(
        "a stream of reasoning, text and a call",
        request(ASKING, toolConfig=TOOLS),
        model=CLAUDE,
        eventstream=stream(
            [
                None,
                {"reasoningContent": {"text": c.THOUGHT}},
                {"reasoningContent": {"signature": SIGNATURE}},
            ],
            [None, {"text": "I will "}, {"text": "look."}],
            [call(1), {"toolUse": {"input": '{"port":'}}, {"toolUse": {"input": '"Brest"}'}}],
            stop="tool_use",
        ),
    ),
    exchange(
        "a video for a model that takes none",
        request(user({"text": c.QUESTION}, VIDEO)),
        400,
        model=CLAUDE,
        response={"message": "This model doesn't support the video content block."},
    ),
]
