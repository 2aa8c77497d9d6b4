"""Rows as lines of text."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Final
from unicodedata import combining, east_asian_width

from dragoman.browse.listing import Row

_SHORTEST_ID: Final = 8
_WIDEST_FOLDER: Final = 28
_SECONDS_IN: Final = {"day": 86400, "hour": 3600, "minute": 60}


def table(rows: Sequence[Row], *, folders: bool, short_ids: dict[str, str]) -> Iterator[str]:
    """One line a row, in columns: id, time, tools, perhaps the folder, and title."""
    columns = [
        [short_ids.get(row.stored.id, row.stored.id) for row in rows],
        [time.strftime("%Y-%m-%d %H:%M", time.localtime(r.stored.modified)) for r in rows],
        [_tools(row) for row in rows],
    ]
    if folders:
        shown = {cwd: _folder_column(cwd) for cwd in {row.cwd for row in rows}}
        columns.append([shown[row.cwd] for row in rows])
    layout = "".join(f"{{:{max(map(len, column), default=1) or 1}}}  " for column in columns)
    titles = (row.title or "(no prompt)" for row in rows)
    return map(f"{layout}{{}}".format, *columns, titles)


def _tools(row: Row) -> str:
    tool = row.stored.tool
    return f"{tool} +{len(row.copies)}" if row.copies else tool


def short_folder(cwd: str | None) -> str:
    """A folder on one line, with `~` for the home folder."""
    home, folder = os.path.expanduser("~"), " ".join((cwd or "?").split())
    if f"{folder}{os.sep}".startswith(f"{home}{os.sep}"):
        folder = f"~{folder[len(home) :]}"
    return folder


def _folder_column(cwd: str | None) -> str:
    folder = short_folder(cwd)
    return folder if len(folder) <= _WIDEST_FOLDER else f"…{folder[1 - _WIDEST_FOLDER :]}"


def shortened(ids: set[str]) -> dict[str, str]:
    """For each id, a start that no other has."""
    lengths = dict.fromkeys(ids, _SHORTEST_ID)
    for pair in pairwise(sorted(ids)):
        if pair[0][:_SHORTEST_ID] == pair[1][:_SHORTEST_ID]:
            telling = len(os.path.commonprefix(pair)) + 2  # noqa: RUF071 - ids are no paths
            for each in pair:
                lengths[each] = max(lengths[each], telling)
    return {each: each[:length] for each, length in lengths.items()}


def columns_of(character: str) -> int:
    """How many columns of a terminal the character takes."""
    return 2 if east_asian_width(character) in "WF" else not combining(character)


def clipped(line: str, columns: int) -> str:
    """The line, cut to fit a terminal that is so many columns wide."""
    used = 0
    for index, character in enumerate(line):
        used += columns_of(character)
        if used >= columns:
            return f"{line[:index]}…"
    return line


def age_of(moment: float) -> str:
    """How long ago a time in seconds since the epoch was, as in "3 hours ago"."""
    seconds = time.time() - moment
    for unit, length in _SECONDS_IN.items():
        if (count := int(seconds // length)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"
