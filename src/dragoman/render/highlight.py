"""Splitting code and diffs into the runs that get one colour."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pygments.lexer import Lexer

LONGEST_HIGHLIGHTED_LINE = 1000
"""Some lexers take quadratic time on a long line, which is minified code or data anyway."""

_KINDS = {
    "Comment": "comment",
    "Keyword.Constant": "number",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Name.Tag": "keyword",
    "Name.Variable": "number",
    **dict.fromkeys(
        ("Name.Attribute", "Name.Builtin", "Name.Class", "Name.Decorator", "Name.Function"), "name"
    ),
}
"""The colour for each of Pygments' token types and its subtypes. The first that fits counts."""
_ALIASES = {
    "cc": "cpp", "cjs": "js", "env": "ini", "h": "c", "hpp": "cpp", "htm": "html", "jsonc": "json",
    "kt": "kotlin", "mjs": "js", "svg": "xml", "yml": "yaml",
}  # fmt: skip
"""File extensions that are not also the name of their language."""
_DIFF_MARKS = {"+": "added", "-": "removed", "@": "hunk", "*": "hunk"}


def code_runs(code: str, language: str) -> Iterator[tuple[str, str]]:
    """The code in runs, each with its kind, which is empty for plain text."""
    lexer = _lexer_for(language.lower())
    if lexer is None or max(map(len, code.split("\n"))) > LONGEST_HIGHLIGHTED_LINE:
        yield "", code
        return
    tokens = [(_kind_of(type), text) for _, type, text in lexer.get_tokens_unprocessed(code + "\n")]
    runs = [
        (kind, "".join(map(itemgetter(1), run))) for kind, run in groupby(tokens, itemgetter(0))
    ]
    if "".join(map(itemgetter(1), runs)) != code + "\n":  # A few lexers drop or add text.
        yield "", code
        return
    *most, (last_kind, last_text) = runs
    yield from most
    yield last_kind, last_text[:-1]


@lru_cache(maxsize=256)
def _lexer_for(language: str) -> Lexer | None:
    """`language` is a name, as after a code fence, or a file's extension."""
    if not language:
        return None
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    with suppress(ClassNotFound):
        return get_lexer_by_name(_ALIASES.get(language, language))
    return None


@cache
def _kind_of(token_type: tuple[str, ...]) -> str:
    name = ".".join(token_type)
    return next((kind for prefix, kind in _KINDS.items() if name.startswith(prefix)), "")


def diff_runs(text: str) -> Iterator[tuple[str, str]]:
    """The runs of lines in a diff, each with its kind: added, removed, hunk or context."""
    for kind, lines in groupby(text.split("\n"), _diff_kind):
        yield kind, "\n".join(lines)


def _diff_kind(line: str) -> str:
    is_header = line.startswith(("+++ ", "--- ", "diff ", "index "))
    return "hunk" if is_header else _DIFF_MARKS.get(line[:1], "context")
