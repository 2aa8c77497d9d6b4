"""Giving each call an id and a name that the target accepts."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.history import faults
from dragoman.history.pairing import OpenCall, Pairing
from dragoman.ir.content import ToolUseContent
from dragoman.ir.conversation import AssistantMessage
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.names import matcher, respell
from dragoman.lowering.target import HistoryRules

LEGACY_CALL: Final = "legacy"
"""The layout of a call in Chat's older `function_call`, which has no id."""


class Calls:
    """Allocates the call ids of one history, and opens each call in `pairing`."""

    __slots__ = ("_accepted", "_is_safe_id", "_lowering", "_pairing", "_rules", "_used_ids")

    def __init__(
        self, lowering: Lowering, rules: HistoryRules, accepted: HistoryRules, pairing: Pairing
    ) -> None:
        self._lowering, self._pairing = lowering, pairing
        self._rules, self._accepted = rules, accepted
        self._is_safe_id = matcher(rules.call_id)
        self._used_ids: set[str] = set()

    def open(
        self, call: ToolUseContent, message: AssistantMessage, index: int, own: bool
    ) -> ToolUseContent:
        """The call as the target gets it. It is block `index` of `message`."""
        written, call_id, turn = call, call.id, self._pairing.turn
        is_safe = call_id and call_id not in self._used_ids and self._is_safe_id(call_id)
        if not is_safe and not (own and self._accepts_own_id(call)):
            call_id = self._new_id(call_id, message.place.block(index))
            written = replace(call, id=call_id)
        if call_id:
            self._used_ids.add(call_id)
        if self._lowering.tool_names.get(call.name) != call.name:
            path = message.place.block(index)
            name = tool_name(call.name, self._lowering, self._accepted, path, own)
            written = written if name == call.name else replace(written, name=name)
        if self._rules.unsigned_call and call.signature is None and not (own or turn.calls):
            faults.UNSIGNED_CALL.report(self._lowering, message.place.block(index))
            written = replace(written, signature=self._rules.unsigned_call)
        turn.add(OpenCall(call, written, message, index))
        return written

    def _accepts_own_id(self, call: ToolUseContent) -> bool:
        """Whether one of the target's own calls may keep an id that is not safe for others."""
        rules, call_id = self._accepted, call.id
        if not call_id:
            return not rules.needs_ids or LEGACY_CALL in call.extensions.layout
        if rules.unique_ids and call_id in self._used_ids:
            return False
        if rules.needs_ids and call_id in self._pairing.turn.calls:
            return False
        return not self._lowering.repair or bool(matcher(rules.call_id, accepted=True)(call_id))

    def _new_id(self, old: str | None, path: str) -> str:
        used = self._used_ids
        new = respell(old or "call", self._rules.call_id, used, salt=len(used))
        if old:
            fault = faults.REPEATED_CALL_ID if old in used else faults.BAD_CALL_ID
            fault.report(self._lowering, path, old)
            self._lowering.renames.call_ids[new] = old
        else:
            faults.MISSING_CALL_ID.report(self._lowering, path)
        return new


def tool_name(name: str, lowering: Lowering, accepted: HistoryRules, path: str, own: bool) -> str:
    """A tool's name at the target. Its own tools keep any name that it accepts."""
    if own and matcher(accepted.tool_name, accepted=True)(name):
        return name
    if own:
        faults.BAD_TOOL_NAME.report(lowering, path, name)
    return lowering.tool_name(name, path)
