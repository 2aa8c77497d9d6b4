"""The `pi` format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final

from dragoman.ir import features as f
from dragoman.ir.conversation import Message
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import HistoryRules, Syntax, Target
from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.destination import Destination
from dragoman.transcripts.pi import records
from dragoman.transcripts.pi.blocks import NAME
from dragoman.transcripts.pi.tools import TOOLSET
from dragoman.transcripts.replay import Replay, unheeded
from dragoman.wire.source import Source

if TYPE_CHECKING:
    from dragoman.transcripts.home import Home

_SAID: Final = f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_HISTORY: Final = HistoryRules(
    user=f.IMAGE,
    assistant=_SAID,
    result=f.IMAGE | f.TOOL_USE | f.FAILURE_FLAG,
    call_id=Syntax("a-zA-Z0-9_-", 64),
    tool_name=Syntax("a-zA-Z0-9_-", 64),
    has_system_role=False,
)


class Pi(TranscriptCodec):
    """It takes no signature from elsewhere: pi sends one only to the model that made it, and would
    resume with that model instead of the person's own."""

    target = Target(NAME, f.IMAGE | _SAID | f.FAILURE_FLAG, NAME, history=_HISTORY)
    toolset = TOOLSET

    def recognises(self, first: Json) -> bool:
        if type(first) is not dict or "id" not in first:
            return False
        kind = first.get("type")
        if kind == "session":
            return "cwd" in first or "version" in first
        return "parentId" in first and kind in ("message", "model_change")

    def lift_record(self, wire: Json) -> Record | None:
        return records.lift_record(wire)

    def lower_record(self, record: Record) -> Json:
        return records.lower_record(record)

    def replay_source(
        self, source: Source, lowering: Lowering, compactions: int | None = None
    ) -> Replay:
        from dragoman.transcripts.pi.reader import replay

        return replay(source, lowering, compactions)

    def compose(
        self,
        destination: Destination,
        messages: Iterable[Message],
        lowering: Lowering,
        base: Source | None = None,
    ) -> Iterator[Json]:
        from dragoman.transcripts.pi.tree import Tree
        from dragoman.transcripts.pi.writer import IMPORTED, Writer

        writer = Writer(destination, lowering)
        provider, model, title = destination.provider, destination.model, None
        if base is None:
            yield writer.header()
        else:
            tree = Tree(base, unheeded())
            yield writer.header(tree.header)
            yield from (wire for wire in self.decode_records(base) if wire != tree.header)
            writer.parent, title = tree.leaf_id(), tree.title
            if (chosen := tree.model())[0] not in (None, IMPORTED):
                provider, model = chosen
        yield from writer.entries(messages)
        # pi resumes with the last model named, and only that model is sent its own signatures.
        if writer.has_replied and provider and model:
            yield writer.model_change(provider, model)
        if destination.title and destination.title != title:
            yield writer.naming(destination.title)

    def home(self) -> Home:
        from dragoman.transcripts.pi.home import PiHome

        return PiHome()


CODEC: Final = Pi()
