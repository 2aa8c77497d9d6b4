"""Colouring code by one regular expression for each family of languages.

A full lexer takes longer over a conversation's files than all the rest of a conversion does, and
is misled by the fragments and numbered listings that tools return.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Final

_SLASHES: Final = r"(?<![:\\])//.*|(?<![^\s({])/\*(?s:.*?)(?:\*/|\Z)"
_HASH: Final = r"(?<!\S)#.*"
_DOUBLE: Final = r'"(?:[^"\\\n]++|\\.)*+"?'
_SINGLE: Final = r"(?<![^\Wfrb])'(?:[^'\\\n]|\\.){0,200}+'"
_QUOTES: Final = f"{_DOUBLE}|{_SINGLE}"
_NUMBER: Final = r"\b(?:0x[\da-fA-F]+|\d[\d_]*+(?:\.\d+)?)\b"
_CALLED: Final = r"\b[A-Za-z_]\w*+(?=\()"


def _words(words: str) -> str:
    return rf"\b(?<![.-])(?:{'|'.join(words.split())})\b(?!-)"


_FAMILIES: Final = {
    "py python pyi python3": {
        "comment": "#.*",
        "string": rf'"""(?s:.*?)(?:"""|\Z)|\'\'\'(?s:.*?)(?:\'\'\'|\Z)|{_QUOTES}',
        "keyword": _words(
            "and as assert async await break case class continue def del elif else except finally"
            " for from global if import in is lambda match nonlocal not or pass raise return try"
            " while with yield"
        ),
        "number": f"{_NUMBER}|{_words('True False None')}",
        "name": rf"{_CALLED}|@[\w.]+",
    },
    "js javascript jsx mjs cjs ts typescript tsx vue svelte c h cc cpp hpp c++ cs csharp java kt"
    " kotlin go golang rs rust swift scala php dart zig": {
        "comment": _SLASHES,
        "string": rf"{_QUOTES}|`(?:[^`\\]++|\\.)*+`?",
        "keyword": _words(
            "as async await break case catch class const continue default defer do else enum"
            " export extends finally fn for from fun func function if impl implements import in"
            " instanceof interface let loop match mod mut namespace new of package private"
            " protected pub public return self static struct switch this throw trait try type"
            " typeof use using val var void while yield"
        ),
        "number": f"{_NUMBER}|{_words('true false null nil undefined')}",
        "name": _CALLED,
    },
    "sh bash zsh shell console dockerfile makefile": {
        "comment": _HASH,
        "string": r""""(?:[^"\\]++|\\(?s:.))*+"?|(?<!\w)'[^']*+'?""",
        "keyword": _words("case do done elif else esac export fi for function if in then while"),
        "number": r"\$\{?\w+\}?|(?<!\S)--?[A-Za-z][\w-]*",
        "name": r"(?:^|(?<=\| )|(?<=; )|(?<=\$\())[a-z][\w.-]*+(?!=)",
    },
    "rb ruby ex exs elixir pl perl r": {
        "comment": _HASH,
        "string": _QUOTES,
        "keyword": _words(
            "begin case class def defmodule do else elsif end function if module require rescue"
            " return sub unless when while yield"
        ),
        "number": f"{_NUMBER}|{_words('true false nil')}",
        "name": _CALLED,
    },
    "json jsonl jsonc json5": {
        "name": r'(?<!\\)"(?:[^"\\\n]++|\\.)*+"(?=:)',
        "string": _DOUBLE,
        "number": f"{_NUMBER}|{_words('true false null')}",
    },
    "yaml yml toml ini cfg env": {
        "comment": _HASH,
        "string": _QUOTES,
        "name": r"(?<![\w./:-])[A-Za-z_][\w.-]*+(?=:\s| ?=)",
        "number": f"{_NUMBER}|{_words('true false null')}",
    },
    "css scss less": {
        "comment": _SLASHES,
        "string": _QUOTES,
        "keyword": r"@[\w-]+",
        "name": r"(?<![\w-])[a-z-]++(?=: )",
        "number": r"#[\da-fA-F]{3,8}\b|\b\d[\w.%]*",
    },
    "html htm xml svg": {
        "comment": r"(?:<|&lt;)!--(?s:.*?)(?:--(?:>|&gt;)|\Z)",
        "keyword": r"(?:(?<=<)|(?<=&lt;))/?[\w:-]+",
        "name": r'(?<![\w:-])[\w:-]++(?==")',
        "string": f"(?<==){_DOUBLE}",
    },
    "sql": {
        "comment": "--.*",
        "string": _QUOTES,
        "keyword": "(?i:{})".format(
            _words(
                "alter and as by create delete drop from group having in index insert into join"
                " key left limit not null on or order primary select set table update values where"
            )
        ),
        "number": _NUMBER,
    },
}
_FAMILY_OF: Final = {language: names for names in _FAMILIES for language in names.split()}
_DIFF_MARKS: Final = {"+": "added", "-": "removed", "@": "hunk", "*": "hunk"}


def highlight(code: str, language: str, paint: Callable[[str, str], str]) -> str:
    """The code with `paint(kind, text)` for each token. It may have been escaped for HTML."""
    family = _FAMILY_OF.get(language.lower())
    if family is None:
        return code
    return _pattern(family).sub(lambda found: paint(str(found.lastgroup), found[0]), code)


def is_known(language: str) -> bool:
    return language.lower() in _FAMILY_OF


@cache
def _pattern(family: str) -> re.Pattern[str]:
    kinds = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _FAMILIES[family].items())
    return re.compile(kinds, re.MULTILINE | re.ASCII)


def diff_runs(text: str) -> Iterator[tuple[str, str]]:
    """The runs of lines in a diff, each with its kind: added, removed, hunk or context."""
    for kind, lines in groupby(text.split("\n"), _diff_kind):
        yield kind, "\n".join(lines)


def _diff_kind(line: str) -> str:
    is_header = line.startswith(("+++ ", "--- ", "diff ", "index "))
    return "hunk" if is_header else _DIFF_MARKS.get(line[:1], "context")
