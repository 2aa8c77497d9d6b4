"""Letting the person choose a conversation. It all happens on standard error."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Final

from dragoman.agents.store import SessionRef
from dragoman.browse.listing import Row, Scope, list_conversations
from dragoman.browse.table import shortened, table
from dragoman.cli.list import fitted
from dragoman.cli.terminal import say
from dragoman.errors import RefusedError, UsageError
from dragoman.formats import agents_in_use

_ROWS_SHOWN: Final = 20


def pick(cwd: str, *, without: str | None = None) -> SessionRef:
    """One of the folder's conversations in any tool but `without`."""
    if not sys.stdin.isatty():
        raise UsageError("--pick needs a terminal; `dragoman list` shows the ids to choose from")
    tools = tuple(name for name in agents_in_use() if name != without)
    rows = offered = list_conversations(Scope(cwd, tools))
    if not rows:
        raise RefusedError(f"no other tool has a conversation in {cwd}; name an id or a file")
    while True:
        answer = _ask(offered) or "1"
        numbers = [str(number + 1) for number in range(min(len(offered), _ROWS_SHOWN))]
        if answer in numbers:
            return offered[int(answer) - 1].stored
        if not (narrowed := [row for row in rows if _fits(row, answer)]):
            say(f"Nothing fits {answer!r}.")
        offered = narrowed or rows


def _ask(rows: Sequence[Row]) -> str:
    shown = rows[:_ROWS_SHOWN]
    ids = shortened({row.stored.id for row in shown})
    lines = enumerate(table(shown, folders=False, short_ids=ids), 1)
    say("\n".join(fitted((f"{number:>2}  {line}" for number, line in lines), sys.stdin.fileno())))
    if len(rows) > len(shown):
        say(f"    and {len(rows) - len(shown)} older")
    print("Number, or words to narrow the list [1]: ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline()):
        raise RefusedError("no conversation was chosen")
    return answer.strip()


def _fits(row: Row, words: str) -> bool:
    stored = row.stored
    known = f"{stored.id} {stored.tool} {row.title}".casefold()
    return all(word in known for word in words.casefold().split())
