"""The scripts of code mode that only make one call and print what it gave."""

from __future__ import annotations

import re
from typing import Final

from dragoman.ir import json
from dragoman.ir.json import Json

_STRING: Final = r"""(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\$]++|\\.|\$(?!\{))*+`)"""
_LITERAL: Final = rf"""(?:{_STRING}|[^"'`();]++)*+"""
"""Without a call in it, an expression has no effect of its own."""
_NAMING: Final = rf"(?s)\s*(?:const|let) (\w+)\s*=\s*({_STRING})\s*;"
_CALL: Final = rf"await tools\.(\w+)\(({_LITERAL})\)"
_PRINTING: Final = (
    rf"(?s)\s*text\({_CALL}\)[;\s]*",
    rf"(?s)\s*(?:const|let) (?=(?P<r>\w+))\w+\s*=\s*{_CALL}[;\s]*"
    r"text\((?:(?P=r)(?:\.output)?|JSON\.stringify\((?P=r)\))\)[;\s]*",
)
_UNLIKE_JSON: Final = rf"(?s)({_STRING})|([A-Za-z_]\w*+)(\s*+:)?|,(?=\s*+[}}\]])"
_QUOTED: Final = r"""(?s)\\.|["\n\t]"""
_IN_JSON: Final = {"\\'": "'", "\\`": "`", "\\$": "$", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def only_call(script: str) -> tuple[str, Json]:
    """The tool and its argument, or nothing and None for any other script."""
    named = re.match(_NAMING, script)
    rest = script if named is None else script[named.end() :]
    for form in _PRINTING:
        if found := re.fullmatch(form, rest):
            *_, tool, argument = found.groups()
            return tool, _value_of(named[2] if named and named[1] == argument else argument)
    return "", None


def _value_of(literal: str) -> Json:
    """JavaScript has bare keys, trailing commas and other quotes. All else must be JSON."""
    try:
        return json.decode(re.sub(_UNLIKE_JSON, _as_json, literal))
    except json.JsonError:
        return None


def _as_json(found: re.Match[str]) -> str:
    text, word, colon = found.groups()
    if text is None:
        return f'"{word}":' if colon else word or ""
    if text[0] == '"':
        return text
    return '"' + re.sub(_QUOTED, lambda each: _IN_JSON.get(each[0], each[0]), text[1:-1]) + '"'
