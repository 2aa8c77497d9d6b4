"""A conversation as a request that an API accepts, ready to be spelled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, TypeAlias

from msgspec.structs import replace

from dragoman.ir.content import TextContent, text_of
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
from dragoman.lowering.history import HistoryPass
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.settings import SettingsPass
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
    if origin is None or origin in rules.kin:
        return given
    lowering.step(a.WITHHOLD_MODEL, path if given else "", given or "")
    return None


def is_only_tools(conversation: Conversation) -> bool:
    """Whether it is a list of tools, to be put into a request, and no request itself."""
    more = (conversation.origin, conversation.messages, conversation.settings, conversation.model)
    return bool(conversation.tools) and not any(more)


def lower_request(conversation: Conversation, lowering: Lowering, rules: ApiRules) -> Request:
    own = conversation.origin == lowering.target.origin
    if conversation.extensions.fields:
        lowering.withhold_each(conversation.extensions, "")
    if conversation.id or conversation.title or conversation.cwd or conversation.started:
        lowering.step(a.WITHHOLD_IDENTITY)
    settings = conversation.settings or _NO_SETTINGS
    fit = SettingsPass(settings, lowering, rules)
    continues = fit.gate() if settings.needs() else False
    declared = conversation.tools or ()
    tools = lower_tools(declared, lowering, rules)
    if (own or conversation.messages) and _is_own(conversation.messages, lowering):
        messages = [as_it_came(message, lowering) for message in conversation.messages]
    else:
        history = HistoryPass(lowering, rules.history, continues, added_tools=[])
        messages = history.whole(conversation.messages)
        if history.added_tools:
            tools = _with_added(tools, history.added_tools, lowering, rules)
        if settings.thinking_budget:
            fit.mind_open_loop(messages)
    if settings.tool_choice or settings.parallel_calls is not None:
        tools = fit.choose(declared, tools, own)
    if not own:
        if settings.tool_choice and (demand := fit.unforce()):
            _add_system(messages, demand, rules)
        fit.bound()
    if (
        settings.output_format
        and settings.output_format.extensions.origin != lowering.target.origin
    ):
        fit.format(settings.output_format)
        _instruct(messages, fit, lowering, rules)
    return (messages, tools if tools or (own and conversation.tools == ()) else None, fit.settings)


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


def _instruct(
    messages: list[Message], fit: SettingsPass, lowering: Lowering, rules: ApiRules
) -> None:
    """Adds the system text that stands in for an output format, or that must go with one."""
    if fit.instruction is None:
        return
    if fit.settings.output_format is not None:
        said = [text_of(m.content) for m in messages if type(m) is not SystemMessage]
        if any("json" in text.lower() for text in said):
            return
        lowering.step(a.SUPPLY_DEFAULT, fit.settings.places.of("output_format"), fit.instruction)
    _add_system(messages, fit.instruction, rules)


def _add_system(messages: list[Message], text: str, rules: ApiRules) -> None:
    spoken = (i for i, message in enumerate(messages) if type(message) is not SystemMessage)
    position = len(messages) if rules.history.has_late_system else next(spoken, len(messages))
    messages.insert(position, SystemMessage((TextContent(text),)))
