"""Python types as JSON Schema, and JSON as values of those types.

msgspec knows the standard ones, dataclasses and its own structs. A pydantic model does it itself.
"""

from __future__ import annotations

from typing import Any, Final

import msgspec

from dragoman.errors import UsageError
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.mcp.schemas import subschemas

_DEFINED: Final = "#/$defs/"
_FIELD_TYPES: Final = ("string", "number", "integer", "boolean")


def schema_of(kind: Any) -> JsonDict:
    """Raises `UsageError` for a type that JSON cannot hold."""
    defined: JsonDict = {}

    def of_model(model: Any) -> JsonDict:
        if not hasattr(model, "model_json_schema"):
            raise UsageError(f"{model!r} has no JSON form")
        own: JsonDict = model.model_json_schema()
        defined.update(own.pop("$defs", {}))
        return own

    try:
        (root,), components = msgspec.json.schema_components([kind], schema_hook=of_model)
    except TypeError as error:
        raise UsageError(f"{kind!r} has no JSON form: {error}") from None
    defined |= components
    if name := root.get("$ref", "").removeprefix(_DEFINED):
        root = dict(defined[name])
        if not any(
            each.get("$ref") == _DEFINED + name for each, _ in subschemas([*defined.values()])
        ):
            del defined[name]
    schema: JsonDict = to_json(root | ({"$defs": defined} if defined else {}))
    for each, _ in list(subschemas(schema)):
        if each.get("enum") and all(type(choice) is str for choice in each["enum"]):
            each.setdefault("type", "string")
    return schema


def form_of(kind: Any) -> JsonDict:
    """The schema of a form, whose fields are flat and never null."""
    schema = schema_of(kind)
    defined: dict[str, JsonDict] = schema.pop("$defs", {})

    def flat(field: JsonDict) -> JsonDict:
        choices = [each for each in field.get("anyOf", ()) if each != {"type": "null"}]
        field = {key: each for key, each in field.items() if each is not None}
        if len(choices) == 1:
            del field["anyOf"]
            field = choices[0] | field
        field = defined.get(field.pop("$ref", "").removeprefix(_DEFINED), {}) | field
        if field.get("type") == "object":
            raise UsageError(f"a form cannot nest, as {kind!r} does")
        return field | ({"items": flat(field["items"])} if "items" in field else {})

    if "properties" not in schema:
        raise UsageError(f"a form has named fields, and {kind!r} has none")
    fields = {name: flat(field) for name, field in schema["properties"].items()}
    for name, field in fields.items():
        is_choices = "enum" in field.get("items", ()) and field["items"].get("type") == "string"
        if not is_choices and field.get("type") not in _FIELD_TYPES:
            raise UsageError(f"the form's {name} is no text, number, boolean or choice among texts")
    return {"type": "object", "properties": fields, "required": schema.get("required", [])}


def from_json(value: Json, kind: Any) -> Any:
    """Raises `ValueError`. Text that spells a number counts as one: a prompt gets nothing else."""
    return msgspec.convert(value, kind, strict=False, dec_hook=_validated)


def check(value: Json, kind: Any) -> None:
    """Raises `ValueError` for a value that `schema_of(kind)` would not describe."""
    msgspec.convert(value, kind, str_keys=True, dec_hook=_validated)


def to_json(value: object) -> Json:
    return json.plain(value, _dumped)


def _validated(model: Any, value: Json) -> Any:
    return model.model_validate(value)


def _dumped(value: Any) -> Json:
    if not hasattr(value, "model_dump"):
        raise TypeError(f"a {type(value).__name__} has no JSON form")
    return value.model_dump(mode="json", by_alias=True)
