"""The members of an export that its conversation is made from, decoded in one pass."""

from __future__ import annotations

from functools import cache
from typing import Any, Final, get_args

from msgspec import UNSET, Struct, field
from msgspec.structs import fields

from dragoman.agents.opencode.document import MESSAGES, export_in
from dragoman.agents.opencode.vocabulary import SKIP_MALFORMED_VALUE
from dragoman.ir import json
from dragoman.ir.json import Json
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import REPLACE_HALF_SURROGATE
from dragoman.wire.source import Source


class _Partial(Struct, frozen=True, gc=False):
    """Members that are not named here are skipped unparsed."""


class Time(_Partial, frozen=True):
    created: int | float = 0
    compacted: Any = None


class Outcome(_Partial, frozen=True):
    exit: Any = None
    interrupted: Any = None
    output: Any = None


class Attachment(_Partial, frozen=True):
    mime: str = ""
    url: str = ""
    filename: str | None = None


class State(_Partial, frozen=True):
    status: str = ""
    input: Any = UNSET
    output: str = ""
    error: str = ""
    metadata: Outcome = Outcome()
    time: Time = Time()
    attachments: tuple[Attachment, ...] = ()


class Part(Attachment, frozen=True):
    type: str = ""
    id: str = ""
    text: str = ""
    synthetic: Any = False
    ignored: Any = False
    metadata: Any = None
    tool: str = ""
    call_id: str | None = field(default=None, name="callID")
    state: State = State()
    tail_start_id: str | None = None


class Cache(_Partial, frozen=True):
    read: int | None = None
    write: int | None = None


class Tokens(_Partial, frozen=True):
    input: int | None = None
    output: int | None = None
    reasoning: int | None = None
    cache: Cache = Cache()


class Failure(_Partial, frozen=True):
    name: str | None = None


class Info(_Partial, frozen=True):
    id: str = ""
    role: str = ""
    agent: str | None = None
    time: Time = Time()
    parent_id: str | None = field(default=None, name="parentID")
    model_id: str | None = field(default=None, name="modelID")
    finish: str | None = None
    error: Failure = Failure()
    tokens: Tokens = Tokens()
    summary: bool | _Partial | None = None
    """True on a compaction's answer. On a user's message it lists changed files."""


class Entry(_Partial, frozen=True):
    info: Info = Info()
    parts: tuple[Part, ...] = ()


class Revert(_Partial, frozen=True):
    message_id: str | None = field(default=None, name="messageID")
    part_id: str | None = field(default=None, name="partID")


class Head(_Partial, frozen=True):
    id: str | None = None
    title: str | None = None
    directory: str | None = None
    time: Time = Time()
    revert: Revert = Revert()


class Session(_Partial, frozen=True):
    info: Head
    messages: tuple[Entry, ...]


_SESSION: Final = json.TypedDecoder[Session](Session)


def decode_session(source: Source, lowering: Lowering) -> Session:
    """The session, with well-formed text. A value of the wrong type costs only itself."""
    try:
        return _SESSION.decode_usual(source.read())
    except (ValueError, RecursionError):
        document = export_in(source)
    entries = [
        _repaired(wire, Entry, f"{MESSAGES}/{index}", lowering)
        for index, wire in enumerate(document["messages"])
    ]
    return Session(_repaired(document["info"], Head, "/info", lowering), tuple(entries))


def _repaired(wire: Json, kind: type[_Partial], path: str, lowering: Lowering) -> Any:
    if json.holds_half_surrogate(wire):
        lowering.step(REPLACE_HALF_SURROGATE, path)
        wire = json.replace_half_surrogates(wire)
    return _salvaged(wire, kind, path, lowering) or kind()


def _salvaged(wire: Json, kind: Any, path: str, lowering: Lowering) -> Any:
    """As much of `wire` as fits `kind`, or None. Arrays keep their positions."""
    try:
        return json.from_builtins(wire, kind)
    except json.JsonError:
        pass
    if type(wire) is dict and isinstance(kind, type) and issubclass(kind, _Partial):
        members = {
            name: _salvaged(wire[key], member, json.pointer(path, key), lowering)
            for name, key, member in _members(kind)
            if wire.get(key) is not None
        }
        return kind(**{name: value for name, value in members.items() if value is not None})
    if type(wire) is list and ... in get_args(kind):
        item = get_args(kind)[0]
        items = (_salvaged(each, item, f"{path}/{n}", lowering) for n, each in enumerate(wire))
        return tuple([each or item() for each in items])
    lowering.step(SKIP_MALFORMED_VALUE, path, json.type_name(wire))
    return None


@cache
def _members(kind: type[_Partial]) -> list[tuple[str, str, Any]]:
    return [(member.name, member.encode_name, member.type) for member in fields(kind)]
