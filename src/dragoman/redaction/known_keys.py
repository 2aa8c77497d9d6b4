"""Secrets that give themselves away by their own form, such as `ghp_…` or a private key.

Kingfisher's catalog knows most of them. Its validators, which call out to providers, are never run.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kingfisher_sdk import Finding, Rules, Scanner
from platformdirs import user_cache_path

from dragoman.redaction.match import Match

_OWN_RULES = Path(__file__).with_name("known_keys.yaml")
_OWN_PREFIX = "dragoman."
_SECRET_PART = re.compile("secret|token$|pass")


def known_keys_in(text: bytes) -> Iterator[Match]:
    """The catalog's findings, with those that name a provider first."""
    for finding in sorted(_scanner().scan(text), key=_precedence):
        # Invisible rules find what goes with a key: mostly its host or account name.
        is_secret = finding.visible or _SECRET_PART.search(finding.rule_id)
        if is_secret:
            start, end = finding.location["start_offset"], finding.location["end_offset"]
            yield Match(start, end, _kind(finding.rule_id))


@cache
def _scanner() -> Scanner:
    """Compiling the catalog takes seconds, so Kingfisher keeps the result in the user's cache."""
    rules = Rules([_OWN_RULES], cache_dir=user_cache_path("dragoman", appauthor=False) / "rules")
    return Scanner(rules, base64=False)


def _precedence(finding: Finding) -> tuple[bool, bool, int, str]:
    rule = finding.rule_id
    return rule.startswith(_OWN_PREFIX), ".generic-" in rule, finding.location["start_offset"], rule


def _kind(rule: str) -> str:
    """`betterleaks.ngrok-api-key.1` is an `ngrok-api-key`."""
    return rule.split(".")[1].rpartition("/")[2]
