"""Finding the faults of an agent's transcript, with their repairs as edits to its records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from dragoman.history import faults
from dragoman.history.engine import HistoryPass
from dragoman.history.faults import FaultLog
from dragoman.history.output import Output
from dragoman.history.overview import Survey
from dragoman.history.own_content import as_own, lacks_signature, without_half_surrogates
from dragoman.history.pairing import OpenCall, Turn
from dragoman.ir.content import Content, ThinkingContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.ir.extensions import NO_EXTENSIONS, Frozen
from dragoman.ir.place import Place
from dragoman.lowering.signatures import ISSUERS
from dragoman.lowering.target import HistoryRules, Target


class StoredRecord(Frozen, frozen=True):
    """The messages that one record sends to the model.

    `needs_signatures` marks a reply whose provider takes reasoning back only with a signature,
    where the agent's other providers do not.
    """

    index: int
    messages: Sequence[Message]
    needs_signatures: bool = False


class RecordFault(Frozen, frozen=True):
    index: int
    rule: str
    reason: str


class Edit(Frozen, frozen=True):
    """How one record changes.

    `messages` replace its own, unless they are None. `added_results` answer calls that it makes.
    """

    messages: tuple[Message, ...] | None = None
    added_results: tuple[ToolResultMessage, ...] = ()


class RecordRepairs(Frozen, frozen=True):
    faults: list[RecordFault]
    edits: dict[int, Edit]
    """By the record's index."""


def repair_records(
    read: Callable[[], Iterable[StoredRecord]], target: Target, rules: HistoryRules
) -> RecordRepairs:
    """Checks the records that `read` gives, in the order in which the agent replays them.

    They are read a second time only if a later record shows an earlier one to be faulty. Memory
    holds the edits and the open calls.
    """
    survey, repair = Survey(rules, target.origin), _RecordPass(target, rules)
    for record in read():
        repair.read(record)
        for message in record.messages:
            survey.read(message)
    informed = _RecordPass(target, rules)
    if survey.fill(informed.history.overview):
        repair = informed
        for record in read():
            repair.read(record)
    return repair.finish()


class _EditOutput(Output):
    """Keeps each message with the record that it came from, and remembers only what changed."""

    changed: dict[int, list[Message]] = {}
    added: dict[int, list[ToolResultMessage]] = {}
    index: int = 0
    """The index of the record that is being read."""
    last_result_record: tuple[int, list[Message]] | None = None
    """The index and the messages of the latest record that held a result."""

    def leave_room(self, turn: Turn) -> None:
        """No room is needed: a late result is added to the record of its call."""

    def add_result(self, turn: Turn, call: OpenCall, result: ToolResultMessage) -> None:
        assert call.message.place.index is not None
        added = self.added.setdefault(call.message.place.index, [])
        added.append(replace(result, extensions=NO_EXTENSIONS))

    def add_after_results(self, turn: Turn, messages: Iterable[Message]) -> None:
        index, kept = self.last_result_record or (self.index, self.latest)
        kept.extend(messages)
        self.changed[index] = kept


class _RecordPass:
    def __init__(self, target: Target, rules: HistoryRules) -> None:
        # An agent without a provider of its own stores the signatures of any.
        issuers = target.issuers or ISSUERS | {target.origin}
        self._log = FaultLog(replace(target, issuers=issuers, history=rules))
        self._output = _EditOutput()
        self.history = HistoryPass(self._log, rules, output=self._output)
        self.history.overview.has_many_images = False

    def read(self, record: StoredRecord) -> None:
        output, place = self._output, Place("", record.index)
        output.index, output.latest = record.index, []
        origin = self._log.target.origin
        stored = [as_own(replace(message, place=place), origin) for message in record.messages]
        for original in stored:
            message: Message | None = without_half_surrogates(original, self._log, place.pointer)
            if type(message) is ToolResultMessage:
                output.last_result_record = (record.index, output.latest)
            elif type(message) is AssistantMessage and record.needs_signatures:
                message = self._without_unsigned_thinking(message)
            self.history.read(() if message is None else (message,))
        if len(stored) != len(output.latest) or not all(map(_is_unchanged, stored, output.latest)):
            output.changed[record.index] = output.latest

    def _without_unsigned_thinking(self, reply: AssistantMessage) -> AssistantMessage | None:
        signed = [block for block in reply.content if not _is_unsigned_thought(block)]
        if len(signed) == len(reply.content):
            return reply
        faults.UNSIGNED_THINKING.report(self._log, reply.place.pointer)
        return replace(reply, content=tuple(signed)) if signed else None

    def finish(self) -> RecordRepairs:
        self.history.finish()
        changed, added = self._output.changed, self._output.added
        edits = {
            index: Edit(
                tuple(changed[index]) if index in changed else None, tuple(added.get(index, ()))
            )
            for index in changed | added
        }
        found = [
            RecordFault(int(fault.path.split("/")[1]), fault.rule, fault.reason)
            for fault in self._log.faults
        ]
        return RecordRepairs(found, edits)


def _is_unsigned_thought(block: Content) -> bool:
    return type(block) is ThinkingContent and bool(block.text.strip()) and lacks_signature(block)


def _is_unchanged(old: Message, new: Message) -> bool:
    """The engine gives every result its tool's name, which is no change where none is stored."""
    if type(old) is ToolResultMessage and type(new) is ToolResultMessage:
        is_same_call = old.tool_call_id == new.tool_call_id and old.tool_name in (
            None,
            new.tool_name,
        )
        return is_same_call and old.result is new.result
    return old is new
