"""The `opencode` format: the document that `opencode export` writes and `opencode import` reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.deferred import deferred
from dragoman.agents.opencode import document, records
from dragoman.agents.opencode.document import NAME
from dragoman.agents.opencode.tools import TOOLSET
from dragoman.agents.replay import unheeded
from dragoman.errors import InputError
from dragoman.history.limits import rules_for_writing
from dragoman.ir import features as f
from dragoman.ir.extensions import Value
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record, Transcript
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import Target
from dragoman.wire.records import FileRecords
from dragoman.wire.source import Source

_ATTACHED: Final = f.IMAGE | f.DOCUMENT
_GIVEN: Final = _ATTACHED | f.AUDIO | f.VIDEO | f.MEDIA_URL
_SAID: Final = f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_HISTORY: Final = rules_for_writing(
    None,
    user=_GIVEN,
    assistant=_SAID,
    result=_ATTACHED | f.TOOL_USE | f.FAILURE_FLAG,
)


class OpenCode(TranscriptCodec):
    """Takes no signature from elsewhere: under any other model it would send the thought as text.

    A replayed message's place is an index into the document's `messages`.
    """

    target = Target(NAME, _GIVEN | _SAID | f.FAILURE_FLAG, NAME, history=_HISTORY)
    toolset = TOOLSET
    replay_source = deferred(".reader:replay")
    compose = deferred(".adoption:compose")
    home = deferred(".home:OpenCodeHome")
    glancer = deferred(".glance:OpenCodeGlancer")
    mender = deferred(".mending:OpenCodeMender")
    shared_files = deferred(".outputs:outputs_named_in")
    suffix = ".json"
    preamble = rb"Exporting session: [\w-]+\s*(?=\{)"

    def recognises(self, first: Json) -> bool:
        return document.is_export(first)

    def lift(self, wire: Json, method: str | None = None) -> Value:
        if type(wire) is not dict:
            raise InputError(f"an {NAME} export is an object with `info` and `messages`")
        return super().lift(document.split(wire))

    def lower(self, value: Value, lowering: Lowering) -> Json:
        return document.join(self.records_for(value, lowering))

    def read(self, source: Source) -> Value:
        document.expect_export(source)
        return Transcript(NAME, FileRecords(source, self.read_records))

    def decode_records(self, source: Source) -> Iterator[Json]:
        return iter(document.split(document.export_in(source)))

    def encode(self, records: Iterable[Json]) -> Iterator[bytes]:
        return document.encode(records)

    def lift_record(self, wire: Json) -> Record | None:
        return records.lift_record(wire)

    def lower_record(self, record: Record) -> Json:
        return records.lower_record(record)

    def up_to(self, source: Source, index: int) -> Iterator[bytes]:
        from dragoman.agents.opencode.session import decode_session
        from dragoman.agents.opencode.timeline import in_order

        order = in_order(decode_session(source, unheeded()))
        kept = order[: order.index(index) + 1 if index in order else max(index + 1, 0)]
        head, *messages = self.decode_records(source)
        return self.encode([head, *map(messages.__getitem__, sorted(kept))])


CODEC: Final = OpenCode()
