"""What the gateway answers by itself: counts of tokens, and lists of models."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Final

from dragoman.gateway.upstream import Upstream
from dragoman.ir import json
from dragoman.ir.content import Content, Media, ToolResultContent, ToolUseContent
from dragoman.ir.conversation import Conversation
from dragoman.ir.json import JsonDict
from dragoman.ir.tool import ToolDefinition
from dragoman.models.tokens import estimate_tokens

_TOKENS_PER_MESSAGE: Final = 4
_TOKENS_PER_FILE: Final = 1600
"""About what a large image costs."""


def token_count(api: str, request: Conversation, upstream: Upstream) -> JsonDict:
    """An estimate for the model that would answer, as `api` gives a count."""
    tools = [each for each in request.tools or () if type(each) is ToolDefinition]
    definitions = [[each.name, each.description, each.input_schema] for each in tools]
    tokens = estimate_tokens(json.encode_text(definitions)) if tools else 0
    tokens += sum(_TOKENS_PER_MESSAGE + _tokens_in(each.content) for each in request.messages)
    count = round(tokens * upstream.facts.token_factor)
    if api == "gemini":
        return {"totalTokens": count}
    kind = {"object": "response.input_tokens"} if api == "openai-responses" else {}
    return {**kind, "input_tokens": count}


def _tokens_in(blocks: Iterable[Content]) -> int:
    tokens = 0
    for block in blocks:
        if type(block) is ToolUseContent:
            tokens += estimate_tokens(json.encode_text([block.name, block.input or ""]))
        elif type(block) is ToolResultContent:
            tokens += _tokens_in(block.result.content)
        elif (text := block.as_text()) is not None:
            tokens += estimate_tokens(text)
        elif isinstance(block, Media):
            tokens += _TOKENS_PER_FILE
    return tokens


def model_list(api: str, models: Mapping[str, Upstream]) -> JsonDict:
    """Anthropic and OpenAI list models at one path, so that list has the members of both."""
    if api == "gemini":
        return {"models": [_gemini_model(name, each) for name, each in models.items()]}
    data = [_model(name, each) for name, each in models.items()]
    names = list(models)
    ends = {"first_id": names[0], "last_id": names[-1]}
    return {"object": "list", "data": data, "has_more": False, **ends}


def _model(name: str, upstream: Upstream) -> JsonDict:
    return {
        "id": name,
        "object": "model",
        "created": 0,
        "owned_by": upstream.provider.name,
        "type": "model",
        "display_name": upstream.name,
        "created_at": "1970-01-01T00:00:00Z",
        "max_input_tokens": upstream.facts.input_limit,
        "max_tokens": upstream.facts.output_limit,
    }


def _gemini_model(name: str, upstream: Upstream) -> JsonDict:
    facts = upstream.facts
    limits = {"inputTokenLimit": facts.input_limit, "outputTokenLimit": facts.output_limit}
    return {
        "name": f"models/{name}",
        "displayName": upstream.name,
        "supportedGenerationMethods": ["generateContent", "countTokens"],
        **{key: limit for key, limit in limits.items() if limit is not None},
    }
