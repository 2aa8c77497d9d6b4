"""List this repository's conversations in every coding agent, newest first.

Copies that handoff made share one row. Every command that takes an ID also takes its start.

    dragoman list -n 5
    dragoman list --all --tool codex --since 3d
    dragoman list export.zip    then name one of its conversations as export.zip#ID"""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from math import inf
from typing import Final

from dragoman.browse.listing import Row, Scope, list_conversations
from dragoman.browse.table import clipped, shortened, table
from dragoman.cli.terminal import printable, say
from dragoman.cli.values import whole_number
from dragoman.ir import json

FILE_HELP: Final = "a file of many conversations, such as an export, to look in instead"

_ROWS_ON_A_TERMINAL: Final = 20
_DAYS_AGO: Final = {"today": 0, "yesterday": 1}
_SECONDS: Final = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help=FILE_HELP)
    add_options(parser)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--all", action="store_true", help="of every folder, not only this repository"
    )
    parser.add_argument(
        "-n",
        "--limit",
        type=whole_number,
        metavar="N",
        help=f"only the newest N, or 0 for all; default: {_ROWS_ON_A_TERMINAL} on a terminal",
    )
    parser.add_argument(
        "--tool",
        action="append",
        metavar="TOOL",
        help="only this agent's, by a name that `dragoman agents` lists; may be repeated",
    )
    parser.add_argument(
        "--since",
        type=_moment,
        default=-inf,
        metavar="WHEN",
        help="last changed then or later: a date, a time, today, yesterday, or an age such as 3d",
    )
    parser.add_argument(
        "--until",
        type=partial(_moment, days_later=1),
        default=inf,
        metavar="WHEN",
        help="last changed then or earlier",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON array")


def _moment(text: str, days_later: int = 0) -> float:
    """A local date or time, or an age, in seconds since the epoch."""
    if text in _DAYS_AGO:
        text = (date.today() - timedelta(_DAYS_AGO[text])).isoformat()
    try:
        if text[:-1].isdecimal() and text[-1] in _SECONDS:
            return time.time() - int(text[:-1]) * _SECONDS[text[-1]]
        is_day = len(text) <= len(date.min.isoformat())
        return (datetime.fromisoformat(text) + timedelta(days_later * is_day)).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"expected a date (2026-03-01), a time (2026-03-01T14:30) or an age (3d), not {text!r}"
        ) from None


def scope_from(arguments: Namespace) -> Scope:
    tools = arguments.tool and tuple(arguments.tool)
    cwd = None if arguments.all else os.getcwd()
    return Scope(cwd, tools, arguments.since, arguments.until, arguments.file)


def run(arguments: Namespace) -> int:
    return show(partial(list_conversations, scope_from(arguments), say), arguments)


def show(find: Callable[..., list[Row]], arguments: Namespace) -> int:
    """Print the rows that `find(limit=...)` gives."""
    fills_screen = arguments.limit is None and sys.stdout.isatty() and not arguments.json
    # One row more shows whether any are left out.
    rows = find(limit=_ROWS_ON_A_TERMINAL + 1 if fills_screen else arguments.limit or None)
    shown = rows[:_ROWS_ON_A_TERMINAL] if fills_screen else rows
    if arguments.json:
        sys.stdout.buffer.write(json.encode([row.to_json() for row in shown]) + b"\n")
    elif shown:
        print("\n".join(_fitted(_lines(shown, arguments))), flush=True)
        if arguments.file:
            say(f"Name one in any command as {shlex.quote(arguments.file)}#ID.")
    if len(shown) < len(rows):
        say(f"These are the newest {len(shown)}; -n 0 shows all.")
    if not rows:
        is_everywhere = arguments.all or arguments.file
        hint = "." if is_everywhere else " in this folder; --all looks in every folder."
        is_filtered = arguments.tool or arguments.since > -inf or arguments.until < inf
        is_narrowed = is_filtered or "words" in arguments
        say(f"No conversation {'matches' if is_narrowed else 'was found'}{hint}")
    return 0 if rows else 1


def _lines(rows: Sequence[Row], arguments: Namespace) -> Iterator[str]:
    # A short id must be unique on the whole machine. A pipe gets whole ones, and so does a file,
    # whose other ids would take a second pass.
    shortens = sys.stdout.isatty() and not arguments.file
    everything, folders = Scope().candidates().values() if shortens else (), arguments.all
    ids = {stored.id for of_tool in everything for stored in of_tool}
    for row, line in zip(rows, table(rows, folders=folders, short_ids=shortened(ids)), strict=True):
        yield line
        for match in row.matches:
            yield f"    {match.role.replace('_', ' ')}: {match.text}"


def _fitted(lines: Iterable[str]) -> Iterator[str]:
    """Lines that are safe to print, cut to the width of the terminal if there is one."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 0
    for line in lines:
        safe = line if line.isprintable() else printable(line)
        yield clipped(safe, columns) if columns else safe
