"""A conversation as a request that an API accepts, ready to be spelled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, TypeAlias

from msgspec.structs import replace

from dragoman.history.engine import HistoryPass
from dragoman.history.requests import rules_for_request, with_valid_tool_names
from dragoman.ir.content import TextContent
from dragoman.ir.conversation import (
    Conversation,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
)
from dragoman.ir.settings import Settings
from dragoman.ir.tool import Tool
from dragoman.lowering import api_rules as a
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.output_format import fit_output_format
from dragoman.lowering.settings import fit_settings, withhold_unsupported
from dragoman.lowering.settings_edit import SettingsEdit
from dragoman.lowering.state import rests_on_provider
from dragoman.lowering.thinking import turn_off_in_foreign_loop
from dragoman.lowering.tool_choice import fit_tool_choice, forced_call_in_words
from dragoman.lowering.tools import lower_tools

_NO_SETTINGS: Final = Settings()


Request: TypeAlias = tuple[list[Message], list[Tool] | None, Settings]
"""The tools are None where none are to be declared, not even an empty list."""


def lower_model(
    given: str | None, origin: str | None, lowering: Lowering, rules: ApiRules, path: str = ""
) -> str | None:
    """The model that is meant: the one named for this lowering, or the vendor's own."""
    if lowering.model is not None:
        return lowering.model
    if origin is None or origin in rules.vendor_formats:
        return given
    lowering.step(a.WITHHOLD_MODEL, path if given else "", given or "")
    return None


def is_only_tools(conversation: Conversation) -> bool:
    """Whether it is a list of tools, to be put into a request, and no request itself."""
    more = (conversation.origin, conversation.messages, conversation.settings, conversation.model)
    return bool(conversation.tools) and not any(more)


def lower_request(conversation: Conversation, lowering: Lowering, rules: ApiRules) -> Request:
    own = conversation.origin == lowering.target.origin
    if lowering.repair:
        conversation = with_valid_tool_names(conversation, lowering, rules.accepted)
    if conversation.extensions.fields:
        lowering.withhold_each(conversation.extensions, "")
    if conversation.id or conversation.title or conversation.cwd or conversation.started:
        lowering.step(a.WITHHOLD_IDENTITY)
    edit = SettingsEdit(conversation.settings or _NO_SETTINGS, lowering, rules)
    withhold_unsupported(edit)
    declared = conversation.tools or ()
    tools = lower_tools(declared, lowering, rules)
    is_converted = not ((own or conversation.messages) and _is_own(conversation.messages, lowering))
    if is_converted:
        added: list[SystemMessage] = []
        history = HistoryPass(
            lowering,
            rules.history,
            rules_for_request(conversation, rules.accepted) if lowering.repair else rules.accepted,
            continues=rests_on_provider(edit.settings),
            added_tools=added,
        )
        messages = history.whole(conversation.messages)
        if added:
            tools = _with_added(tools, added, lowering, rules)
    else:
        messages = [as_it_came(message, lowering) for message in conversation.messages]
    if edit.settings.tool_choice or edit.settings.parallel_calls is not None:
        tools = fit_tool_choice(edit, declared, tools, own)
    if not own or is_redirected(conversation, lowering, rules):
        _add_system(messages, forced_call_in_words(edit, tools), rules)
        fit_settings(edit, has_tools=bool(tools))
    if is_converted:
        turn_off_in_foreign_loop(edit, messages)
    output_format = edit.settings.output_format
    if output_format and output_format.extensions.origin != lowering.target.origin:
        _add_system(messages, fit_output_format(edit, output_format, messages), rules)
    return (messages, tools if tools or (own and conversation.tools == ()) else None, edit.settings)


def is_redirected(conversation: Conversation, lowering: Lowering, rules: ApiRules) -> bool:
    """Whether the caller names a provider, or another model than the request was written for."""
    if lowering.provider is not None:
        return True
    names_its_model = rules.names_model or conversation.model is not None
    return names_its_model and lowering.model not in (None, conversation.model)


def _is_own(messages: Sequence[Message], lowering: Lowering) -> bool:
    origin = lowering.target.origin
    for message in messages:
        if message.extensions.origin != origin:
            return False
    return not lowering.repair


def as_it_came(message: Message, lowering: Lowering) -> Message:
    """One of the target's own messages. Only a block that was put into it since can change."""
    features = lowering.target.features
    if type(message) is UnknownMessage or not message.needs() & ~features:
        return message
    if type(message) is ToolResultMessage:
        return replace(
            message, result=lowering.result(message.result, features, message.place.block(0))
        )
    path = message.place.pointer
    return replace(message, content=lowering.blocks(message.content, features, path, indexed=False))


def _with_added(
    tools: list[Tool], added: list[SystemMessage], lowering: Lowering, rules: ApiRules
) -> list[Tool]:
    """A tool that is declared again replaces the earlier one of its name."""
    for message in added:
        lowering.step(a.MOVE_TOOLS, message.place.pointer)
        tools += lower_tools(message.tools or (), lowering, rules, message.place.pointer)
    return list({getattr(tool, "name", None) or id(tool): tool for tool in tools}.values())


def _add_system(messages: list[Message], text: str | None, rules: ApiRules) -> None:
    """Adds an instruction: at the end where the target allows that, else before the first turn."""
    if text is None:
        return
    turns = (i for i, message in enumerate(messages) if type(message) is not SystemMessage)
    position = len(messages) if rules.history.has_late_system else next(turns, len(messages))
    messages.insert(position, SystemMessage((TextContent(text),)))
