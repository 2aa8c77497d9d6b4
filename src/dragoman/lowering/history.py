"""The one pass that makes a history valid for a target: content, pairing, order, ids and names.

It reads messages as they come and holds back only those that arrive while a call is open.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from dragoman.ir.content import Content, TextContent, ToolResult, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.lowering import rules as r
from dragoman.lowering.contents import Contents
from dragoman.lowering.lowering import FAILURE_MARK, Lowering, prefixed
from dragoman.lowering.names import matcher, respell
from dragoman.lowering.target import HistoryRules

LOOKAHEAD: Final = 64
"""How many other messages may come between a call and its result."""

INJECTED_LABEL: Final = "[Added by the agent's harness, not typed by the user]\n"
SYSTEM_LABEL: Final = "[System]\n"
NO_RESULT: Final = "The call was interrupted; no result was recorded."
OPENING: Final = "[The conversation starts here]"

_OpenCall = tuple[ToolUseContent, ToolUseContent, AssistantMessage]
"""The call as it came, the call at the target, and the message that made it."""


def lower_history(messages: Iterable[Message], lowering: Lowering) -> Iterator[Message]:
    """The history as the target accepts it.

    Each call is followed, after the rest of its reply, by exactly one result that bears its id
    and its tool's name. Messages lifted from the target's own format keep their content, unless
    `lowering` is to `repair` them.
    """
    return lower_batches(zip(messages), lowering)


def lower_batches(batches: Iterable[Iterable[Message]], lowering: Lowering) -> Iterator[Message]:
    """Like `lower_history`, and quicker, for messages that come many at a time."""
    assert lowering.target.history is not None, "the target holds no histories"
    return HistoryPass(lowering, lowering.target.history).run_batches(batches)


class HistoryPass(Contents):
    """One history's way to a target.

    A history that `continues` one held elsewhere may answer calls that it does not hold. One that
    is `unfinished` may end with calls still open. A caller that can declare tools gives
    a list for `added_tools`, where the messages that bring some then gather.
    """

    __slots__ = (
        "added_tools",
        "answering",
        "continues",
        "has_spoken",
        "held",
        "is_valid_id",
        "open",
        "out",
        "unfinished",
        "used_ids",
    )

    def __init__(
        self,
        lowering: Lowering,
        rules: HistoryRules,
        continues: bool = False,
        unfinished: bool = False,
        added_tools: list[SystemMessage] | None = None,
    ) -> None:
        self.lowering, self.rules, self.origin = lowering, rules, lowering.target.origin
        self.moved = []
        self.continues, self.unfinished = continues, unfinished
        self.is_valid_id = matcher(rules.call_id)
        self.used_ids: set[str] = set()
        self.open: dict[str, _OpenCall] = {}
        self.out: list[Message] = []
        self.held: list[Message] = []
        self.has_spoken = self.answering = False
        self.added_tools = added_tools

    def whole(self, messages: Iterable[Message]) -> list[Message]:
        self._read(messages)
        self._finish()
        return self.out

    def run(self, messages: Iterable[Message]) -> Iterator[Message]:
        """Like `whole`, with each message handed on as soon as its place is certain."""
        return self.run_batches(zip(messages))

    def run_batches(self, batches: Iterable[Iterable[Message]]) -> Iterator[Message]:
        out = self.out
        for batch in batches:
            self._read(batch)
            yield from out
            out.clear()
        self._finish()
        yield from out

    def _read(self, messages: Iterable[Message]) -> None:
        out, open_calls, held = self.out, self.open, self.held
        lowered: Message | None
        for message in messages:
            if type(message) is AssistantMessage and not self.answering:
                if (lowered := self.spoken(message, self.rules.assistant)) is not None:
                    if not self.has_spoken:
                        self._add_opening(lowered)
                    out.append(lowered)
            elif not open_calls:
                if self.moved:
                    self._add_moved_media()
                if (lowered := self._message(message)) is not None:
                    out.append(lowered)
            else:
                if type(message) is ToolResultMessage and (key := self._call_for(message)):
                    if held:
                        self.lowering.step(r.MOVE_RESULT, message.place.block(0))
                    out.append(self._answer(message, key))
                else:
                    held.append(message)
                if held and self._waited_enough():
                    self._answer_open_calls()
                self.answering = len(open_calls) > 0
                if (held or self.moved) and not open_calls:
                    self._release()

    def _release(self) -> None:
        """Reads what waited for results. Fewer wait at each depth, so `LOOKAHEAD` bounds that."""
        self.answering = False
        if self.moved:
            self._add_moved_media()
        waiting = self.held.copy()
        self.held.clear()
        self._read(waiting)

    def _finish(self) -> None:
        while self.open and (self.held or not self.unfinished):
            self._answer_open_calls()
            self._release()
        if self.moved:
            self._add_moved_media()
        if not self.has_spoken:
            self._add_opening(None)

    def _add_opening(self, reply: Message | None) -> None:
        """A first turn for the user, where the target needs one and the history has none."""
        self.has_spoken = True
        needed = self.rules.needs_a_turn if reply is None else self.rules.user_speaks_first
        if needed and not self.continues:
            self.lowering.step(r.ADD_OPENING, "" if reply is None else reply.place.pointer)
            self.out.append(UserMessage((TextContent(OPENING),), "notice"))

    def _message(self, message: Message) -> Message | None:
        lowered: Message | None
        if type(message) is UserMessage:
            lowered = self.spoken(
                self.labelled(message) if message.injected else message, self.rules.user
            )
        elif type(message) is SystemMessage:
            lowered = self.system(message)
            if type(lowered) is SystemMessage:
                return lowered
        elif type(message) is ToolResultMessage:
            lowered = self._orphan(message)
        else:
            assert type(message) is UnknownMessage
            lowered = self._unknown(message)
        if lowered is not None:
            self.has_spoken = True
        return lowered

    def _unknown(self, message: UnknownMessage) -> Message | None:
        if message.raw.origin == self.origin:
            return message
        place = replace(message.place, inner="", first=None)
        return self.spoken(UserMessage(message.content, place=place), self.rules.user)

    def system(self, message: SystemMessage) -> Message | None:
        """System text stays so where the target has a place for it, or becomes the user's."""
        rules = self.rules
        own = message.extensions.origin == self.origin
        if message.tools is not None and not own:
            if self.added_tools is None:
                self.lowering.step(r.WITHHOLD_TOOL, message.place.pointer)
            else:
                self.added_tools.append(message)
            message = replace(message, tools=None)
        if own or (rules.has_system_role and (rules.has_late_system or not self.has_spoken)):
            return self.spoken(message, rules.system)
        lowered = self.spoken(message, rules.user)
        if lowered is None:
            return None
        self.lowering.step(r.SYSTEM_TO_USER, message.place.pointer)
        content = prefixed(SYSTEM_LABEL, lowered.content)
        return UserMessage(content, "notice", timestamp=message.timestamp, place=message.place)

    def labelled(self, message: UserMessage) -> UserMessage:
        """What a tool said on the user's side, marked as such."""
        first = message.content[0].as_text() if message.content else None
        if first is None or first.startswith((INJECTED_LABEL, SYSTEM_LABEL)):
            return message
        if message.extensions.origin == self.origin and message.extensions.layout:
            return message  # Its format has a spelling of its own for such a message.
        self.lowering.step(r.LABEL_INJECTED, message.place.pointer)
        return replace(message, content=prefixed(INJECTED_LABEL, message.content))

    def call(self, call: ToolUseContent, message: AssistantMessage, index: int) -> Content:
        """Opens the call, under an id and a name that the target accepts."""
        lowered, key, used = call, call.id, self.used_ids
        if key is None or key in used or not self.is_valid_id(key):
            if message.extensions.origin == self.origin and self._may_keep_id(key):
                key = key or f"\0{len(used)}"
            else:
                key = self._new_id(call, message.place.block(index))
                lowered = replace(call, id=key)
        used.add(key)
        if self.lowering.tool_names.get(call.name) != call.name:
            lowered = replace(
                lowered, name=self.lowering.tool_name(call.name, message.place.block(index))
            )
        if self.rules.unsigned_call and not self.open and call.signature is None:
            lowered = self._marked_unsigned(lowered, message, index)
        self.open[key] = (call, lowered, message)
        return lowered

    def _marked_unsigned(
        self, call: ToolUseContent, message: AssistantMessage, index: int
    ) -> ToolUseContent:
        if message.extensions.origin == self.origin and not self.lowering.repair:
            return call
        self.lowering.step(r.MARK_UNSIGNED_CALL, message.place.block(index))
        return replace(call, signature=self.rules.unsigned_call)

    def _may_keep_id(self, key: str | None) -> bool:
        """Whether one of the target's own calls may do without what others are held to."""
        rules = self.rules
        if not key:
            return not rules.needs_ids
        if key in self.open or (key in self.used_ids and rules.unique_ids):
            return False
        return not self.lowering.repair or bool(matcher(rules.call_id, accepted=True)(key))

    def _new_id(self, call: ToolUseContent, path: str) -> str:
        old, used = call.id, self.used_ids
        key = respell(old or "call", self.rules.call_id, used, salt=len(used))
        if old:
            rule = r.REWRITE_REPEATED_ID if old in used else r.REWRITE_CALL_ID
            self.lowering.step(rule, path, old)
            self.lowering.renames.call_ids[key] = old
        else:
            self.lowering.step(r.MINT_CALL_ID, path)
        return key

    def _call_for(self, result: ToolResultMessage) -> str | None:
        """The open call that a result answers: by id, or else by name and order."""
        wanted = result.tool_call_id
        if wanted in self.open and self.open[wanted][0].id == wanted:
            return wanted
        if wanted:
            for key, (call, _, _) in self.open.items():
                if call.id == wanted:
                    return key
        if any(type(message) is AssistantMessage for message in self.held):
            return None
        for key, (call, _, _) in self.open.items():
            if not (call.id and wanted) and result.tool_name in (None, call.name):
                return key
        return None

    def _waited_enough(self) -> bool:
        """Whether a result that comes now could no longer be told to be an open call's."""
        if len(self.held) > LOOKAHEAD:
            return True
        ids = {block.id for block in self.held[-1].content if type(block) is ToolUseContent}
        return bool(ids) and any(call.id in ids for call, _, _ in self.open.values())

    def _answer(self, message: ToolResultMessage, key: str) -> ToolResultMessage:
        _, call, _ = self.open.pop(key)
        call_id = call.id
        if message.tool_call_id is None and message.extensions.origin == self.origin:
            call_id = call_id if self.rules.needs_ids else None
        result = self.result(message)
        return replace(message, tool_call_id=call_id, result=result, tool_name=call.name)

    def _add_moved_media(self) -> None:
        label = TextContent(f"{INJECTED_LABEL}Media from the turn above:")
        self.out.append(UserMessage((label, *self.moved), "notice"))
        self.moved.clear()
        self.has_spoken = True

    def _answer_open_calls(self) -> None:
        for key, (call, _, message) in list(self.open.items()):
            self.lowering.step(r.ANSWER_OPEN_CALL, message.place.pointer, call.id or call.name)
            result = ToolResult((TextContent(NO_RESULT),), is_error=True)
            place = replace(message.place, inner="", first=None)
            answer = ToolResultMessage(key, result, timestamp=message.timestamp, place=place)
            self.out.append(self._answer(answer, key))

    def _orphan(self, message: ToolResultMessage) -> Message | None:
        if self.continues:
            return replace(message, result=self.result(message))
        path = message.place.block(0)
        self.lowering.step(r.ORPHAN_RESULT_TO_TEXT, path, message.tool_call_id or "")
        call = message.tool_name or message.tool_call_id or "a tool"
        label = f"{INJECTED_LABEL}Result of {call}, whose call is not in this history:\n"
        label += FAILURE_MARK if message.is_error else ""
        content = prefixed(label, message.result.with_text_copy().content)
        place = replace(message.place, inner=path[len(message.place.pointer) :], first=None)
        text = UserMessage(content, "notice", timestamp=message.timestamp, place=place)
        return self.spoken(text, self.rules.user)
