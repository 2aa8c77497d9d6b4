"""Kingfisher's scanners. Its validators, which call out to providers, are never used.

Loading every rule takes longer than the rest of most conversions. So the rules are dealt into
panels, and a sieve with one bare pattern a panel tells which of them a text needs: mostly none.
These are kept like bytecode: beside the source or, where that cannot be written, in the user's
cache folder.
"""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Final

from kingfisher_sdk import Rules, Scanner, __version__

from dragoman.files import make_private_folder, write_whole
from dragoman.ir import json
from dragoman.ir.json import JsonDict

_OWN_RULES: Final = Path(__file__).with_name("rules.yaml")
_SIEVE: Final = "sieve"
_RULES_A_PANEL: Final = 8
_NOT_FOR_DETECTION: Final = ("detection_regex", "validation", "revocation")


def scanners_for(text: bytes) -> list[Scanner]:
    """Scanners that together find in `text`, or in a part of it, all that every rule would."""
    sieve = _stored(_SIEVE)
    panels = {finding.rule_id for finding in sieve.scan(text)} if sieve else ()
    scanners = [_stored(panel) for panel in sorted(panels)]
    return list(filter(None, scanners)) if sieve and all(scanners) else [every_rule()]


@cache
def every_rule() -> Scanner:
    """Takes seconds, since Kingfisher compiles its catalog even to show it."""
    return Scanner(Rules([_OWN_RULES], cache=False))


@cache
def _stored(name: str) -> Scanner | None:
    """The sieve or a panel; None if there is nowhere to keep them."""
    folder = _cache_folder() / f"rules-{__version__}-{zlib.crc32(_OWN_RULES.read_bytes()):x}"
    try:
        if not (path := folder / f"{name}.yaml").exists():
            make_private_folder(folder)
            for each, rules in _dealt(every_rule().rules).items():
                write_whole(
                    folder / f"{each}.yaml", [json.encode({"rules": rules})], overwrite=True
                )
        return Scanner(Rules([path], builtins=False, cache_dir=folder))
    except (OSError, RuntimeError):
        return None


def _dealt(catalog: Rules) -> dict[str, list[JsonDict]]:
    """The rules of each panel, and last those of the sieve."""
    details = (catalog.detail(rule["id"]) for rule in catalog.metadata())
    rules = {
        rule["id"]: {key: value for key, value in rule.items() if key not in _NOT_FOR_DETECTION}
        for rule in details
    }
    panels, sieve = {}, []
    for name, members in _panels(rules):
        pattern = "|".join(_alternative(rules[each]["pattern"]) for each in members)
        sieve.append({"id": name, "name": "", "pattern": f"({pattern})", "confidence": "medium"})
        for each in members:  # It grows by the rules that find a secret's companions.
            needed = (companion["rule_id"] for companion in rules[each]["depends_on_rule"])
            members += [other for other in needed if other in rules and other not in members]
        panels[name] = [rules[each] for each in members]
    return {**panels, _SIEVE: sieve}


def _panels(rules: dict[str, JsonDict]) -> Iterator[tuple[str, list[str]]]:
    """Rules of two sources never share one: in Base64, one's finding would hide the other's."""
    for source, group in groupby(sorted(rules), lambda each: each.partition(".")[0]):
        # Like patterns load faster together.
        ids = sorted(group, key=lambda each: rules[each]["pattern"])
        for start in range(0, len(ids), _RULES_A_PANEL):
            yield f"panel.{source}-{start}", ids[start : start + _RULES_A_PANEL]


def _alternative(pattern: str) -> str:
    """Matches at least as much. Group names would clash, and a high bound compiles for seconds."""
    pattern = re.sub(r"(?<!\\)\(\?P?<\w+>", "(", pattern)
    return "(?:{})".format(re.sub(r"(?<!\\)(\{\d+,)\d{4,}\}", r"\1}", pattern))


def _cache_folder() -> Path:
    if os.access(_OWN_RULES.parent, os.W_OK):
        return _OWN_RULES.parent / "__pycache__"
    from platformdirs import user_cache_path

    return user_cache_path("dragoman")
