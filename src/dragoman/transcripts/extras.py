"""The optional modules beside a tool's codec, each loaded only by the commands that use it."""

from __future__ import annotations

from importlib import import_module
from typing import TypeVar

from dragoman.transcripts.codec import TranscriptCodec

T = TypeVar("T")


def extra(codec: TranscriptCodec, module: str, general: type[T]) -> type[T]:
    """The subclass of `general` that `module` in the codec's package defines, or else `general`."""
    package = type(codec).__module__.rpartition(".")[0]
    if not package:
        return general
    name = f"{package}.{module}"
    try:
        members = vars(import_module(name)).values()
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return general
    own = (each for each in members if isinstance(each, type) and each.__module__ == name)
    return next((each for each in own if issubclass(each, general)), general)
