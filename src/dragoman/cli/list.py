"""List this folder's conversations in every coding agent, newest first.

Copies that handoff made share one row, which names the newest. Every command that takes an ID
also takes its start."""

from __future__ import annotations

import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import Final

from dragoman.browse.listing import Row, Scope, list_conversations
from dragoman.browse.table import clipped, shortened, table
from dragoman.cli.terminal import printable, say
from dragoman.ir import json

_SECONDS: Final = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="of every folder, not only this one")
    parser.add_argument(
        "--tool", action="append", metavar="TOOL", help="only this agent's; may be repeated"
    )
    parser.add_argument(
        "--since",
        type=_moment,
        default=float("-inf"),
        metavar="WHEN",
        help="last changed then or later: a date, a time, or an age such as 3d",
    )
    parser.add_argument(
        "--until",
        type=partial(_moment, days_later=1),
        default=float("inf"),
        metavar="WHEN",
        help="last changed then or earlier",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON array")


def _moment(text: str, days_later: int = 0) -> float:
    """A local date or time, or an age, in seconds since the epoch."""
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
    return Scope(None if arguments.all else os.getcwd(), tools, arguments.since, arguments.until)


def run(arguments: Namespace) -> int:
    return show(list_conversations(scope_from(arguments), say), arguments)


def show(rows: Sequence[Row], arguments: Namespace) -> int:
    if arguments.json:
        sys.stdout.buffer.write(json.encode([row.to_json() for row in rows]) + b"\n")
    elif rows:
        text = "\n".join(fitted(_lines(rows, folders=arguments.all), sys.stdout.fileno()))
        sys.stdout.buffer.write(f"{text}\n".encode(sys.stdout.encoding, "replace"))
    if not rows:
        hint = "." if arguments.all else " in this folder; --all looks in every folder."
        say(f"No conversation was found{hint}")
    return 0 if rows else 1


def _lines(rows: Sequence[Row], *, folders: bool) -> Iterator[str]:
    # A short id must be unique on the whole machine. A pipe gets whole ones.
    everything = Scope().candidates().values() if sys.stdout.isatty() else ()
    ids = {stored.id for of_tool in everything for stored in of_tool}
    for row, line in zip(rows, table(rows, folders=folders, short_ids=shortened(ids)), strict=True):
        yield line
        for match in row.matches:
            yield f"    {match.role.replace('_', ' ')}: {match.text}"


def fitted(lines: Iterable[str], descriptor: int) -> Iterator[str]:
    """Lines that are safe to print, cut to the width of the terminal if there is one."""
    columns = os.get_terminal_size(descriptor).columns if os.isatty(descriptor) else 0
    for line in lines:
        safe = line if line.isprintable() else printable(line)
        yield clipped(safe, columns) if columns else safe
