"""Reading a type annotation: what it is made of, and which library must handle it.

pydantic handles every type but those that only msgspec understands.
"""

from __future__ import annotations

import dataclasses
import sys
import typing
from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import annotated_types
import msgspec
from pydantic.fields import FieldInfo

from dragoman.errors import UsageError

_PYDANTIC_CONSTRAINTS = (FieldInfo, annotated_types.BaseMetadata, annotated_types.GroupedMetadata)


def alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, without what `Annotated` adds to them."""
    if get_origin(annotation) is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    else:
        yield annotation


def description_in(annotation: Any) -> str | None:
    """The text in `Annotated[int, "How many"]`."""
    notes = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    return next((note for note in notes if isinstance(note, str)), None)


def needs_msgspec(annotation: Any) -> bool:
    """Raises `UsageError` for a constraint that the chosen library would ignore."""
    parts = list(_parts_of(annotation, set()))
    for part in parts:
        if isinstance(part, annotated_types.Timezone):
            raise UsageError(f"{part!r} cannot be enforced; use pydantic's AwareDatetime")
    constraint = next(filter(_is_pydantic_constraint, parts), None)
    if not any(map(_is_only_for_msgspec, parts)):
        # For bytes, msgspec has the Base64 that JSON Schema means.
        return constraint is None and any(part is bytes for part in parts)
    if constraint is not None:
        raise UsageError(
            f"{constraint!r} cannot be enforced within {annotation!r}. Use msgspec.Meta with"
            " msgspec's types; before Python 3.12, take TypedDict from typing_extensions"
        )
    return True


def _is_pydantic_constraint(part: Any) -> bool:
    if isinstance(part, type):
        return False
    return isinstance(part, _PYDANTIC_CONSTRAINTS) or hasattr(part, "__get_pydantic_core_schema__")


def _is_only_for_msgspec(part: Any) -> bool:
    if not isinstance(part, type):
        return isinstance(part, msgspec.Meta)
    is_old_typed_dict = sys.version_info < (3, 12) and typing.is_typeddict(part)
    is_attrs_class = hasattr(part, "__attrs_attrs__")
    return is_old_typed_dict or is_attrs_class or issubclass(part, msgspec.Struct)


def _parts_of(annotation: Any, seen: set[int]) -> Iterator[Any]:
    """Every type and note within an annotation, down to the fields of plain classes."""
    if id(annotation) in seen or get_origin(annotation) is Literal:
        return
    yield annotation
    inner = [get_origin(annotation), *get_args(annotation)] if get_origin(annotation) else []
    if isinstance(annotation, type):
        seen.add(id(annotation))
        inner += _fields_of(annotation)
    elif hasattr(annotation, "__supertype__"):  # NewType
        inner.append(annotation.__supertype__)
    elif type(annotation).__name__ == "TypeAliasType":
        seen.add(id(annotation))
        inner.append(annotation.__value__)
    for each in inner:
        yield from _parts_of(each, seen)


def _fields_of(kind: type) -> list[Any]:
    """A pydantic model is not looked into, since it always validates itself."""
    if hasattr(kind, "__pydantic_validator__"):
        return []
    try:
        hints = list(get_type_hints(kind, include_extras=True).values())
    except (NameError, TypeError):
        return []  # The library that builds the validator will name the fault.
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return hints + [field.default for field in fields if isinstance(field.default, FieldInfo)]
