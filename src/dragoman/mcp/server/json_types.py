"""Python types as JSON Schema, with JSON read into them and their values written as JSON."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cache
from itertools import count
from typing import Any

import msgspec
from pydantic import (
    ConfigDict,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
)
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import SchemaError, to_jsonable_python

from dragoman.errors import UsageError
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.mcp.schemas import subschemas
from dragoman.mcp.server.annotations import needs_msgspec

DEFINITIONS = "#/$defs/"

_STRICT_ABOUT_FIELDS = ConfigDict(extra="forbid", revalidate_instances="always")
"""For dataclasses and typed dicts. A model has settings of its own."""
_ERRORS_NAMED = 5


class JsonType(ABC):
    """A Python type, as one library checks it. Use `json_type` to get one."""

    @abstractmethod
    def schema(self, mode: JsonSchemaMode = "validation") -> JsonDict:
        """What `read` takes or, in the mode `serialization`, what `write` gives."""

    @abstractmethod
    def read(self, value: Json) -> Any:
        """Raises `ValueError`. Text that spells a number counts as one, as a prompt needs."""

    @abstractmethod
    def write(self, value: Any) -> Json:
        """Raises `ValueError` for a value that is not of this type."""


def json_type(annotation: Any) -> JsonType:
    """Raises `UsageError` for a type that JSON cannot hold."""
    return MsgspecType(annotation) if needs_msgspec(annotation) else PydanticType(annotation)


class _SchemaWithoutFieldTitles(GenerateJsonSchema):
    """A title that only repeats a field's name costs a model tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class PydanticType(JsonType):
    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation
        try:
            # pydantic takes no settings for a model or a dataclass, but does for a list of them.
            self._in_list = TypeAdapter(list[annotation], config=_STRICT_ABOUT_FIELDS)
        except (PydanticUserError, SchemaError, NameError, TypeError) as error:
            raise self._unusable(error) from None

    def schema(self, mode: JsonSchemaMode = "validation") -> JsonDict:
        try:
            in_list = self._in_list.json_schema(
                mode=mode, schema_generator=_SchemaWithoutFieldTitles
            )
        except (PydanticUserError, NameError) as error:
            raise self._unusable(error) from None
        return _standalone(in_list["items"], in_list.get("$defs", {}))

    def read(self, value: Json) -> Any:
        try:
            return self._in_list.validate_json(json.encode([value]))[0]
        except ValidationError as error:
            raise ValueError(_described(error)) from None

    def write(self, value: Any) -> Json:
        checked = self._in_list.validate_python([value], by_name=True)
        return json.decode(self._in_list.dump_json(checked, by_alias=True, warnings="error"))[0]

    def _unusable(self, error: Exception) -> UsageError:
        reason = str(error).partition("\n\n")[0].partition(". Set `")[0]
        return UsageError(f"{self._annotation!r} cannot be checked as JSON: {reason}")


def _described(error: ValidationError) -> str:
    """Where and why, without the value, which the caller has."""
    reasons = []
    for each in error.errors()[:_ERRORS_NAMED]:
        steps = [f"[{step}]" if type(step) is int else f".{step}" for step in each["loc"][1:]]
        reasons.append(f"${''.join(steps)}: {each['msg']}")
    return "; ".join(reasons)


class MsgspecType(JsonType):
    """Within it, each class that msgspec does not know is left to pydantic."""

    def __init__(self, annotation: Any) -> None:
        self._annotation = annotation

    def schema(self, mode: JsonSchemaMode = "validation") -> JsonDict:
        definitions: JsonDict = {}

        def of_other_class(kind: type) -> JsonDict:
            return move_definitions(_pydantic_class(kind).schema(mode), definitions)

        try:
            (root,), own = msgspec.json.schema_components(
                [self._annotation], schema_hook=of_other_class
            )
        except TypeError as error:
            raise UsageError(f"{self._annotation!r} cannot be checked as JSON: {error}") from None
        schema = _standalone(to_json(root), to_json(own) | definitions)
        for each, _ in list(subschemas(schema)):
            if each.get("enum") and all(type(choice) is str for choice in each["enum"]):
                each.setdefault("type", "string")
        return schema

    def read(self, value: Json) -> Any:
        return msgspec.convert(value, self._annotation, strict=False, dec_hook=_read_other_class)

    def write(self, value: Any) -> Json:
        data = to_json(value)
        msgspec.convert(data, self._annotation, str_keys=True, dec_hook=_unchecked)
        return data


@cache
def _pydantic_class(kind: type) -> PydanticType:
    return PydanticType(kind)


def _read_other_class(kind: type, value: Json) -> Any:
    return _pydantic_class(kind).read(value)


def _unchecked(kind: type, value: Json) -> Any:
    """What a model writes need not be what it reads, so an empty one stands in for it."""
    return kind.__new__(kind)  # type: ignore[call-overload]


def to_json(value: object) -> Json:
    """Any value of any supported type, as parsed JSON."""
    return json.plain(value, _other_class_to_json)


def _other_class_to_json(value: Any) -> Json:
    try:
        return to_jsonable_python(value, by_alias=True)
    except ValueError:
        raise TypeError(f"a {type(value).__name__} has no JSON form") from None


def _standalone(root: JsonDict, definitions: JsonDict) -> JsonDict:
    """One schema, with its own fields at the top, where MCP clients look for them."""
    if name := root.get("$ref", "").removeprefix(DEFINITIONS):
        root = definitions[name] | {key: each for key, each in root.items() if key != "$ref"}
        references = [each.get("$ref") for each, _ in subschemas([*definitions.values()])]
        if DEFINITIONS + name not in references:
            del definitions[name]
    copy: JsonDict = json.decode(
        json.encode(root | ({"$defs": definitions} if definitions else {}))
    )
    return copy


def move_definitions(schema: JsonDict, definitions: JsonDict) -> JsonDict:
    """Move a schema's `$defs` among others, under names that clash with none of them."""
    own = schema.pop("$defs", {})
    names = {name: _unused(name, definitions) for name in own}
    for each, _ in list(subschemas([schema, *own.values()])):
        if (name := str(each.get("$ref")).removeprefix(DEFINITIONS)) in names:
            each["$ref"] = DEFINITIONS + names[name]
    definitions |= {names[name]: definition for name, definition in own.items()}
    return schema


def _unused(name: str, definitions: JsonDict) -> str:
    """msgspec adds its own classes' names later, so these take a form that no class has."""
    candidates = (f"{name}-{number}" for number in count(1))
    return next(each for each in candidates if each not in definitions)
