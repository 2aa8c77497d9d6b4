"""See and prune the private copies that `handoff` keeps, or print what it cut to fit."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import UTC, datetime, timedelta
from itertools import islice

from dragoman import catalog
from dragoman.cli.terminal import printable, say
from dragoman.errors import RefusedError
from dragoman.handoffs.archive import Archive
from dragoman.handoffs.entry import Entry
from dragoman.handoffs.history import History
from dragoman.ir import json
from dragoman.ir.content import Content, ToolUseContent


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="list what is stored (the default)")
    listing.add_argument("--json", action="store_true")
    show = actions.add_parser("show", help="print the messages of a handoff's history")
    show.add_argument("id", metavar="ID")
    show.add_argument("span", nargs="?", type=_span, default=(1, None), metavar="FIRST[-LAST]")
    show.set_defaults(action=_show)
    prune = actions.add_parser(
        "prune", help="remove handoffs; by default, those whose result is gone"
    )
    which = prune.add_mutually_exclusive_group()
    which.add_argument("ids", nargs="*", default=[], metavar="ID")
    which.add_argument("--older-than", type=int, metavar="DAYS")
    which.add_argument("--all", action="store_true")
    prune.set_defaults(action=_prune)


def _span(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([1-9]\d{0,11})(?:-(\d{1,12}))?", text)
    if found is None:
        raise ArgumentTypeError("expected a message's number, or two with a hyphen between")
    return int(found[1]), int(found[2] or found[1])


def run(arguments: Namespace) -> int:
    arguments.action(Archive(), arguments)
    return 0


def _list(archive: Archive, arguments: Namespace) -> None:
    rows = [
        {
            "id": entry.id,
            "time": entry.time,
            "from": entry.original.stored.tool,
            "from_id": entry.original.stored.id or None,
            "to": entry.product.stored.tool,
            "to_id": entry.product.stored.id,
            "bytes": archive.size(entry),
            "cwd": entry.cwd,
            "title": entry.title,
        }
        for entry in reversed(archive.entries.values())
    ]
    if arguments.json:
        sys.stdout.buffer.write(json.encode(rows) + b"\n")
        return
    for entry, row in zip(reversed(archive.entries.values()), rows, strict=True):
        way = f"{row['from']} -> {row['to']}"
        about = " ".join((entry.title or entry.cwd).split())
        print(
            printable(f"{entry.id}  {entry.time[:10]}  {way:<26}{row['bytes']:>14,} bytes  {about}")
        )
    say(f"{len(rows)} stored in {archive.folder}")


def _show(archive: Archive, arguments: Namespace) -> None:
    history = History.of(archive, archive.find(arguments.id))
    first, last = arguments.span
    if first > history.length:
        raise RefusedError(f"that history has {history.length} messages")
    messages = islice(
        history.messages(first - 1), None if last is None else max(last - first + 1, 0)
    )
    for number, message in enumerate(messages, first):
        print(printable("\n".join([f"--- {number}: {message.role}", *map(_text, message.content)])))


def _text(block: Content) -> str:
    if type(block) is ToolUseContent:
        given = block.input or {}
        return f"[{block.name}] {given if type(given) is str else json.encode_text(given)}"
    text = block.as_text()
    return f"[{block.tag}]" if text is None else text


def _prune(archive: Archive, arguments: Namespace) -> None:
    with archive.locked():
        named = [archive.find(prefix) for prefix in arguments.ids]
        removed, needed = archive.prune(
            named or [e for e in archive.entries.values() if _is_stale(e, arguments)]
        )
    say(f"Removed {len(removed)} of {len(archive.entries)}.")
    for entry in needed:
        say(f"Kept {entry.id}: a later handoff rests on it.")


def _is_stale(entry: Entry, arguments: Namespace) -> bool:
    if arguments.older_than is not None:
        age = datetime.now(UTC) - datetime.fromisoformat(entry.time)
        return age / timedelta(days=1) > int(arguments.older_than)
    product = entry.product.stored
    return arguments.all or not catalog.tool(product.tool).store().exists(product)
