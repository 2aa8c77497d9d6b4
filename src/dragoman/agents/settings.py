"""Reading single values out of an agent's settings. One of the wrong type counts as unset."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from dragoman.agents.lines import objects_in
from dragoman.ir.json import Json, JsonDict

T = TypeVar("T")


def read_layers(*paths: Path) -> list[JsonDict]:
    """The JSON objects in those of the files that exist and are not broken."""
    texts = [path.read_bytes().removeprefix(BOM_UTF8) for path in paths if os.path.isfile(path)]
    return list(objects_in(texts))


def read_toml(path: Path) -> JsonDict:
    """The settings in a TOML file, or none if it is missing or broken."""
    import tomllib  # Most commands read no such file.

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def setting(layers: Sequence[Json], kind: type[T], *keys: str) -> T | None:
    """The value under nested keys, in the last of the layers that has one."""
    for value in reversed(layers):
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if type(value) is kind:
            return value
    return None
