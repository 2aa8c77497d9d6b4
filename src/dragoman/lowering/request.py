"""A conversation as a request that an API accepts, ready to be spelled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.ir.content import TextContent, text_of
from dragoman.ir.conversation import (
    Conversation,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
)
from dragoman.ir.extensions import Frozen
from dragoman.ir.settings import Settings
from dragoman.ir.tool import Tool
from dragoman.lowering import api_rules as a
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.history import HistoryPass
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.settings import SettingsPass
from dragoman.lowering.state import rests_on_provider, without_foreign_state
from dragoman.lowering.tools import lower_tools

_NO_SETTINGS: Final = Settings()


class Request(Frozen, frozen=True):
    """`tools` is None where none are to be declared, not even an empty list."""

    messages: list[Message]
    tools: list[Tool] | None
    settings: Settings


def lower_model(
    given: str | None, origin: str | None, lowering: Lowering, rules: ApiRules, path: str = ""
) -> str | None:
    """The model that is meant: the one named for this lowering, or the vendor's own."""
    named = lowering.model
    if named is None and (origin is None or origin in rules.kin):
        return given
    if named is None:
        lowering.step(a.WITHHOLD_MODEL, path if given else "", given or "")
    elif given is not None and given != named:
        lowering.step(a.REPLACE_MODEL, path, given)
    return named


def is_only_tools(conversation: Conversation) -> bool:
    """Whether it is a list of tools, to be put into a request, and no request itself."""
    more = (
        conversation.messages,
        conversation.settings,
        conversation.model,
        conversation.extensions,
    )
    return bool(conversation.tools) and not any(more)


def lower_request(conversation: Conversation, lowering: Lowering, rules: ApiRules) -> Request:
    own = conversation.origin == lowering.target.origin
    if conversation.extensions.fields:
        lowering.withhold_each(conversation.extensions, "")
    if conversation.id or conversation.title or conversation.cwd or conversation.started:
        lowering.step(a.WITHHOLD_IDENTITY)
    settings = conversation.settings or _NO_SETTINGS
    if continues := rests_on_provider(settings):
        settings = without_foreign_state(settings, lowering)
        continues = rests_on_provider(settings)
    fit = SettingsPass(settings, lowering, rules)
    fit.gate()
    declared: Sequence[Tool] = conversation.tools or ()
    if (own or conversation.messages) and _is_own(conversation.messages, lowering):
        messages = [as_it_came(message, lowering) for message in conversation.messages]
        tidied = False
    else:
        history = HistoryPass(lowering, rules.history, continues)
        added: list[SystemMessage] = []
        history.added_tools = added
        messages = list(history.run(conversation.messages))
        declared = _with_added(declared, added, lowering) if added else declared
        tidied = True
    tools = lower_tools(declared, lowering, rules)
    if settings.tool_choice is not None or settings.parallel_calls is not None:
        tools = fit.choose(declared, tools, own)
    if not own:
        fit.bound()
    if tidied and fit.settings.thinking_budget:
        fit.mind_open_loop(messages)
    if (given := settings.output_format) and given.extensions.origin != lowering.target.origin:
        fit.format(given)
        _instruct(messages, fit, lowering, rules)
    keeps_empty = own and conversation.tools is not None
    return Request(messages, tools if tools or keeps_empty else None, fit.settings)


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
    declared: Sequence[Tool], added: list[SystemMessage], lowering: Lowering
) -> list[Tool]:
    """A tool that is declared again replaces the earlier one of its name."""
    tools = list(declared)
    for message in added:
        lowering.step(a.MOVE_TOOLS, message.place.pointer)
        tools += message.tools or ()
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
    spoken = (i for i, message in enumerate(messages) if type(message) is not SystemMessage)
    position = len(messages) if rules.history.has_late_system else next(spoken, len(messages))
    messages.insert(position, SystemMessage((TextContent(fit.instruction),)))
