"""An export is one JSON document. Its records are its head, and then each of its `messages`.

The head is the document with an empty list of messages.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Final

from msgspec import Raw as Unparsed
from msgspec import Struct

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import DamagedLine
from dragoman.wire.source import Source

NAME: Final = "opencode"
MESSAGES: Final = "/messages"

_MESSAGES_PER_CHUNK: Final = 16


class _Outline(Struct):
    info: JsonDict
    messages: list[Unparsed]


def members_of(value: Json) -> JsonDict:
    """An object itself, and an empty one for any other value."""
    return value if type(value) is dict else {}


def is_export(wire: Json) -> bool:
    return (
        type(wire) is dict and type(wire.get("info")) is dict and type(wire.get("messages")) is list
    )


def export_in(source: Source) -> JsonDict:
    document: JsonDict = source.document()
    if not is_export(document):
        raise InputError(f"{source.name} is not an {NAME} export: it lacks `info` or `messages`")
    return document


def expect_export(source: Source) -> None:
    """Refuse anything else, without building the messages of a sound export."""
    try:
        json.TypedDecoder[_Outline](_Outline).decode_usual(source.read())
    except (ValueError, RecursionError):
        export_in(source)


def split(document: JsonDict) -> list[Json]:
    messages = document.get("messages")
    return [document | {"messages": []}, *messages] if type(messages) is list else [document]


def join(records: Iterable[Json]) -> JsonDict:
    head, remaining = _head_and_rest(records)
    messages = list(remaining)
    return head | {"messages": messages} if messages else head


def encode(records: Iterable[Json]) -> Iterator[bytes]:
    """The document in chunks, with one message a line."""
    head, messages = _head_and_rest(records)
    opening = json.encode({key: head[key] for key in head if key != "messages"} | {"messages": []})
    before, closing = opening.removesuffix(b"]}") + b"\n", json.encode(head)
    while batch := list(islice(messages, _MESSAGES_PER_CHUNK)):
        yield before + b",\n".join(map(json.encode, batch))
        before, closing = b",\n", b"\n]}"
    yield closing + b"\n"


def _head_and_rest(records: Iterable[Json]) -> tuple[JsonDict, Iterator[Json]]:
    # A damaged line can come only from an `ir` file. A document can hold it only as a string.
    wires = (wire.as_text() if type(wire) is DamagedLine else wire for wire in records)
    head: Json = next(wires, {"info": {}, "messages": []})
    return (head, wires) if type(head) is dict else ({"info": {}}, chain([head], wires))
