"""The original records that a conversation gets back when it returns to a tool."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.replay import NOTE_MARK
from dragoman.handoffs.entry import Boundary
from dragoman.handoffs.history import History, HistorySegment, replay
from dragoman.handoffs.recognition import Trace
from dragoman.handoffs.weights import Size, Weights
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.names import respell
from dragoman.lowering.rules import REWRITE_REPEATED_ID
from dragoman.lowering.signatures import ISSUERS
from dragoman.wire.source import Source


class Base(Frozen, frozen=True):
    """The records of an earlier stay in the target tool, as far as they still apply."""

    stay: HistorySegment
    source: Source
    end: Boundary
    call_ids: frozenset[str]
    size: Size

    def has_note(self) -> bool:
        mark = NOTE_MARK.encode()
        return any(mark in line for _, _, line in self.source.lines())

    def without_repeated_ids(
        self, messages: Iterable[Message], lowering: Lowering
    ) -> Iterator[Message]:
        """Later messages, with a new id for each call whose id the base has used."""

        def fresh(old: str) -> str:
            return respell(old, None, self.call_ids)

        def renamed(block: Content, path: str) -> Content:
            if (
                type(block) is not ToolUseContent
                or block.id is None
                or block.id not in self.call_ids
            ):
                return block
            lowering.step(REWRITE_REPEATED_ID, path, block.id)
            return replace(block, id=fresh(block.id))

        for message in messages:
            if type(message) is AssistantMessage:
                blocks = [renamed(block, message.place.pointer) for block in message.content]
                yield replace(message, content=tuple(blocks))
            elif type(message) is ToolResultMessage and message.tool_call_id in self.call_ids:
                yield replace(message, tool_call_id=fresh(message.tool_call_id))
            else:
                yield message


def base_for(history: History, codec: TranscriptCodec) -> Base | None:
    """The most of the history that some copy in the codec's own format holds."""
    reaches = [
        (end.position, number, stay, end)
        for number, stay in enumerate(history.stays)
        if stay.original.stored.tool == codec.name
        for end in [_last_boundary(stay)]
        if end.messages
    ]
    if not reaches:
        return None
    _, _, stay, end = max(reaches, key=lambda reach: reach[:2])
    source, original = history.source_of(stay), stay.original

    if end != original.end:
        messages = islice(replay(codec.name, source, original.compactions).messages, end.messages)
        wanted = Trace(messages)
        source = Source.spool(codec.up_to(source, wanted.last_record), source.name)
        # A record can hold messages from both sides of the cut; then only translation is exact.
        if Trace(replay(codec.name, source, original.compactions).messages).digest != wanted.digest:
            return None
    # A tool may send its own reasoning whoever signed it.
    weights = Weights(ISSUERS | {codec.name})
    sent = weights.adding(replay(codec.name, source).messages)
    blocks = (block for message in sent for block in message.content)
    call_ids = frozenset(b.id for b in blocks if type(b) is ToolUseContent and b.id)
    return Base(stay, source, end, call_ids, weights.total)


def _last_boundary(stay: HistorySegment) -> Boundary:
    within = [each for each in stay.original.boundaries if each.position <= stay.until]
    return within[-1] if within else Boundary(0, 0)
