"""The `gemini-cli` format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Final

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.deferred import deferred
from dragoman.agents.gemini_cli import records
from dragoman.agents.gemini_cli.documents import document_in, is_document, wires_in
from dragoman.agents.gemini_cli.records import NAME
from dragoman.agents.gemini_cli.tools import TOOLSET
from dragoman.agents.lines import objects_in
from dragoman.history.limits import rules_for_writing
from dragoman.ir import features as f
from dragoman.ir import json
from dragoman.ir.extensions import Extensions, Value
from dragoman.ir.json import Json
from dragoman.ir.transcript import DamagedLine, Record, Transcript
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import Target
from dragoman.providers.gemini.parts import ISSUER
from dragoman.wire.records import encode_lines
from dragoman.wire.source import Source

_RETURNED: Final = f.IMAGE | f.DOCUMENT
_GIVEN: Final = _RETURNED | f.AUDIO | f.VIDEO
_SAID: Final = f.THINKING | f.UNSIGNED_THINKING | f.TOOL_USE | f.OBJECT_ARGUMENTS
_HISTORY: Final = rules_for_writing(
    "gemini",
    user=_GIVEN,
    assistant=_SAID,
    result=_RETURNED | f.TOOL_USE | f.FAILURE_FLAG,
)
_UNLISTED: Final = "unlisted"
"""The layout of a document that was lifted by itself, and not in a list of records."""


class GeminiCli(TranscriptCodec):
    """A document of the older layout is a transcript of one record."""

    target = Target(NAME, _GIVEN | _SAID | f.FAILURE_FLAG, NAME, frozenset({ISSUER}), _HISTORY)
    toolset = TOOLSET
    replay_source = deferred(".reader:replay")
    compose = deferred(".writer:compose")
    home = deferred(".home:GeminiHome")
    glancer = deferred(".glance:GeminiGlancer")
    mender = deferred(".mending:GeminiMender")

    def recognises(self, first: Json) -> bool:
        if type(first) is not dict:
            return False
        if "sessionId" in first:
            return "projectHash" in first or is_document(first)
        return first.get("type") == "gemini" and "id" in first

    def lift(self, wire: Json, method: str | None = None) -> Value:
        record = self.lift_record(wire) if is_document(wire) and "id" not in wire else None
        if record is None:
            return super().lift(wire)
        unlisted = Extensions(NAME, record.extensions.fields, (_UNLISTED,))
        return Transcript(NAME, (replace(record, extensions=unlisted),))

    def lower(self, value: Value, lowering: Lowering) -> Json:
        wires = super().lower(value, lowering)
        if isinstance(value, Transcript) and len(wires) == 1:
            (only,) = value.records
            return wires[0] if only.extensions.laid_out(NAME, _UNLISTED) else wires
        return wires

    def lift_record(self, wire: Json) -> Record | None:
        return records.lift_record(wire)

    def lower_record(self, record: Record) -> Json:
        return records.lower_record(record)

    def decode_records(self, source: Source) -> Iterator[Json]:
        return wires_in(source)

    def encode(self, records: Iterable[Json]) -> Iterator[bytes]:
        for kind, run in groupby(records, type):
            chunks = encode_lines(run)
            yield from chunks if kind is DamagedLine else map(_without_separators, chunks)

    def up_to(self, source: Source, index: int) -> Iterator[bytes]:
        """In a document, `index` counts messages."""
        if (document := document_in(source)) is not None and is_document(document):
            yield json.encode(document | {"messages": document["messages"][: index + 1]}) + b"\n"
        else:
            yield from super().up_to(source, index)
            yield from _removal_after(source, index)

    def records_for(self, value: Value, lowering: Lowering) -> Iterator[Json]:
        wires = super().records_for(value, lowering)
        if isinstance(value, Transcript):
            return wires
        # A conversion knows only the source's time, for which Gemini CLI might delete the file.
        header = next(wires)
        del header["lastUpdated"]
        return chain([header], wires)


def _removal_after(source: Source, index: int) -> Iterator[bytes]:
    """Gemini CLI rewrites a history as a run of copies, and then removes the old messages.

    A cut within that run needs the removal too.
    """
    records = objects_in(line for number, _, line in source.lines() if number > index)
    last = next(records, {}).get("id")
    match next((record for record in records if "id" not in record), None):
        case {"$patch": {"removeIds": list(old)}} if last is not None and last not in old:
            yield json.encode({"$patch": {"removeIds": old}}) + b"\n"


def _without_separators(lines: bytes) -> bytes:
    """Node ends a line at a raw U+2028 or U+2029, and Gemini CLI then loses the record."""
    if b"\xe2" not in lines:
        return lines
    return lines.replace("\u2028".encode(), rb"\u2028").replace("\u2029".encode(), rb"\u2029")


CODEC: Final = GeminiCli()
