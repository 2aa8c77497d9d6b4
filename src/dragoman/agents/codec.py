"""What the codecs of all coding agents share.

A transcript goes to its own format record for record. To any other it goes as a `Replay`, the
conversation that its tool would send to the model.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Protocol

from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.deferred import deferred
from dragoman.agents.destination import Destination
from dragoman.agents.lines import records_in
from dragoman.agents.replay import Replay, as_replay
from dragoman.agents.toolset import Toolset
from dragoman.errors import InputError
from dragoman.ir.conversation import Message
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.json import Json
from dragoman.ir.transcript import DamagedLine, Record, Transcript
from dragoman.lowering.lowering import Lowering
from dragoman.wire.codec import Codec
from dragoman.wire.records import FileRecords, encode_lines, report_damage
from dragoman.wire.source import Source

if TYPE_CHECKING:
    from pathlib import Path

    from dragoman.agents.glance import Glancer
    from dragoman.agents.home import SessionStore
    from dragoman.agents.mending import Mender

_LINES_SAMPLED = 200


class Reader(Protocol):
    def __call__(
        self, source: Source, lowering: Lowering, compactions: int | None = None
    ) -> Replay:
        """The conversation in a file, with all that stays behind reported.

        With a number of `compactions`, only so many of the file's first ones are applied. A later
        one removes and repeats nothing: its summary merely stands in its place.
        """


class Composer(Protocol):
    def __call__(
        self,
        destination: Destination,
        messages: Iterable[Message],
        lowering: Lowering,
        base: Source | None = None,
    ) -> Iterator[Json]:
        """The records of a new conversation, from messages that are already lowered.

        With a `base` of this format, they are its records, changed only to take on the
        destination's identity, and then those of `messages`, which carry on from its end.
        """


class TranscriptCodec(Codec):
    """By default a tool keeps JSON Lines, one record a line.

    No command needs all of a tool's parts, so each is `deferred`. The last two serve any tool; one
    of its own makes `list` quicker, or teaches `check --fix` more.
    """

    suffix = ".jsonl"
    streams = True
    toolset: Toolset
    replay_source: Reader
    compose: Composer
    home: Callable[[], SessionStore]
    glancer: type[Glancer] = deferred(".glance:Glancer")
    mender: type[Mender] = deferred(".mending:Mender")

    @abstractmethod
    def lift_record(self, wire: Json) -> Record | None:
        """None keeps the JSON whole, as `Raw`."""

    @abstractmethod
    def lower_record(self, record: Record) -> Json: ...

    def self_contained(self, source: Source) -> Source:
        """The transcript with whatever it takes from other files put into it."""
        return source

    def calls_by_subagent(self, source: Source) -> dict[str, str]:
        """By a sub-agent's id, the call that started it, where its store does not say."""
        return {}

    def shared_files(self, source: Source) -> dict[str, Path]:
        """By name, the files that records refer to in a folder that all conversations share."""
        return {}

    def up_to(self, source: Source, index: int) -> Iterator[bytes]:
        """The bytes of the transcript as it was when the record at `index` was its last."""
        last = 0
        for number, _, line in source.lines():
            if number - 1 > index:
                return
            yield b"\n" * (number - last - 1) + line
            last = number

    def encode(self, records: Iterable[Json]) -> Iterator[bytes]:
        return encode_lines(records)

    def lift(self, wire: Json, method: str | None = None) -> Value:
        if type(wire) is not list:
            raise InputError(f"a {self.name} transcript is a list of records")
        return Transcript(self.name, tuple([self._lifted(record) for record in wire]))

    def read(self, source: Source) -> Value:
        self._expect_own(source)
        return Transcript(self.name, FileRecords(source, self.read_records))

    def read_records(self, source: Source) -> Iterator[Record | Raw]:
        for wire in self.decode_records(source):
            yield wire if type(wire) is DamagedLine else self._lifted(wire)

    def decode_records(self, source: Source) -> Iterator[Json]:
        """Each record as parsed JSON, or as a `DamagedLine`."""
        return records_in(source, self.name)

    def _lifted(self, wire: Json) -> Record | Raw:
        return self.lift_record(wire) or Raw(self.name, wire)

    def _expect_own(self, source: Source) -> None:
        if next(source.lines(), None) is None:
            raise InputError(f"{source.name} is empty")
        if not any(map(self.recognises, islice(self.decode_records(source), _LINES_SAMPLED))):
            reason = "none of its first lines is such a record"
            raise InputError(f"{source.name} is not a {self.name} transcript: {reason}")

    def replay(
        self, transcript: Transcript, lowering: Lowering, compactions: int | None = None
    ) -> Replay:
        records = transcript.records
        if isinstance(records, FileRecords):
            return self.replay_source(records.source, lowering, compactions)
        return self.replay_source(self.spool(transcript), lowering, compactions)

    def spool(self, transcript: Transcript) -> Source:
        """Typed records as a self-contained file of their own format."""
        return Source.spool(self.encode(map(self._wire_of, transcript.records)), "the transcript")

    def lower(self, value: Value, lowering: Lowering) -> Json:
        wires = self.records_for(value, lowering)
        return [wire.as_text() if type(wire) is DamagedLine else wire for wire in wires]

    def write(self, value: Value, lowering: Lowering) -> Iterator[bytes]:
        return self.encode(self.records_for(value, lowering))

    def records_for(self, value: Value, lowering: Lowering) -> Iterator[Json]:
        if isinstance(value, Transcript):
            return self._own_records(value, lowering)
        replay = as_replay(value, lowering)
        adapter = AgentAdapter(self.toolset, lowering)
        messages = adapter.whole(replay)
        opening = list(islice(messages, 1))
        destination = Destination.derived(
            replay.head, next(iter(opening), None), self.name, lowering.model
        )
        return self.compose(destination, adapter.with_note(chain(opening, messages)), lowering)

    def _own_records(self, transcript: Transcript, lowering: Lowering) -> Iterator[Json]:
        for record in transcript.records:
            if type(record) is DamagedLine:
                report_damage(record, lowering)
            if type(record) is not Record or not record.inherited:
                yield self._wire_of(record)

    def _wire_of(self, record: Record | Raw) -> Json:
        if isinstance(record, Record):
            return self.lower_record(record)
        return record if type(record) is DamagedLine else record.value
