"""The limits that each API sets on a history, for its requests and for the agents that use it.

Where a limit has an `accepted` form, that is what the API is known to take, and the stricter one
is what is safe to send to it and to the servers that imitate it.
"""

from __future__ import annotations

from typing import Any, Final

from msgspec.structs import replace

from dragoman.history import openai_items
from dragoman.ir import features as f
from dragoman.lowering.target import HistoryRules, ImageLimits, Syntax

_MIB: Final = 1 << 20
_WORD: Final = "a-zA-Z0-9_-"
_ANY_CHARACTER: Final = r"\s\S"
_EVERY_FEATURE: Final = -1

ANTHROPIC: Final = HistoryRules(
    call_id=Syntax(_WORD, 64, accepted=Syntax(_WORD, 4096)),
    tool_name=Syntax(_WORD, 64, accepted=Syntax(_WORD, 128)),
    hosted_call_ids=(("server_tool_use", "srvtoolu_"), ("mcp_tool_use", "")),
    images=ImageLimits(5 * _MIB, max_side=8000, many=20, max_side_among_many=2000),
    checks_media_types=True,
    failures_are_text=True,
    refuses_empty_text=True,
    refuses_empty_messages=True,
    refuses_empty_replies=True,
)
OPENAI_CHAT: Final = HistoryRules(
    call_id=Syntax("!-~", 40, accepted=Syntax(_ANY_CHARACTER, 64)),
    tool_name=Syntax(_WORD, 64),
    images=ImageLimits(20 * _MIB * 4 // 3),
    unique_ids=False,
    refuses_empty_messages=True,
    refuses_empty_replies=True,
    message_rules=(openai_items.without_empty_call_list,),
)
OPENAI_RESPONSES: Final = HistoryRules(
    call_id=Syntax("!-~", 64, accepted=Syntax(_ANY_CHARACTER, 64)),
    tool_name=OPENAI_CHAT.tool_name,
    images=OPENAI_CHAT.images,
    unique_ids=False,
    message_rules=(openai_items.usable_reasoning,),
    vendor_rules=(openai_items.without_refused_fields, openai_items.with_valid_id),
)
GEMINI: Final = HistoryRules(
    tool_name=Syntax("a-zA-Z0-9_.:-", 128, "a-zA-Z_"),
    needs_ids=False,
    unique_ids=False,
    refuses_empty_messages=True,
)
BEDROCK: Final = replace(
    ANTHROPIC,
    call_id=Syntax(_WORD, 64, accepted=Syntax("a-zA-Z0-9_.:-", 64)),
    tool_name=Syntax(_WORD, 64),
    hosted_call_ids=(),
    tolerates_blank_among_blocks=True,
    results_share_a_message=True,
)

_STORED: Final = HistoryRules(
    user=_EVERY_FEATURE,
    assistant=_EVERY_FEATURE,
    result=_EVERY_FEATURE,
    system=_EVERY_FEATURE,
    checks_media_types=True,
    refuses_placeholder_media=True,
    refuses_empty_text=True,
    refuses_empty_messages=True,
    refuses_empty_replies=True,
    refuses_unknown_messages=False,
    tolerates_blank_output=True,
)
"""What holds for any agent's transcript. An agent takes back each kind of block that it stored."""

_COMMON_IMAGES_ONLY: Final = _EVERY_FEATURE & ~f.UNCOMMON_IMAGE
_STORED_BY_API: Final = {
    "anthropic": replace(
        _STORED,
        user=_COMMON_IMAGES_ONLY,
        assistant=_EVERY_FEATURE & ~f.UNSIGNED_THINKING,
        result=_COMMON_IMAGES_ONLY,
        call_id=ANTHROPIC.call_id,
        tool_name=Syntax(_WORD, 200),  # A call may have a longer name than a definition.
        hosted_call_ids=ANTHROPIC.hosted_call_ids,
        images=ANTHROPIC.images,
        failures_are_text=True,
        user_may_precede_results=True,  # Claude Code puts results first when it sends a turn.
    ),
    "openai-responses": replace(
        _STORED,
        user=_COMMON_IMAGES_ONLY,
        result=_COMMON_IMAGES_ONLY,
        call_id=OPENAI_RESPONSES.call_id,
        tool_name=Syntax(_WORD, 128),
        images=OPENAI_RESPONSES.images,
        results_follow_at_once=False,
        looks_up_items=False,  # Codex asks the API to store nothing.
        message_rules=OPENAI_RESPONSES.message_rules,
        vendor_rules=OPENAI_RESPONSES.vendor_rules,
    ),
}

_WRITTEN: Final = HistoryRules(
    call_id=Syntax(_WORD, 64),
    tool_name=Syntax(_WORD, 64),
    images=ANTHROPIC.images,
    refuses_placeholder_media=True,
    has_system_role=False,
)
"""For an agent that may send to any API: the strictest of each limit."""

_WRITTEN_BY_API: Final = {
    "anthropic": replace(_WRITTEN, tool_name=Syntax(_WORD, 128), failures_are_text=True),
    "openai-responses": replace(_WRITTEN, images=OPENAI_RESPONSES.images),
    "gemini": replace(
        _WRITTEN, tool_name=Syntax("a-zA-Z0-9_.:-", 64, "a-zA-Z_"), images=OPENAI_CHAT.images
    ),
}


def rules_for_writing(api: str | None, **particulars: Any) -> HistoryRules:
    """The rules for a history that is written for an agent that sends to `api`, or to any.

    `particulars` are the agent's own, such as the masks of what each role may hold.
    """
    return replace(_WRITTEN_BY_API.get(api or "", _WRITTEN), **particulars)


def rules_for_stored(api: str | None, *, is_vendor: bool = True) -> HistoryRules:
    """The rules for checking what such an agent stored.

    `is_vendor` says that it sends to the API's maker, and not to another server that speaks it.
    """
    rules = _STORED_BY_API.get(api or "", _STORED)
    return rules if is_vendor else replace(rules, vendor_rules=())
