"""What OpenAI's two APIs have in common."""

from __future__ import annotations

from typing import Final

from dragoman.ir import settings as s
from dragoman.ir.json import Json
from dragoman.ir.settings import OutputFormat, ToolChoice
from dragoman.lowering.api_rules import StrictSchemas
from dragoman.wire.shape import Field, Shape, Spelling, Table, required
from dragoman.wire.spellings import Either, Via, words

VENDOR_FORMATS: Final = frozenset({"openai-chat", "openai-responses", "codex"})
_FORMATS: Final = "date-time time date duration email hostname ipv4 ipv6 uuid"
STRICT: Final = StrictSchemas(
    all_required=True,
    refused=frozenset({"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas"}),
    formats=frozenset(_FORMATS.split()),
)
FORMAT: Final[Table] = {
    "name": Field("name", str),
    "description": Field("description", str),
    "schema": required("schema", dict),
    "strict": Field("strict", bool),
}
MODES: Final = words({mode: mode for mode in (s.AUTO, s.NONE, s.REQUIRED)})


def output_formats(origin: str, with_schema: Table) -> Either:
    def shape(table: Table, **fixed: object) -> Shape[OutputFormat]:
        return Shape(OutputFormat, origin, table, fixed=fixed, marked=True)

    return Either(
        shape({"type": "text"}, is_json=False),
        shape({"type": "json_schema", **with_schema}),
        shape({"type": "json_object"}),
    )


def function_names(shape: Spelling) -> Via:
    """A list of tools, each of which `shape` lifts to the choice of it alone."""

    def lift(wire: Json) -> tuple[str, ...] | None:
        choices = list(map(shape.lift, wire)) if type(wire) is list else []
        if type(wire) is not list or any(
            choice is None or choice.extensions.fields for choice in choices
        ):
            return None
        return tuple([choice.names[0] for choice in choices])

    return Via(lift, lambda names: [shape.lower(ToolChoice(s.REQUIRED, (name,))) for name in names])


def tool_choices(
    origin: str, function: Table, custom: Table, allowed: Table, *more: Spelling
) -> Either:
    """A bare mode, one forced tool, or the tools that are `allowed`, which stand at `tools`."""
    forced = {"mode": s.REQUIRED}
    one = Shape(ToolChoice, origin, function, fixed=forced)
    return Either(
        Via(
            lambda wire: (mode := MODES.lift(wire)) and ToolChoice(mode),
            lambda choice: choice.mode if choice.names is choice.hosted is None else None,
        ),
        Shape(ToolChoice, origin, allowed, hint="allowed"),
        Shape(ToolChoice, origin, custom, fixed=forced, hint="custom"),
        Via(
            lambda wire: one.lift(wire),
            lambda c: None if c.needs() & s.TOOL_SUBSET else one.lower(c),
        ),
        Shape(ToolChoice, origin, allowed),
        *more,
    )
