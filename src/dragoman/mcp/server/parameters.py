"""A function's parameters as one JSON object: its schema, and the check of a call's arguments."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic.fields import FieldInfo
from typing_extensions import TypedDict

from dragoman.ir.json import JsonDict
from dragoman.mcp.server.annotations import description_in, needs_msgspec
from dragoman.mcp.server.json_types import (
    JsonType,
    MsgspecType,
    PydanticType,
    json_type,
    move_definitions,
    to_json,
)


class Parameters:
    """`descriptions` are by name. One in a parameter's own annotation comes before them."""

    def __init__(
        self, parameters: list[inspect.Parameter], descriptions: Mapping[str, str]
    ) -> None:
        named = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
        rest = [each.annotation for each in parameters if each.kind is each.VAR_KEYWORD]
        self._rest: JsonType | None = json_type(rest[0]) if rest else None
        self._by_msgspec = {
            each.name: MsgspecType(each.annotation) for each in named if _is_for_msgspec(each)
        }
        fields = {each.name: self._field(each) for each in named}
        self._fields = PydanticType(TypedDict("arguments", fields))  # type: ignore[operator]
        self.schema = self._schema(named, descriptions)
        self._names = self.schema["properties"].keys()

    @property
    def takes_any_name(self) -> bool:
        return self._rest is not None

    def read(self, arguments: JsonDict) -> JsonDict:
        """The values to call the function with. Raises `ValueError` if they do not fit."""
        others = {name: arguments[name] for name in arguments if name not in self._names}
        values: JsonDict = {name: self._read_other(name, each) for name, each in others.items()}
        values |= self._fields.read({name: arguments[name] for name in arguments.keys() - others})
        for name, kind in self._by_msgspec.items():
            if name in arguments:
                values[name] = _read_named(name, kind, arguments[name])
        return values

    def _read_other(self, name: str, value: Any) -> Any:
        """An ignored `dryRun` would run the tool with the default for `dry_run`."""
        if self._rest is not None:
            return _read_named(name, self._rest, value)
        similar = difflib.get_close_matches(name, self._names, n=1)
        advice = f"did you mean {similar[0]}?" if similar else f"it takes: {', '.join(self._names)}"
        raise ValueError(
            f"there is no argument {name!r}; {advice if self._names else 'it has none'}"
        )

    def _field(self, parameter: inspect.Parameter) -> Any:
        """A parameter as a field for pydantic. If it has a plain default, Python supplies that."""
        annotation = Any if parameter.name in self._by_msgspec else parameter.annotation
        if isinstance(parameter.default, FieldInfo):
            return Annotated[annotation, parameter.default]
        return annotation if parameter.default is parameter.empty else NotRequired[annotation]

    def _schema(self, named: list[inspect.Parameter], descriptions: Mapping[str, str]) -> JsonDict:
        schema = self._fields.schema()
        del schema["title"]
        definitions = schema.pop("$defs", {})
        # An alias may have renamed a property, but they are still in order.
        for parameter, field in zip(named, schema["properties"].values(), strict=True):
            if parameter.name in self._by_msgspec:
                field |= move_definitions(self._by_msgspec[parameter.name].schema(), definitions)
            description = description_in(parameter.annotation) or descriptions.get(parameter.name)
            if description:
                field.setdefault("description", description)
            field |= _default_in_schema(parameter)
        if self._rest is not None:
            schema["additionalProperties"] = (
                move_definitions(self._rest.schema(), definitions) or True
            )
        return schema | ({"$defs": definitions} if definitions else {})


def _is_for_msgspec(parameter: inspect.Parameter) -> bool:
    if isinstance(parameter.default, FieldInfo):
        return needs_msgspec(Annotated[parameter.annotation, parameter.default])
    return needs_msgspec(parameter.annotation)


def _default_in_schema(parameter: inspect.Parameter) -> JsonDict:
    if parameter.default is parameter.empty or isinstance(parameter.default, FieldInfo):
        return {}
    try:
        return {"default": to_json(parameter.default)}
    except ValueError:
        return {}  # A sentinel means "not given".


def _read_named(name: str, kind: JsonType, value: Any) -> Any:
    try:
        return kind.read(value)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
