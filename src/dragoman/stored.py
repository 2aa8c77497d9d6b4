"""The `ir` format: a header line with a version, then one record or message a line."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from functools import cache, partial
from importlib import import_module
from itertools import islice
from typing import Any, Final

from msgspec.structs import replace

import dragoman.ir
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.conversation import CanonicalMessage, Conversation, Message
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.json import Json
from dragoman.ir.place import NOWHERE, Place
from dragoman.ir.transcript import DamagedLine, Record, Transcript
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import Target
from dragoman.wire.codec import Codec
from dragoman.wire.records import damaged, report_damage
from dragoman.wire.source import Source

VERSION: Final = 1
_MAGIC: Final = "dragoman-ir"


class IrCodec(Codec):
    target = Target("ir", features=-1, origin="ir")
    suffix = ".jsonl"
    holds_datasets = True

    def keeps_records_of(self, format: str) -> bool:
        return True

    def recognises(self, first: Json) -> bool:
        return type(first) is dict and first.get("format") == _MAGIC

    def lift(self, wire: Json, method: str | None = None) -> Value:
        if type(wire) is not list:
            raise InputError("the ir format is a list of lines")
        value = self.read(Source.of(json.encode_lines(wire)))
        return replace(value, records=tuple(value.records)) if type(value) is Transcript else value

    def lower(self, value: Value, lowering: Lowering) -> Json:
        return [json.decode(line) for line in self.write(value, lowering)]

    def write(self, value: Value, lowering: Lowering) -> Iterator[bytes]:
        for line in _lines_of(value):
            if type(line) is DamagedLine:
                report_damage(line, lowering)
            yield json.encode(line) + b"\n"

    def read(self, source: Source) -> Value:
        header = self._header(source)
        kind, head = header.get("kind"), header.get("value")
        if kind == "transcript" and type(head) is dict and type(head.get("format")) is str:
            return Transcript(head["format"], _Records(source, head["format"]))
        kinds = _kinds()
        if type(kind) is not str or kind not in kinds:
            raise InputError(f"{source.name} holds a value of the unknown kind {kind!r}")
        value: Value = _typed(source, 1, partial(json.from_builtins, head, kinds[kind]))
        if type(value) is Conversation:
            return replace(value, messages=tuple(_messages(source)))
        return value

    def _header(self, source: Source) -> json.JsonDict:
        first = next(source.lines(), None)
        if first is None:
            raise InputError(f"{source.name} is empty")
        header: json.JsonDict = _typed(source, first[0], partial(json.decode, first[2]))
        if not self.recognises(header):
            raise InputError(f"{source.name} is not an ir file: its first line is no ir header")
        if header.get("version") != VERSION:
            version = header.get("version")
            raise InputError(
                f"{source.name} is ir version {version!r}; upgrade dragoman to read it"
            )
        return header


def _lines_of(value: Value) -> Iterator[object]:
    def header(kind: object, head: object) -> json.JsonDict:
        return {"format": _MAGIC, "version": VERSION, "kind": kind, "value": head}

    if isinstance(value, Transcript):
        yield header("transcript", {"format": value.format})
        yield from value.records
    elif isinstance(value, Conversation):
        yield header("conversation", replace(value, messages=()))
        yield from (replace(message, place=NOWHERE) for message in value.messages)
    elif isinstance(value, CanonicalMessage):
        yield header("message", replace(value, place=NOWHERE))
    elif (tag := value.__struct_config__.tag) is not None:
        yield header(tag, value)
    else:
        raise InputError(f"a {type(value).__name__} is stored only as part of another value")


class _Records:
    """Not `FileRecords`: a replay must take these through their own format first."""

    def __init__(self, source: Source, format: str) -> None:
        self._source, self._format = source, format

    def __iter__(self) -> Iterator[Record | Raw]:
        decode = json.TypedDecoder[Record | Raw](Record | Raw | DamagedLine).decode
        for number, _, line in islice(self._source.lines(), 1, None):
            try:
                yield decode(line)
            except json.JsonError as error:
                if _is_json(line):
                    raise InputError(f"line {number} of {self._source.name}: {error}") from None
                yield damaged(self._format, number, line)


def _is_json(line: bytes) -> bool:
    try:
        json.decode(line)
    except json.JsonError:
        return False
    return True


def _messages(source: Source) -> Iterator[Message]:
    decode = json.TypedDecoder[Message](Message).decode
    for number, _, line in islice(source.lines(), 1, None):
        yield replace(_typed(source, number, partial(decode, line)), place=Place("", number - 1))


def _typed(source: Source, number: int, decode: partial[Any]) -> Any:
    try:
        return decode()
    except json.JsonError as error:
        raise InputError(f"line {number} of {source.name}: {error}") from None


@cache
def _kinds() -> dict[object, Any]:
    """Each type that can stand at the top of a file, by its tag."""
    for module in pkgutil.iter_modules(dragoman.ir.__path__):
        import_module(f"dragoman.ir.{module.name}")
    kinds: dict[object, Any] = {"message": Message}
    pending: list[type[Value]] = [Value]
    for kind in pending:
        pending += [sub for sub in kind.__subclasses__() if sub is not CanonicalMessage]
        kinds.setdefault(kind.__struct_config__.tag, kind)
    return kinds


CODEC: Final = IrCodec()
