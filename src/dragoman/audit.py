"""Counting, over many files, what is modelled, what is only kept, and what is damaged."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Final, Literal, TypeAlias

from dragoman.errors import InputError
from dragoman.ir.content import Content, ToolResultContent, UnknownContent
from dragoman.ir.conversation import Conversation, Message, UnknownMessage
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import DamagedLine, Record, Transcript
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source

Status: TypeAlias = Literal["modelled", "unmodelled", "damaged"]
STATUSES: Final[tuple[Status, ...]] = ("modelled", "unmodelled", "damaged")

_LEVELS: Final = ("record", "message", "block")
_LONGEST_TYPE: Final = 60


class Audit:
    """Counts by format, by level (record, message or block) and by type."""

    def __init__(self) -> None:
        self.files: Counter[str] = Counter()
        self._counts: dict[tuple[str, str, str], Counter[Status]] = defaultdict(Counter)
        self._format = ""

    def add(self, codec: Codec, source: Source) -> None:
        """Count one file. Raises `InputError` if it holds no transcript and no history."""
        value, self._format = codec.read(source), codec.name
        if isinstance(value, Transcript):
            self._format = value.format
            for record in value.records:
                self._record(record)
        elif isinstance(value, Conversation):
            self._messages(value.messages)
        else:
            raise InputError(f"{source.name} holds no conversation")
        self.files[self._format] += 1

    def rows(self) -> list[JsonDict]:
        ordered = sorted(self._counts, key=lambda key: (key[0], _LEVELS.index(key[1]), key[2]))
        return [
            dict(zip(("format", "level", "type"), key, strict=True))
            | {status: self._counts[key][status] for status in STATUSES}
            for key in ordered
        ]

    def _count(self, level: str, kind: object, status: Status) -> None:
        name = str(kind)[:_LONGEST_TYPE] if isinstance(kind, str) and kind else "(untyped)"
        self._counts[self._format, level, name][status] += 1

    def _record(self, record: Record | Raw) -> None:
        if isinstance(record, Raw):
            kind = "(not JSON)" if type(record) is DamagedLine else _type_of(record.value)
            is_object = type(record.value) is dict
            self._count("record", kind, "unmodelled" if is_object else "damaged")
        elif not record.inherited:
            messages = record.messages or ()
            known = any(type(message) is not UnknownMessage for message in messages)
            subtype = None if messages else _subtype_of(record)
            kind = f"{record.kind}/{subtype}" if record.kind and subtype else record.kind or ""
            self._count("record", kind, "modelled" if known else "unmodelled")
            self._messages(messages)

    def _messages(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if type(message) is UnknownMessage:
                self._count("message", _type_of(message.raw.value), "unmodelled")
            else:
                self._count("message", message.role, "modelled")
                self._blocks(message.content)

    def _blocks(self, blocks: Iterable[Content]) -> None:
        for block in blocks:
            if isinstance(block, Raw):
                self._count("block", _type_of(block.value), "damaged")
            elif isinstance(block, UnknownContent):
                self._count("block", block.unknown_tag, "unmodelled")
            else:
                self._count("block", block.tag, "modelled")
            if type(block) is ToolResultContent:
                self._blocks(block.result.content)


def _type_of(wire: Json) -> object:
    return wire.get("type") or wire.get("role") if type(wire) is dict else None


def _subtype_of(record: Value) -> str | None:
    """Formats tell their many kinds of event apart by a `subtype`, or by the type of a payload."""
    fields = record.extensions.fields
    inner = (member.get("type") for member in fields.values() if type(member) is dict)
    return next((name for name in (fields.get("subtype"), *inner) if type(name) is str), None)
