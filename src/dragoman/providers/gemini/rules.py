"""What the Gemini API can express, and what it demands."""

from __future__ import annotations

import sys
from typing import Final

from msgspec.structs import replace

from dragoman.history import limits
from dragoman.ir import features as f
from dragoman.ir import settings as s
from dragoman.ir.conversation import StopReason
from dragoman.lowering.api_rules import ApiRules, WebSearch
from dragoman.lowering.signatures import UNSIGNED_CALL
from dragoman.lowering.target import MediaLimit, Target
from dragoman.providers.gemini.parts import ISSUER

NAME: Final = "gemini"

_MEDIA: Final = f.IMAGE | f.UNCOMMON_IMAGE | f.AUDIO | f.VIDEO | f.DOCUMENT | f.MEDIA_URL
_REPLY: Final = _MEDIA | f.THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_RESULT: Final = f.TOOL_USE | f.FAILURE_FLAG
_OWN_RESULT: Final = _RESULT | _MEDIA | f.STRUCTURED_CONTENT
_SETTINGS: Final = (s.TOP_K | s.SEED | s.PENALTIES | s.CANDIDATES | s.TOOL_SUBSET | s.JSON_MODE) | (
    s.THINKING_BUDGET | s.SHOW_THINKING | s.CACHED_CONTENT | s.STORE_FLAG
)

HISTORY: Final = replace(
    limits.GEMINI,
    user=_MEDIA,
    assistant=_REPLY,
    result=_RESULT,
    has_late_system=False,
    needs_a_turn=True,
    user_speaks_first=True,
    results_share_a_message=True,
    unsigned_call=UNSIGNED_CALL,
    media=(MediaLimit(f.DOCUMENT, frozenset({"application/pdf"})),),
    names_documents=False,
    types_addresses=True,
)
_ACCEPTED: Final = replace(
    HISTORY, assistant=_REPLY | f.UNSIGNED_THINKING, result=_OWN_RESULT, media=()
)

RULES: Final = ApiRules(
    HISTORY,
    _ACCEPTED,
    vendor=NAME,
    vendor_formats=frozenset({NAME, "gemini-cli"}),
    names_model=False,
    web_search=WebSearch("googleSearch", obeys_tool_choice=False),
    max_stop_sequences=5,
    efforts=("minimal", "low", "medium", "high"),
    budgets=(1, sys.maxsize),
    effort_or_budget=True,
    thinking_has_switch=True,
    stop_reasons=frozenset(
        {StopReason.COMPLETED, StopReason.TOOL_USE, StopReason.LENGTH, StopReason.REFUSAL}
        | {StopReason.ERROR, None}
    ),
    uncounted="cache_write_tokens",
)
TARGET: Final = Target(
    NAME,
    _REPLY | _OWN_RESULT | f.UNSIGNED_THINKING | f.TEXT_ARGUMENTS | _SETTINGS,
    NAME,
    frozenset({ISSUER}),
    HISTORY,
)
