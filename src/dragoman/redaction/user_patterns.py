"""The user's own patterns: those given for one run, and those kept in a file for every run."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dragoman.errors import InputError, UsageError
from dragoman.files import config_folder
from dragoman.redaction.match import Match

PATTERNS_FILE = "redact-patterns.txt"


def user_patterns(given: Iterable[str] = ()) -> list[re.Pattern[str]]:
    """The patterns in force. A wrong one stops the run, since a secret would otherwise show."""
    patterns = [_compiled(pattern, "the pattern") for pattern in given]
    path = config_folder() / PATTERNS_FILE
    for number, line in enumerate(_lines_of(path), 1):
        if line.strip() and not line.startswith("#"):
            patterns.append(_compiled(line.strip(), f"{path}, line {number}:"))
    return patterns


def _lines_of(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return []
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8; save it again in that encoding") from None


def _compiled(pattern: str, where: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"{where} {pattern!r} is not a regular expression: {error}") from None


def user_matches_in(data: bytes, pattern: re.Pattern[str]) -> Iterator[Match]:
    """What the pattern matches: its group `secret` if it has one, or else the whole match."""
    text = data.decode(errors="surrogateescape")
    group = "secret" if "secret" in pattern.groupindex else 0
    characters_passed = bytes_passed = 0
    for found in pattern.finditer(text):
        if found[group]:
            bytes_passed += _byte_length(text[characters_passed : found.start(group)])
            characters_passed = found.start(group)
            yield Match(bytes_passed, bytes_passed + _byte_length(found[group]), "custom")


def _byte_length(text: str) -> int:
    return len(text.encode(errors="surrogateescape"))
