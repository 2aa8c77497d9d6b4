"""The pass that conversion uses, run over a transcript's own messages to see what it changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import Final, TypeAlias, TypeVar

from msgspec.structs import replace

from dragoman.agents.repair import Repairer
from dragoman.agents.timeline import Replacements
from dragoman.checking.blocks import Screening
from dragoman.ir import json
from dragoman.ir.content import Content, Media, TextContent, ThinkingContent, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.ir.json import Json
from dragoman.ir.place import Place
from dragoman.lowering import rules as r
from dragoman.lowering.contents import is_blank
from dragoman.lowering.history import HistoryPass
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.media import MEDIA
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.rewrites import Blocks
from dragoman.lowering.rules import DegradeRule
from dragoman.lowering.signatures import ISSUERS
from dragoman.lowering.surrogates import without_half_surrogates
from dragoman.lowering.target import Target

Spoken = TypeVar("Spoken", UserMessage, AssistantMessage, SystemMessage)

_Slot: TypeAlias = tuple[int, int]
"""A record's index, and a message's position in that record."""

_FAULTS: Final = {
    r.ANSWER_OPEN_CALL: ("unanswered-call", "no result follows the call {}"),
    r.ORPHAN_RESULT_TO_TEXT: ("orphan-result", "the result for {} has no call that awaits it"),
    r.MOVE_RESULT: ("misplaced-result", "another message lies between the result and its call"),
    r.MINT_CALL_ID: ("missing-call-id", "the call has no id"),
    r.REWRITE_CALL_ID: ("bad-call-id", "the API refuses the call id {}"),
    r.REWRITE_REPEATED_ID: ("repeated-call-id", "an earlier call has the id {}"),
    r.REWRITE_TOOL_NAME: ("bad-tool-name", "the API refuses the tool name {}"),
    r.OMIT_EMPTY_CONTENT: ("empty-text", "a block or the whole message is empty"),
    r.REPLACE_HALF_SURROGATE: ("half-surrogate", "text holds half of a surrogate pair"),
    r.FAILURE_TO_TEXT: ("bad-failure", "a failed result must hold some text"),
    r.MOVE_MEDIA: ("bad-failure", "a failed result may hold only text"),
}
"""The fault that each repair is for."""


def _slot_at(path: str) -> _Slot:
    _, index, position, *_ = path.split("/")
    return int(index), int(position)


class _Relay(Lowering):
    def __init__(self, target: Target, hear: Callable[[DegradeRule, str, str], None]) -> None:
        super().__init__(target, DegradePolicy.permissive(), repair=True)
        self._hear = hear

    def step(self, rule: DegradeRule, path: str = "", detail: str = "", count: int = 1) -> None:
        self._hear(rule, path, detail)


class ScreenedPass(HistoryPass):
    """The history pass, for a format's own messages that have been through `Screening`."""

    def labelled(self, message: UserMessage) -> UserMessage:
        return message

    def media(self, block: Media, offered: int, path: str) -> Blocks:
        assert isinstance(block, Content)
        return super().media(block, offered, path) if block.needs() & ~offered & MEDIA else (block,)


class _TranscriptPass(ScreenedPass):
    _in_reply = False

    def spoken(self, message: Spoken, offered: int) -> Spoken | None:
        self._in_reply = type(message) is AssistantMessage
        return super().spoken(message, offered)

    def block(self, block: Content, offered: int, own: bool, path: str) -> Blocks:
        if self._in_reply and type(block) is TextContent and block.text:
            return (block,)  # Models put bare line breaks between blocks, and take them back.
        if type(block) is ThinkingContent and is_blank(block) and not self.rules.refuses_empty_text:
            return (block,)  # Tools store such a one for reasoning that was not shown.
        return super().block(block, offered, own, path)


class HistoryRepair:
    """Memory holds the messages of one turn, and those that changed."""

    def __init__(self, mender: Repairer) -> None:
        self.faults: list[tuple[int, str, str]] = []
        """A record's index, a rule and a reason."""
        self._mender, self._origin = mender, mender.codec.target.origin
        self._pending: dict[_Slot, Message] = {}
        self._changed: dict[_Slot, list[Message]] = {}
        self._added: dict[int, list[ToolResultMessage]] = defaultdict(list)
        self._callers: dict[str | None, int] = {}
        self._last: tuple[_Slot, Message] | None = None
        self._moved: set[_Slot] = set()
        self._overtaken: set[_Slot] = set()
        """Orphans among the results of parallel calls. As text, they must follow those."""
        target = Target(self._origin, -1, self._origin, ISSUERS | {self._origin}, mender.rules)
        lowering = _Relay(target, self._step)
        messages = without_half_surrogates(self._offered(), lowering)
        for message in _TranscriptPass(lowering, mender.rules).run(self._screened(messages)):
            self._take(message)
        self._changed |= {slot: [] for slot in self._pending}

    def replacements(self) -> Replacements:
        mender = self._mender
        touched = {index for index, _ in self._changed} | self._added.keys()
        live = mender.live() if touched else ()
        return {index: self._rewritten(index, wire) for index, wire in live if index in touched}

    def _rewritten(self, index: int, wire: Json) -> list[Json]:
        wire = json.replace_half_surrogates(wire)
        own = enumerate(map(self._as_own, self._mender.messages(wire)))
        kept = [new for at, old in own for new in self._changed.get((index, at), [old])]
        return self._mender.rewritten(wire, kept, self._added.get(index, ()))

    def _as_own(self, message: Message) -> Message:
        if message.extensions.origin == self._origin:
            return message
        return replace(message, extensions=replace(message.extensions, origin=self._origin))

    def _offered(self) -> Iterator[Message]:
        for index, wire in self._mender.live():
            self._wire = wire
            for position, stored in enumerate(self._mender.messages(wire)):
                message = replace(self._as_own(stored), place=Place(f"/{index}", position))
                self._pending[index, position] = message
                yield message

    def _screened(self, messages: Iterator[Message]) -> Iterator[Message]:
        mender = self._mender
        screening = Screening(
            mender.rules, self._report, mender.max_image_characters, mender.signs_each_thought
        )
        for message in messages:
            if screened := screening.screened(message, mender.needs_signatures(self._wire)):
                yield screened

    def _step(self, rule: DegradeRule, path: str, detail: str) -> None:
        if rule is r.MOVE_RESULT:
            self._moved.add(_slot_at(path))
        else:
            name, reason = _FAULTS.get(rule, (rule.name, rule.summary))
            self._report(path, name, reason.format(detail or "without an id"))

    def _report(self, path: str, rule: str, reason: str) -> None:
        self.faults.append((_slot_at(path)[0], rule, reason))

    def _take(self, message: Message) -> None:
        """Notes how a message that comes out of the pass differs from what went in."""
        place = message.place
        if place.index is None:
            self._append(message)
            return
        slot = _slot_at(place.pointer)
        passed = list(takewhile(slot.__ne__, self._pending)) if slot in self._pending else []
        if type(message) is ToolResultMessage:
            self._take_result(message, slot, passed)
            return
        for dropped in passed:
            del self._pending[dropped]
            self._changed[dropped] = []
        self._callers |= {b.id: slot[0] for b in message.content if type(b) is ToolUseContent}
        stored = self._pending.pop(slot)
        if slot in self._overtaken:
            self._changed[slot] = []
            self._append(message)
            return
        self._last = slot, message
        if message != stored:
            self._changed[slot] = [message]

    def _append(self, message: Message) -> None:
        """Puts a message after the last one that came out, in the same record."""
        assert self._last is not None
        self._changed.setdefault(self._last[0], [self._last[1]]).append(message)

    def _take_result(self, message: ToolResultMessage, slot: _Slot, passed: list[_Slot]) -> None:
        caller, stored = self._callers.pop(message.tool_call_id), self._pending.pop(slot, None)
        may_pass, moved = self._mender.results_may_pass, slot in self._moved
        barred = [at for at in passed if not isinstance(self._pending[at], may_pass)]
        orphans = {at for at in barred if type(self._pending[at]) is ToolResultMessage}
        if moved and len(orphans) == len(barred):
            self._overtaken |= orphans
        elif moved:
            self.faults.append((slot[0], *_FAULTS[r.MOVE_RESULT]))
            self._changed[slot], stored = [], None
        if not isinstance(stored, ToolResultMessage):
            self._added[caller].append(replace(message, extensions=NO_EXTENSIONS))
            return
        self._last = slot, message
        if (message.tool_call_id, message.result) != (stored.tool_call_id, stored.result):
            self._changed[slot] = [message]
