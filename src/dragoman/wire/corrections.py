"""Values whose meaning is not what their wire object states.

A server may say `stop` of a refusal, or leave reasoning out of its count of output. The lifted
value holds what is meant, and its layout remembers what was stated, so that it still goes back to
its own format unchanged. An attribute that was edited since is written as it then is.
"""

from __future__ import annotations

from typing import Final, TypeVar

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.extensions import Extensions, Value

V = TypeVar("V", bound=Value)

_PREFIX: Final = "corrected "


def corrected(value: V, origin: str, **meant: object) -> V:
    """The value with the attributes in `meant`, each a string, a number or None."""
    hints = []
    for name, meaning in meant.items():
        if (stated := getattr(value, name)) != meaning:
            hints.append(_PREFIX + json.encode_text([name, stated, meaning]))
    if not hints:
        return value
    extensions = Extensions(origin, value.extensions.fields, (*value.extensions.layout, *hints))
    return replace(value, extensions=extensions, **meant)


def as_stated(value: V, origin: str) -> V:
    """The value as it was before `origin` corrected it."""
    if value.extensions.origin == origin:
        for hint in value.extensions.layout:
            if hint.startswith(_PREFIX):
                match json.decode_well_formed(hint.removeprefix(_PREFIX)):
                    case [str(name), stated, meant] if getattr(value, name, ()) == meant:
                        value = replace(value, **{name: stated})
    return value
