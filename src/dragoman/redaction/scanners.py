"""Kingfisher's scanners. Its validators, which call out to providers, are never used.

Compiling the rules takes seconds, so the result is kept like bytecode: beside the source or,
where that cannot be written, in the user's cache folder.
"""

from __future__ import annotations

import os
import zlib
from functools import cache
from pathlib import Path
from typing import Final

from kingfisher_sdk import Rules, Scanner, __version__

from dragoman.files import make_private_folder, write_whole
from dragoman.ir import json

_OWN_RULES: Final = Path(__file__).with_name("rules.yaml")


@cache
def judge() -> Scanner:
    """Every rule, with its filters for placeholders and chance matches."""
    return Scanner(Rules([_OWN_RULES], cache_dir=_cache_folder()))


@cache
def sieve() -> Scanner:
    """The judge's patterns alone. They load far faster, and most conversations match none."""
    path = _cache_folder() / f"sieve-{__version__}-{zlib.crc32(_OWN_RULES.read_bytes()):x}.yaml"
    try:
        if not path.exists():
            make_private_folder(path.parent)
            write_whole(path, [json.encode({"rules": _bare_rules()})], overwrite=True)
        return Scanner(Rules([path], builtins=False, cache_dir=path.parent))
    except (OSError, RuntimeError):
        return judge()


def _bare_rules() -> list[json.JsonDict]:
    rules = judge().rules
    patterns = (rules.detail(rule["id"])["pattern"] for rule in rules.metadata())
    return [
        {"id": f"sieve.{number}", "name": "", "pattern": f"({pattern})", "confidence": "medium"}
        for number, pattern in enumerate(patterns)
    ]


def _cache_folder() -> Path:
    if os.access(_OWN_RULES.parent, os.W_OK):
        return _OWN_RULES.parent / "__pycache__" / "rules"
    from platformdirs import user_cache_path

    return user_cache_path("dragoman") / "rules"
