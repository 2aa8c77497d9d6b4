"""What the Messages API can express, and what it demands."""

from __future__ import annotations

import sys
from typing import Final

from msgspec.structs import replace

from dragoman.history import limits
from dragoman.ir import features as f
from dragoman.ir import settings as s
from dragoman.ir.conversation import StopReason
from dragoman.ir.tool import STRICT_TOOL
from dragoman.lowering.api_rules import ApiRules, CacheMark, StrictSchemas, WebSearch
from dragoman.lowering.schema_repairs import DRAFT_2020
from dragoman.lowering.target import MediaLimit, Syntax, Target
from dragoman.providers.anthropic.blocks import ISSUER

NAME: Final = "anthropic"

_INPUT: Final = f.IMAGE | f.DOCUMENT | f.TEXT_DOCUMENT | f.MEDIA_URL
_REPLY: Final = f.THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_RESULT: Final = _INPUT | f.TOOL_USE | f.FAILURE_FLAG
_ONLY_FROM_ITSELF: Final = (
    f.UNCOMMON_IMAGE | f.UNSIGNED_THINKING | f.TEXT_ARGUMENTS | f.TOOL_REFERENCE | f.MODEL_FALLBACK
)
_SETTINGS: Final = s.TOP_K | s.STREAM_FLAG | s.PARALLEL_FLAG | s.THINKING_BUDGET | s.SHOW_THINKING

_HISTORY: Final = replace(
    limits.ANTHROPIC,
    user=_INPUT,
    assistant=_REPLY,
    result=_RESULT,
    has_late_system=False,
    needs_a_turn=True,
    refuses_trailing_whitespace=True,
    media=(MediaLimit(f.DOCUMENT, frozenset({"application/pdf"})),),
)
_ACCEPTED: Final = replace(
    _HISTORY,
    assistant=_REPLY | f.MODEL_FALLBACK,
    result=_RESULT | f.TOOL_REFERENCE,
    system=f.TOOL_REFERENCE,
    has_late_system=True,
    system_follows_user=True,
)
_BOUNDS: Final = "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"
_SIZES: Final = "minLength maxLength minItems maxItems uniqueItems minProperties maxProperties"
_FORMATS: Final = "date-time time date duration email hostname uri ipv4 ipv6 uuid"

RULES: Final = ApiRules(
    _HISTORY,
    _ACCEPTED,
    vendor=NAME,
    vendor_formats=frozenset({NAME, "claude-code"}),
    tools=STRICT_TOOL,
    needs_schema=True,
    plain_root=True,
    schema_repairs=(DRAFT_2020,),
    argument_name=Syntax("a-zA-Z0-9_.-", 64),
    web_search=WebSearch(
        "web_search_20250305",
        "web_search",
        ("allowed_domains", "blocked_domains", "max_uses", "user_location"),
    ),
    cache_mark=CacheMark("cache_control", "ephemeral"),
    strict=StrictSchemas(
        refused=frozenset(f"{_BOUNDS} {_SIZES} oneOf not".split()),
        formats=frozenset(_FORMATS.split()),
        recursive=False,
    ),
    default_max_tokens=4096,
    unstreamed_max_tokens=21333,
    max_temperature=1,
    refuses_blank_stops=True,
    efforts=("low", "medium", "high", "xhigh", "max"),
    budgets=(1024, sys.maxsize),
    thinking_is_a_mode=True,
    thinking_has_switch=True,
    stop_reasons=frozenset({*StopReason, None} - {StopReason.CANCELLED, StopReason.ERROR}),
    needs_usage=True,
)
TARGET: Final = Target(
    NAME, _RESULT | _REPLY | _ONLY_FROM_ITSELF | _SETTINGS, NAME, frozenset({ISSUER}), _HISTORY
)
