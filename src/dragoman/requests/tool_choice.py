"""Fitting the choice of tool to the target. A tool that was ruled out never becomes callable."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from dragoman.ir import settings as s
from dragoman.ir.extensions import Raw
from dragoman.ir.settings import ToolChoice
from dragoman.ir.tool import HostedTool, Tool, ToolDefinition
from dragoman.lowering import api_rules as a
from dragoman.requests.settings_edit import SettingsEdit
from dragoman.requests.thinking import will_think
from dragoman.requests.tools import is_placeholder


def choosable(edit: SettingsEdit, declared: Sequence[Tool]) -> Sequence[Tool]:
    """The tools without those of the provider's own that the choice rules out."""
    choice = edit.settings.tool_choice
    if choice is None or (choice.mode != s.NONE and not _names_tools(choice)):
        return declared
    kept = [tool for tool in declared if type(tool) is not HostedTool or _allows(choice, tool)]
    if len(kept) < len(declared):
        edit.lowering.step(a.NARROW_TOOLS, edit.settings.places.of("tool_choice"))
    return kept


def _names_tools(choice: ToolChoice) -> bool:
    return choice.names is not None or choice.hosted is not None


def _allows(choice: ToolChoice, tool: HostedTool) -> bool:
    """A choice may name a kind of tool without the version or the label that follows it."""
    kinds = (choice.hosted,) if choice.hosted else choice.allowed_hosted
    is_of_kind = any(kind.startswith(tool.kind) or tool.kind.startswith(kind) for kind in kinds)
    return choice.mode != s.NONE and (is_of_kind or tool.name in (choice.names or ()))


def fit_tool_choice(edit: SettingsEdit, declared: Sequence[Tool], tools: list[Tool]) -> list[Tool]:
    """Fits another API's choice to the `tools` that crossed. Gives the tools to declare."""
    choice = edit.settings.tool_choice
    if choice is None or choice.mode == s.NONE or not _names_tools(choice):
        edit.settings = replace(edit.settings, tool_choice=choice and ToolChoice(choice.mode))
        is_forced = choice is not None and choice.mode == s.REQUIRED
        may_call = choice is None or choice.mode != s.NONE
        if not tools and may_call and not all(map(is_placeholder, declared)):
            _nothing_crosses(edit, declared, is_forced)
    else:
        tools = _fit_named_tools(edit, choice, declared, tools)
    if not tools:
        edit.omit("tool_choice", "parallel_calls")
    return tools


def _nothing_crosses(edit: SettingsEdit, declared: Sequence[Tool], is_forced: bool) -> None:
    """Without its tools the model would make up an answer, so the default policy refuses."""
    first = next((tool for tool in declared if not isinstance(tool, Raw)), None)
    path = "" if first is None else first.place.pointer
    path = edit.settings.places.of("tool_choice") if is_forced else path
    name = first.kind if type(first) is HostedTool else getattr(first, "name", "")
    edit.lowering.step(a.DROP_FORCED_TOOL, path, name)


def _fit_named_tools(
    edit: SettingsEdit, choice: ToolChoice, declared: Sequence[Tool], tools: list[Tool]
) -> list[Tool]:
    path, lowering = edit.settings.places.of("tool_choice"), edit.lowering
    hosted_names = {tool.name for tool in declared if type(tool) is HostedTool}
    names = tuple(
        [lowering.tool_name(n, path) for n in choice.names or () if n not in hosted_names]
    )
    # The provider's own tools that are left are those that the choice allows.
    allowed = [t for t in tools if type(t) is HostedTool or getattr(t, "name", None) in names]
    if not allowed:
        allows_some = bool(choice.names or choice.hosted or choice.allowed_hosted)
        if allows_some and (choice.mode == s.REQUIRED or not names):
            _nothing_crosses(edit, declared, is_forced=True)
        edit.set(a.NARROW_TOOLS, "tool_choice", ToolChoice(s.NONE))
        return tools
    fitted = ToolChoice(choice.mode, names)
    takes_subset = edit.rules.tool_subsets and lowering.target.features & s.TOOL_SUBSET
    are_functions = all(type(tool) is ToolDefinition and not tool.freeform for tool in allowed)
    if are_functions and (takes_subset or not fitted.needs() & s.TOOL_SUBSET):
        edit.settings = replace(edit.settings, tool_choice=fitted)
        return tools
    edit.set(a.NARROW_TOOLS, "tool_choice", ToolChoice(choice.mode))
    return allowed


def can_force_calls(edit: SettingsEdit) -> bool:
    model, provider = edit.rules.model, edit.rules.provider
    if provider is not None and not provider.forced_calls_while_thinking:
        return not will_think(edit.settings, model)
    return model.forced_calls


def forced_call_in_words(edit: SettingsEdit, tools: list[Tool]) -> str | None:
    """Where the model takes no forced call, narrows `tools` and gives the text that asks for it."""
    choice = edit.settings.tool_choice
    if choice is None or choice.mode != s.REQUIRED or can_force_calls(edit):
        return None
    edit.set(a.CHOICE_TO_TEXT, "tool_choice", ToolChoice(s.AUTO))
    if choice.names:
        tools[:] = [tool for tool in tools if getattr(tool, "name", None) in choice.names]
    return f"Answer by calling {' or '.join(choice.names or ()) or 'one of the tools'}."
