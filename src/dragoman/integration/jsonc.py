"""Removing one member from JSON that may have comments, with all else left as it was written."""

from __future__ import annotations

import re

from dragoman.ir import json

_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|(?P<json>"(?:[^"\\]|\\.)*"|[{}\[\],:])', re.DOTALL)


def without_member(text: str, path: tuple[str, ...]) -> str:
    """The text without the object that the keys in `path` lead to. Unchanged if there is none."""
    tokens = [token for token in _TOKEN.finditer(text) if token["json"]]
    open_keys: list[tuple[str | None, int]] = []
    """For each object or array that is open: its key, and the index of that key's token."""
    for index, token in enumerate(tokens):
        if token[0] in "{[":
            has_key = index >= 2 and tokens[index - 1][0] == ":"
            open_keys.append((json.decode(tokens[index - 2][0]) if has_key else None, index - 2))
        elif token[0] in "}]" and open_keys:
            is_wanted = tuple(key for key, _ in open_keys) == (None, *path)
            _, first = open_keys.pop()
            if is_wanted and index + 1 < len(tokens):
                return _cut(text, tokens[first - 1 : index + 2])
    return text


def _cut(text: str, tokens: list[re.Match[str]]) -> str:
    """`tokens` are those of a member, with one more on each side. One comma goes with it."""
    before, first, *_, last, after = tokens
    head = text[: first.start()].rstrip(" \t")
    if after[0] == ",":
        return head + text[last.end() : after.start()] + text[after.end() :]
    if before[0] == ",":
        head = head[: before.start()] + head[before.end() :]
    return head + text[last.end() :]
