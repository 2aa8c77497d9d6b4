"""Exchanges with servers that copy Chat Completions, each in its own dialect."""

from tests.providers.samples import common as c
from tests.providers.samples.chat import ASKING, USAGE, assistant, call, chunk, reply, result
from tests.providers.samples.common import data_events

FUNCTION = c.TOOL | {"parameters": c.SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
DETAILS = [
    {"type": "reasoning.text", "text": c.THOUGHT, "signature": "EqQBCkgIAhgC", "index": 0},
    {"type": "reasoning.encrypted", "data": "dGlkZXM=", "format": "unknown", "index": 1},
]
CALLS = [call("Ab3dEf6h1", "Brest")]
RESULT = result("Ab3dEf6h1", "06:12")
THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": c.THOUGHT}]}


def exchange(provider, model, name, messages, status=200, settings=None, **answer):
    request = {"model": model, "messages": messages, **(settings or {})}
    about = {"provider": provider, "api": "openai-chat"}
    return c.exchange(f"{provider}: {name}", request, status, **about, **answer)


EXCHANGES = [
    exchange(
        "deepseek",
        "deepseek-v4-pro",
        "reasoning that goes back",
        [ASKING, assistant("", reasoning_content=c.THOUGHT, tool_calls=CALLS), RESULT],
        settings={"tools": TOOLS},
        response=reply(
            assistant(c.ANSWER, reasoning_content=c.THOUGHT),
            usage=USAGE | {"prompt_cache_hit_tokens": 900, "prompt_cache_miss_tokens": 31},
        ),
    ),
    exchange(
        "mistral",
        "magistral-medium-latest",
        "a tool without a type, and reasoning among the parts",
        [ASKING],
        settings={"tools": [{"function": FUNCTION}], "tool_choice": "any"},
        response=reply(assistant([THINKING], tool_calls=CALLS), "tool_calls"),
    ),
    exchange(
        "openrouter",
        "anthropic/claude-sonnet-4.5",
        "signed reasoning",
        [ASKING, assistant(None, reasoning_details=DETAILS, tool_calls=CALLS), RESULT],
        settings={"tools": TOOLS},
        response=reply(
            assistant(c.ANSWER, reasoning=c.THOUGHT, reasoning_details=DETAILS),
            provider="Anthropic",
        ),
    ),
    exchange(
        "openrouter",
        "anthropic/claude-sonnet-4.5",
        "a stream with comments that ends in an error",
        [ASKING],
        sse=": PROCESSING\n\n"
        + data_events(
            chunk(assistant("At")), chunk({}, "error", error={"code": 502, "message": "Gone"})
        ),
    ),
    exchange(
        "groq",
        "openai/gpt-oss-120b",
        "a stream with its usage in a member of its own",
        [ASKING],
        sse=data_events(
            chunk({"role": "assistant", "reasoning": c.THOUGHT}),
            chunk({"content": c.ANSWER}),
            chunk({}, "stop", x_groq={"id": "req_1", "usage": USAGE}),
        ),
    ),
    exchange(
        "ollama",
        "qwen3",
        "a stream with whole calls under one index",
        [ASKING],
        settings={"tools": TOOLS},
        sse=data_events(
            chunk(assistant("", tool_calls=[{"index": 0, **call("call_1", "Brest")}])),
            chunk(assistant("", tool_calls=[{"index": 0, **call("call_2", "Cádiz")}])),
            chunk({}, "tool_calls"),
        ),
    ),
    exchange(
        "vllm",
        "qwen3",
        "an error that is not nested",
        [ASKING],
        404,
        response={"object": "error", "message": "No model.", "type": "NotFoundError", "code": 404},
    ),
]
