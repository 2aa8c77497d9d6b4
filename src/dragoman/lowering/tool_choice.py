"""Fitting the choice of tool to the target. A tool that was ruled out never becomes callable."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from dragoman.ir import settings as s
from dragoman.ir.settings import ToolChoice
from dragoman.ir.tool import Tool, ToolDefinition
from dragoman.lowering import api_rules as a
from dragoman.lowering.settings_edit import SettingsEdit
from dragoman.lowering.thinking import will_think


def fit_tool_choice(
    edit: SettingsEdit, declared: Sequence[Tool], tools: list[Tool], own: bool
) -> list[Tool]:
    """Fits the choice to the `tools` that are left of those `declared`. Gives those to send."""
    choice = edit.settings.tool_choice
    if choice is not None and not own:
        choice = _choice(edit, choice, declared, tools)
    if not tools and not own:
        edit.omit("tool_choice", "parallel_calls")
    elif choice is not None and choice.needs() & s.TOOL_SUBSET & ~edit.lowering.target.features:
        names = choice.names or ()
        edit.set(a.NARROW_TOOLS, "tool_choice", ToolChoice(choice.mode))
        return [tool for tool in tools if type(tool) is ToolDefinition and tool.name in names]
    return tools


def _choice(
    edit: SettingsEdit, choice: ToolChoice, declared: Sequence[Tool], tools: list[Tool]
) -> ToolChoice | None:
    path = edit.settings.places.of("tool_choice")
    names = choice.names
    if names is not None:
        hosted = {getattr(t, "name", None) for t in declared if type(t) is not ToolDefinition}
        names = tuple([edit.lowering.tool_name(n, path) for n in names if n not in hosted])
    nothing_left = choice.hosted is not None or names == () or (bool(declared) and not tools)
    if nothing_left and choice.mode == s.REQUIRED and choice.names != ():
        edit.set(a.DROP_FORCED_TOOL, "tool_choice")
        return None
    fitted = ToolChoice(choice.mode, None if choice.mode == s.NONE else names or None)
    edit.settings = replace(edit.settings, tool_choice=fitted)
    return fitted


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
