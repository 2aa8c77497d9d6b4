"""A request's settings for an API: what it lacks, what it bounds, and what it cannot combine."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir import settings as s
from dragoman.ir.content import RedactedThinkingContent, ThinkingContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.ir.features import BOUND
from dragoman.ir.settings import OutputFormat, Settings, ToolChoice
from dragoman.ir.tool import Tool, ToolDefinition
from dragoman.lowering import api_rules as a
from dragoman.lowering import schemas
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import DegradeRule
from dragoman.lowering.state import rests_on_provider, without_foreign_state

ASK_FOR_JSON: Final = "Answer with JSON and nothing else."

_IDLE: Final[dict[str, object]] = {
    "candidates": 1,
    "stream": False,
    "parallel_calls": True,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "show_thinking": False,
    "stop_sequences": (),
}
_BUDGET_STEPS: Final = (2048, 8192)
"""The largest budgets that count as low and as medium effort."""

_BUDGET_EFFORTS: Final = ("low", "medium", "high")


class SettingsPass:
    """Changes `settings` one at a time. `instruction` is what must be said in words instead."""

    __slots__ = ("instruction", "lowering", "rules", "settings")

    def __init__(self, settings: Settings, lowering: Lowering, rules: ApiRules) -> None:
        self.settings, self.lowering, self.rules = settings, lowering, rules
        self.instruction: str | None = None

    def _set(self, rule: DegradeRule, name: str, value: object = None) -> None:
        detail = name if value is None or not isinstance(value, str | int) else f"{name}: {value}"
        self.lowering.step(rule, self.settings.places.of(name), detail)
        self.settings = replace(self.settings, **{name: value})

    def _withhold(self, *names: str) -> None:
        for name in names:
            if (value := getattr(self.settings, name)) is not None:
                is_idle = name in _IDLE and value == _IDLE[name]
                self._set(a.OMIT_IDLE_SETTING if is_idle else a.WITHHOLD_SETTING, name)

    def gate(self) -> bool:
        """Withholds what the target lacks. Tells whether history that it holds is still meant."""
        if missing := self.settings.needs() & ~self.lowering.target.features:
            self.settings = without_foreign_state(self.settings, self.lowering)
            self._without(missing)
        return rests_on_provider(self.settings)

    def _without(self, missing: int) -> None:
        settings, lowering = self.settings, self.lowering
        lowering.withhold_each(settings.extensions, "")
        budget = settings.thinking_budget or 0
        if missing & s.THINKING_BUDGET and budget > 0 and settings.effort is None:
            effort = _BUDGET_EFFORTS[bisect_left(_BUDGET_STEPS, budget)]
            lowering.step(
                a.ADJUST_SETTING, settings.places.of("thinking_budget"), f"effort: {effort}"
            )
            self.settings = replace(settings, effort=effort, thinking_budget=None)
        self._withhold(*[name for name, feature in s.GATES.items() if missing & feature])
        if missing & BOUND:
            for name in ("tool_choice", "output_format"):
                if part := getattr(settings, name):
                    lowering.withhold(part.extensions, settings.places.of(name))

    def bound(self) -> None:
        """Brings another API's values within this one's limits."""
        if self.rules.refused_settings:
            self._withhold(*self.rules.refused_settings)
        settings, rules = self.settings, self.rules
        if settings.max_tokens is None:
            if rules.default_max_tokens is not None:
                limit = rules.default_max_tokens + max(settings.thinking_budget or 0, 0)
                self.lowering.step(a.DEFAULT_MAX_TOKENS, "", str(limit))
                self.settings = replace(settings, max_tokens=limit)
        elif settings.max_tokens < rules.min_max_tokens:
            self._set(a.ADJUST_SETTING, "max_tokens", rules.min_max_tokens)
        if settings.temperature is not None:
            if settings.temperature > rules.max_temperature:
                self._set(a.ADJUST_SETTING, "temperature", rules.max_temperature)
            if rules.temperature_or_top_p:
                self._withhold("top_p")
        if settings.stop_sequences is not None:
            kept = settings.stop_sequences[: rules.max_stop_sequences]
            if rules.refuses_blank_stops:
                kept = tuple(filter(str.strip, kept))
            if not kept:
                self._withhold("stop_sequences")
            elif kept != settings.stop_sequences:
                self._set(a.ADJUST_SETTING, "stop_sequences", kept)
        if settings.effort is not None:
            self._effort(settings.effort)
        budget = self.settings.thinking_budget
        if rules.always_thinks and budget == s.NO_THINKING:
            self._withhold("thinking_budget")
            self._set(a.ADJUST_SETTING, "effort", self.settings.effort or rules.efforts[0])
        elif not rules.takes_budgets and budget is not None and budget > 0:
            effort = self.settings.effort or _BUDGET_EFFORTS[bisect_left(_BUDGET_STEPS, budget)]
            self._set(a.ADJUST_SETTING, "thinking_budget", s.ADAPTIVE_THINKING)
            self.settings = replace(self.settings, effort=effort)
        if rules.min_thinking_budget is not None and (
            settings.thinking_budget or settings.show_thinking is not None
        ):
            self._thinking_mode(rules.min_thinking_budget)

    def _effort(self, effort: str) -> None:
        efforts, budget = self.rules.efforts, self.settings.thinking_budget
        if self.rules.effort_or_budget and budget == s.ADAPTIVE_THINKING:
            self._set(a.OMIT_IDLE_SETTING, "thinking_budget")
        elif self.rules.effort_or_budget and budget is not None:
            self._withhold("effort")
            return
        if effort in efforts:
            return
        if effort not in s.EFFORTS or not (efforts or effort == s.EFFORTS[0]):
            self._withhold("effort")
        elif effort == s.EFFORTS[0]:
            self._set(a.ADJUST_SETTING, "effort")
            self.settings = replace(self.settings, thinking_budget=s.NO_THINKING)
        else:
            is_below = s.EFFORTS.index(effort) < s.EFFORTS.index(efforts[0])
            self._set(a.ADJUST_SETTING, "effort", efforts[0 if is_below else -1])

    def _thinking_mode(self, least: int) -> None:
        settings = self.settings
        budget, most = settings.thinking_budget or 0, (settings.max_tokens or 0) - 1
        forced = settings.tool_choice is not None and settings.tool_choice.mode == s.REQUIRED
        if budget and (forced or (budget > 0 and most < least)):
            self._set(a.TURN_THINKING_OFF, "thinking_budget")
        elif budget > 0 and not least <= budget <= most:
            self._set(a.ADJUST_SETTING, "thinking_budget", min(max(budget, least), most))
        if self.settings.thinking_budget:
            self._withhold("temperature", "top_k", "top_p")
        else:
            self._withhold("show_thinking")

    def mind_open_loop(self, messages: Sequence[Message]) -> None:
        """Thinking as a mode cannot go on from a tool loop that began without it."""
        if self.rules.min_thinking_budget is None or (self.settings.thinking_budget or 0) <= 0:
            return
        turn: list[Message] = []
        for message in reversed(messages):
            if type(message) is AssistantMessage or type(message) is ToolResultMessage:
                turn.append(message)
            elif turn and type(turn[-1]) is AssistantMessage:
                break
            elif not turn:
                turn.append(message)
        last_reply = next((i for i, m in enumerate(turn) if type(m) is AssistantMessage), 0)
        if not any(type(message) is ToolResultMessage for message in turn[:last_reply]):
            return
        if not isinstance(
            next(iter(turn[-1].content), None), ThinkingContent | RedactedThinkingContent
        ):
            self._set(a.TURN_THINKING_OFF, "thinking_budget")
            self._withhold("show_thinking")

    def choose(self, declared: Sequence[Tool], tools: list[Tool], own: bool) -> list[Tool]:
        """Fits the choice of tool to the `tools` that are left. Gives those to declare."""
        choice = self.settings.tool_choice
        if choice is not None and not own:
            choice = self._choice(choice, declared, tools)
        if not tools and not own:
            self._set_idle("tool_choice", "parallel_calls")
        elif choice is not None and choice.needs() & s.TOOL_SUBSET & ~self.lowering.target.features:
            names = choice.names or ()
            self._set(a.NARROW_TOOLS, "tool_choice", ToolChoice(choice.mode))
            return [tool for tool in tools if type(tool) is ToolDefinition and tool.name in names]
        return tools

    def unforce(self) -> str | None:
        """Gives the words that stand in for a forced call, where the model takes none."""
        choice = self.settings.tool_choice
        if self.rules.forces_calls or choice is None or choice.mode != s.REQUIRED:
            return None
        self._set(a.CHOICE_TO_TEXT, "tool_choice", ToolChoice(s.AUTO))
        return f"Answer by calling {' or '.join(choice.names or ()) or 'one of the tools'}."

    def _set_idle(self, *names: str) -> None:
        for name in names:
            if getattr(self.settings, name) is not None:
                self._set(a.OMIT_IDLE_SETTING, name)

    def _choice(
        self, choice: ToolChoice, declared: Sequence[Tool], tools: list[Tool]
    ) -> ToolChoice | None:
        path = self.settings.places.of("tool_choice")
        names = choice.names
        if names is not None:
            hosted = {getattr(t, "name", None) for t in declared if type(t) is not ToolDefinition}
            names = tuple([self.lowering.tool_name(n, path) for n in names if n not in hosted])
        nothing_left = choice.hosted is not None or names == () or (bool(declared) and not tools)
        if nothing_left and choice.mode == s.REQUIRED and choice.names != ():
            self._set(a.DROP_FORCED_TOOL, "tool_choice")
            return None
        fitted = ToolChoice(choice.mode, None if choice.mode == s.NONE else names or None)
        self.settings = replace(self.settings, tool_choice=fitted)
        return fitted

    def format(self, given: OutputFormat) -> None:
        """Fits another API's output format, or asks for it in words."""
        rules, path = self.rules, self.settings.places.of("output_format")
        schema = given.schema
        if not given.is_json:
            self._set_idle("output_format")
        elif schema is None:
            if not self.lowering.target.features & s.JSON_MODE:
                self._ask_in_words(ASK_FOR_JSON)
            elif rules.json_must_be_asked_for:
                self.instruction = ASK_FOR_JSON
        elif rules.names_formats and schema.get("type") != "object":
            self._ask_to_fit(schema)
        elif rules.names_formats:
            self._name_format(given, schemas.with_items(schema), path)
        else:
            if given.name is not None or given.description is not None:
                self.lowering.step(a.WITHHOLD_SETTING, path, "the format's name and description")
            self._enforce_format(schema, path)

    def _name_format(self, given: OutputFormat, schema: json.JsonDict, path: str) -> None:
        lowering, strict = self.lowering, given.strict
        if schema is not given.schema:
            lowering.step(a.COMPLETE_SCHEMA, path)
        if strict is not False:
            strict = self.rules.strict is not None and schemas.is_enforceable(
                schema, self.rules.strict
            )
            if not strict:
                lowering.step(a.RELAX_STRICT, path)
        if given.name is None:
            lowering.step(a.SUPPLY_DEFAULT, path, "the format's name")
        fitted = OutputFormat(schema, given.name or "response", given.description, strict)
        self.settings = replace(self.settings, output_format=fitted)

    def _enforce_format(self, schema: json.JsonDict, path: str) -> None:
        strict = self.rules.strict
        if strict is not None and not schemas.is_enforceable(schema, strict):
            tight = schemas.tightened(schema, strict)
            if not schemas.is_enforceable(tight, strict):
                self._ask_to_fit(schema)
                return
            self.lowering.step(a.RESHAPE_SCHEMA, path)
            schema = tight
        self.settings = replace(self.settings, output_format=OutputFormat(schema))

    def _ask_to_fit(self, schema: json.JsonDict) -> None:
        self._ask_in_words(f"{ASK_FOR_JSON} It must fit this schema:\n{json.encode_text(schema)}")

    def _ask_in_words(self, instruction: str) -> None:
        self.lowering.step(a.FORMAT_TO_TEXT, self.settings.places.of("output_format"))
        self.settings = replace(self.settings, output_format=None)
        self.instruction = instruction
