"""Declare a wire object once, as a table, and derive both its lift and its lower.

One rule makes every table lossless: a member leaves the wire only if it has the expected type.
Unknown keys, nulls and wrong types stay in `Extensions`, and a bad required member makes `lift`
give None, for the caller to keep the object whole.

A table is compiled to two plain functions on first use, since walking it is slower.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from msgspec import NODEFAULT, UNSET

from dragoman.ir.extensions import NO_EXTENSIONS, Extensions, Frozen, Value
from dragoman.ir.json import Json, JsonDict

V = TypeVar("V", bound=Value)

NUMBER = (int, float)
ANY = object
"""The kind of a member that may be any JSON value, null included."""


class Spelling(Protocol):
    """How one value is written. `lift` gives None for JSON that is not of this spelling."""

    @property
    def lift(self) -> Callable[[Json], Any]: ...
    @property
    def lower(self) -> Callable[[Any], Json]: ...


class Field(Frozen, frozen=True):
    """A member that goes to the attribute `name`. `kind` is its JSON type or its spelling."""

    name: str
    kind: type | tuple[type, ...] | Spelling
    required: bool = False


def required(name: str, kind: type | tuple[type, ...] | Spelling) -> Field:
    return Field(name, kind, required=True)


Table: TypeAlias = Mapping[str, "Field | Table | str"]
"""Wire keys to fields, to nested tables that fill the same value, or to constant strings."""


class Shape(Generic[V]):
    """A wire object that lifts to `kind`.

    `fixed` attributes are set on lifting and demanded on lowering, and so is the layout `hint`.
    `lower` gives None for a value that this shape does not spell. With `marked`, every lifted
    value names its origin, even if it has no extensions.
    """

    def __init__(
        self,
        kind: type[V],
        origin: str,
        table: Table,
        *,
        fixed: Mapping[str, object] | None = None,
        hint: str | None = None,
        marked: bool = False,
    ) -> None:
        self.kind, self.origin, self.table = kind, origin, table
        self.fixed, self.hint, self.marked = fixed or {}, hint, marked
        self.tag = table.get("type")

    @cached_property
    def lift(self) -> Callable[..., V | None]:
        """Takes the wire object and, for a message, optionally its place."""
        return _Compiler(self).lift()

    @cached_property
    def lower(self) -> Callable[[V], Json]:
        return _Compiler(self).lower()


def with_extensions(wire: JsonDict, fields: JsonDict) -> JsonDict:
    """`wire` with the unmodelled `fields` put back. A modelled member wins over one of them."""
    merged = {**wire, **fields}
    if len(merged) < len(wire) + len(fields):
        for key in wire.keys() & fields.keys():
            nested = type(wire[key]) is dict and type(fields[key]) is dict
            merged[key] = with_extensions(wire[key], fields[key]) if nested else wire[key]
    return merged


class _Compiler:
    """Writes the source of one function. Only a table's own keys and names go into it."""

    def __init__(self, shape: Shape[Any]) -> None:
        self.shape = shape
        names, defaults = shape.kind.__struct_fields__, shape.kind.__struct_defaults__
        self.defaults = dict(zip(reversed(names), reversed(defaults), strict=False))
        self.lines: list[str] = []
        self.arguments: list[str] = []
        self.scope: dict[str, Any] = {
            "Extensions": Extensions,
            "UNSET": UNSET,
            "with_extensions": with_extensions,
        }

    def bind(self, value: object) -> str:
        name = f"_{len(self.scope)}"
        self.scope[name] = value
        return name

    def absent(self, name: str) -> tuple[str, bool]:
        """An attribute's value when its member is absent, and whether that is a real value too."""
        default = self.defaults.get(name, NODEFAULT)
        if default is None or default is NODEFAULT:
            return "None", False
        return self.bind(default), default is not UNSET

    def function(self, parameter: str) -> Callable[..., Any]:
        body = "".join(f"    {line}\n" for line in self.lines)
        source = f"def convert({parameter}):\n{body}"
        exec(compile(source, f"<shape of {self.shape.kind.__name__}>", "exec"), self.scope)
        function: Callable[..., Any] = self.scope["convert"]
        return function

    def lift(self) -> Callable[..., Any]:
        shape = self.shape
        layout = () if shape.hint is None else (shape.hint,)
        plain = Extensions(shape.origin, {}, layout) if layout or shape.marked else NO_EXTENSIONS
        self.lines += ["if type(wire) is not dict: return None", "rest = wire.copy()"]
        self.lines.append(f"layout = usual = {self.bind(layout)}")
        self.take(shape.table, "rest")
        self.arguments += [f"{name}={self.bind(value)}" for name, value in shape.fixed.items()]
        placed = "place" in self.defaults
        self.arguments += ["place=place"] if placed else []
        self.arguments.append(
            f"extensions=Extensions({shape.origin!r}, rest, layout)"
            f" if rest or layout is not usual else {self.bind(plain)}"
        )
        self.lines.append(f"return {self.bind(shape.kind)}({', '.join(self.arguments)})")
        return self.function(f"wire, place={self.absent('place')[0]}" if placed else "wire")

    def take(self, table: Table, rest: str) -> None:
        for key, entry in table.items():
            if isinstance(entry, str):
                self.lines.append(f"if {rest}.pop({key!r}, None) != {entry!r}: return None")
            elif isinstance(entry, Field):
                self.take_field(key, entry, rest)
            else:
                inner = f"inner{len(self.lines)}"
                self.lines += [
                    f"{inner} = {rest}.get({key!r})",
                    f"{inner} = {inner}.copy() if type({inner}) is dict else {{}}",
                    f"{inner}_size = len({inner})",
                ]
                self.take(entry, inner)
                self.lines += [
                    f"if {inner}: {rest}[{key!r}] = {inner}",
                    f"elif {inner}_size: del {rest}[{key!r}]",
                ]

    def take_field(self, key: str, field: Field, rest: str) -> None:
        value, kind = f"v_{field.name}", field.kind
        self.arguments.append(f"{field.name}={value}")
        read = f"({value} := {rest}.get({key!r}, UNSET))"
        if kind is ANY:
            fits = f"{read} is not UNSET"
        elif isinstance(kind, type | tuple):
            fits = f"type{read} {'is' if isinstance(kind, type) else 'in'} {self.bind(kind)}"
        else:
            lifted = f"({value} := {self.bind(kind)}.lift({value}))"
            fits = f"{read} is not UNSET and {lifted} is not None"
        absent, is_real = self.absent(field.name)
        otherwise = f"{value} = {absent}" + (f"; layout += ('no {key}',)" if is_real else "")
        self.lines.append(f"if {fits}: del {rest}[{key!r}]")
        self.lines.append(f"else: {'return None' if field.required else otherwise}")

    def lower(self) -> Callable[[Any], Json]:
        shape = self.shape
        self.lines.append("extensions = value.extensions")
        if shape.hint is not None:
            self.lines.append(f"if not {self.laid_out(shape.hint)}: return None")
        for name, fixed in shape.fixed.items():
            self.lines.append(f"if value.{name} != {self.bind(fixed)}: return None")
        self.give(shape.table, "wire")
        self.lines += [
            f"if extensions.fields and extensions.origin == {shape.origin!r}:",
            "    return with_extensions(wire, extensions.fields)",
            "return wire",
        ]
        return self.function("value")

    def laid_out(self, hint: str) -> str:
        return f"({hint!r} in extensions.layout and extensions.origin == {self.shape.origin!r})"

    def give(self, table: Table, wire: str) -> None:
        self.lines.append(f"{wire} = {{}}")
        for key, entry in table.items():
            if isinstance(entry, str):
                self.lines.append(f"{wire}[{key!r}] = {entry!r}")
            elif isinstance(entry, Field):
                self.give_field(key, entry, wire)
            else:
                inner = f"inner{len(self.lines)}"
                self.give(entry, inner)
                self.lines.append(f"if {inner}: {wire}[{key!r}] = {inner}")

    def give_field(self, key: str, field: Field, wire: str) -> None:
        absent, is_real = self.absent(field.name)
        self.lines.append(f"member = value.{field.name}")
        plain = isinstance(field.kind, type | tuple)
        write = f"{wire}[{key!r}] = " + (
            "member" if plain else f"{self.bind(field.kind)}.lower(member)"
        )
        if is_real:
            self.lines.append(f"if member != {absent} or not {self.laid_out(f'no {key}')}: {write}")
        else:
            self.lines.append(f"if member is not {absent}: {write}")
            self.lines += ["else: return None"] if field.required else []
