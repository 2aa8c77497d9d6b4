"""Gemini's older schemas, in a dialect of OpenAPI. They lift to JSON Schema.

The layout lists each respelling, so that the same API gets back what it was given.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Final

from msgspec.structs import replace

from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place
from dragoman.lowering.schemas import map_schemas
from dragoman.providers.gemini.parts import snake_case
from dragoman.wire.aliases import Aliased

_OPENAPI: Final = "openapi"
_TYPES: Final = ("STRING", "NUMBER", "INTEGER", "BOOLEAN", "ARRAY", "OBJECT", "NULL")
"""In the order of their numbers, from 1."""
_COUNTS: Final = tuple(
    f"{end}{what}" for end in ("min", "max") for what in ("Items", "Length", "Properties")
)
_SNAKE_KEYS: Final = {snake_case(key): key for key in (*_COUNTS, "anyOf", "additionalProperties")}


def _as_json_schema(given: JsonDict, done: list[str]) -> JsonDict:
    node = dict(given)
    for snake, key in _SNAKE_KEYS.items():
        if snake in node and key not in node:
            node[key] = node.pop(snake)
            done.append(snake)
    for key in _COUNTS:
        count = node.get(key)
        if (
            type(count) is str
            and count.isdecimal()
            and len(count) < 20
            and str(int(count)) == count
        ):
            node[key] = int(count)
            done.append(key)
    if type(number := node.get("type")) is int and 0 < number <= len(_TYPES):
        node["type"] = _TYPES[number - 1]
        done.append("number")
    if node.get("type") in _TYPES:
        node["type"] = node["type"].lower()
        done.append("upper")
    if node.get("nullable") is True and type(node.get("type")) is str:
        node["type"] = [node["type"], "null"]
        del node["nullable"]
        done.append("nullable")
    return node


def _as_openapi(given: JsonDict, done: list[str]) -> JsonDict:
    node = dict(given)
    for change in reversed(done):
        kind = node.get("type")
        if change == "nullable" and type(kind) is list and kind[1:] == ["null"]:
            node |= {"type": kind[0], "nullable": True}
        elif change == "upper" and type(kind) is str:
            node["type"] = kind.upper()
        elif change == "number" and kind in _TYPES:
            node["type"] = _TYPES.index(kind) + 1
        elif change in _COUNTS and change in node:
            node[change] = str(node[change])
        elif _SNAKE_KEYS.get(change) in node:
            node[change] = node.pop(_SNAKE_KEYS[change])
    return node


class EitherSchema:
    """A value whose `attribute` is a JSON Schema in the shape `usual`, or OpenAPI in `older`."""

    def __init__(self, attribute: str, usual: Aliased[Any], older: Aliased[Any]) -> None:
        self._attribute, self._usual, self._older = attribute, usual, older
        self._origin = usual.usual.origin

    def lift(self, wire: Json, place: Place | None = None) -> Any:
        value = self._usual.lift(wire) if place is None else self._usual.lift(wire, place)
        if value is not None and getattr(value, self._attribute) is not None:
            return value
        older = self._older.lift(wire) if place is None else self._older.lift(wire, place)
        if older is None:
            return value
        layout = [*older.extensions.layout, _OPENAPI]

        def convert(node: JsonDict, path: str) -> JsonDict:
            done: list[str] = []
            converted = _as_json_schema(node, done)
            layout.extend(f"{change}@{path}" for change in done)
            return converted

        schema = map_schemas(getattr(older, self._attribute), convert)
        extensions = Extensions(self._origin, older.extensions.fields, tuple(layout))
        return replace(older, extensions=extensions, **{self._attribute: schema})

    def lower(self, value: Any) -> Json:
        schema = getattr(value, self._attribute)
        if schema is None or not value.extensions.laid_out(self._origin, _OPENAPI):
            return self._usual.lower(value)
        done: defaultdict[str, list[str]] = defaultdict(list)
        for hint in value.extensions.layout:
            change, found, path = hint.partition("@")
            if found:
                done[path].append(change)
        schema = map_schemas(schema, lambda node, path: _as_openapi(node, done[path]))
        return self._older.lower(replace(value, **{self._attribute: schema}))
