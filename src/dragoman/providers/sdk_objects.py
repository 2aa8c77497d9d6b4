"""The official SDKs' objects as the JSON that they stand for. No SDK is imported for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

from dragoman.ir import json
from dragoman.ir.json import Json

_CLIENT_SIDE: Final = frozenset(
    {
        "parsed",
        "parsed_arguments",
        "parsed_output",
        "sdk_http_response",
        "automatic_function_calling_history",
    }
)
"""What the SDKs add for their callers, and no API sends or takes."""


def as_json(value: object) -> Json:
    """A copy as parsed JSON, whatever mixture of containers and SDK objects `value` is."""
    return json.plain(value, _members)


def _members(value: Any) -> Json:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    fields = getattr(type(value), "model_fields", None)
    if fields is None:
        raise json.JsonError(f"a value of type {type(value).__name__} is not JSON")
    # Google's SDK sends no null; the others keep one that they were given.
    keeps_null = not hasattr(value, "to_json_dict")
    return {
        (fields[name].alias or name) if name in fields else name: member
        for name, member in value
        if name not in _CLIENT_SIDE
        and (name in value.model_fields_set or name not in fields)
        and (member is not None or keeps_null)
    }
