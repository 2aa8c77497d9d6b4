"""A Python type as the form that a client shows its user."""

from __future__ import annotations

from typing import Any

from dragoman.errors import UsageError
from dragoman.ir.json import JsonDict
from dragoman.mcp.server.json_types import DEFINITIONS, json_type

_FIELD_TYPES = ("string", "number", "integer", "boolean")


class Form:
    """A class's fields or, for any other type, one field named `value`.

    Raises `UsageError` unless the fields are flat, as the protocol demands.
    """

    def __init__(self, annotation: Any) -> None:
        self._type = json_type(annotation)
        schema = self._type.schema()
        self._is_one_value = schema.get("type") != "object"
        definitions = schema.pop("$defs", {})
        if self._is_one_value:
            schema = {"properties": {"value": schema}, "required": ["value"]}
        if not schema.get("properties"):
            raise UsageError(f"a form has named fields, and {annotation!r} has none")
        fields = {name: _flat(field, definitions) for name, field in schema["properties"].items()}
        for name, field in fields.items():
            _check_field(name, field)
        required = schema.get("required", [])
        self.schema: JsonDict = {"type": "object", "properties": fields, "required": required}

    def read(self, content: JsonDict) -> Any:
        """Raises `ValueError` if the user's answer does not fit."""
        if not self._is_one_value:
            names = self.schema["properties"]
            return self._type.read({name: content[name] for name in names if name in content})
        if "value" not in content:
            raise ValueError("it has no `value`")
        return self._type.read(content["value"])


def _flat(field: JsonDict, definitions: JsonDict) -> JsonDict:
    """A field's schema without references and without null, which a form does not allow."""
    choices = [each for each in field.get("anyOf", ()) if each != {"type": "null"}]
    field = {key: each for key, each in field.items() if each is not None}
    if len(choices) == 1:
        del field["anyOf"]
        field = choices[0] | field
    referred: JsonDict = definitions.get(field.pop("$ref", "").removeprefix(DEFINITIONS), {})
    field = referred | field
    if isinstance(field.get("const"), str):
        field["enum"] = [field.pop("const")]
    if isinstance(field.get("items"), dict) and "$ref" in field["items"]:
        name = field["items"]["$ref"].removeprefix(DEFINITIONS)
        field["items"] = definitions[name]
    return field


def _check_field(name: str, field: JsonDict) -> None:
    items = field.get("items") or {}
    is_several_choices = "enum" in items and items.get("type") == "string"
    is_choice_of_non_text = "enum" in field and field.get("type") != "string"
    if is_choice_of_non_text or not (is_several_choices or field.get("type") in _FIELD_TYPES):
        raise UsageError(f"the form's {name} is no text, number, boolean or choice among texts")
