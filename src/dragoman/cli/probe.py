"""Show a server's revisions, its capabilities, and what a client of each revision would lose
of its greeting and its lists. No tool is called."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterator

from dragoman.cli.bridge import add_server_arguments, connection
from dragoman.cli.terminal import printable, say
from dragoman.errors import RefusedError
from dragoman.ir import json
from dragoman.ir.json import JsonDict
from dragoman.mcp.revisions import find
from dragoman.mcp.survey import survey
from dragoman.mcp.transports import far, targets

_PATIENCE, _PATIENCE_WITH_SIGN_IN = 30, 120


def add_arguments(parser: ArgumentParser) -> None:
    add_server_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: Namespace) -> int:
    # A server may crash loudly on a revision that it lacks, which is no news unless all fail.
    last_words: deque[bytes] = deque(maxlen=4)
    connect = connection(arguments, last_words.append, say)
    patience = _PATIENCE_WITH_SIGN_IN if targets.is_url(arguments.server[0]) else _PATIENCE
    try:
        found = far.run(survey(connect, find(arguments.server_revision), patience))
    except RefusedError:
        if last_words:
            say(b"".join(last_words)[-2000:].decode(errors="replace").rstrip())
        raise
    if arguments.json:
        sys.stdout.buffer.write(json.encode_lines([found]))
    else:
        print(printable("\n".join(_lines(found))))
    return 0


def _lines(found: JsonDict) -> Iterator[str]:
    info = found["server"] if isinstance(found["server"], dict) else {}
    yield f"Server:       {info.get('name', 'unnamed')} {info.get('version', '')}".rstrip()
    yield f"Revisions:    {', '.join(found['revisions'])}"
    yield f"Capabilities: {', '.join(found['capabilities']) or 'none'}"
    offers = ", ".join(f"{kind} {count}" for kind, count in found["offers"].items())
    yield f"Offers:       {offers or 'none'}"
    for name, client in found["clients"].items():
        yield f"\nA {name} client, bridged to {client['bridged_revision']}:"
        for loss in client["losses"]:
            yield f"  {loss['loss']:<8} {loss['count']:>4}  {loss['rule']}: {loss['summary']}"
        if not client["losses"]:
            yield "  Nothing in the greeting or the lists changes."
        if client["lacks"]:
            yield f"  Lowered or refused if the server uses them: {', '.join(client['lacks'])}"
