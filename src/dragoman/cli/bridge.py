"""Serve MCP in front of the server at URL, or the one that COMMAND starts: on standard input and
output, or with --listen over HTTP. Each side speaks its own revision. Losses go to standard error,
once per rule, and to --report.

Secrets come from a file or from the environment: DRAGOMAN_TOKEN is the bearer token that clients
must send, and DRAGOMAN_HEADERS holds the headers for URL, one `Name: value` a line."""

from __future__ import annotations

import gc
import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import count
from typing import Final

from dragoman.cli.operator_log import OperatorLog
from dragoman.cli.options import add_policy_options, policy_from
from dragoman.errors import InputError, UsageError
from dragoman.http.access import TOKEN_VARIABLE, Access
from dragoman.mcp.bridge.ports import Host, Options
from dragoman.mcp.revisions import REVISIONS, find
from dragoman.mcp.transports import far, targets
from dragoman.mcp.transports.http.limits import Limits

_CONNECTIONS_A_COLLECTION: Final = 32


def add_server_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "server", nargs="+", metavar="URL | COMMAND", help="the server; a command comes after --"
    )
    _add_revision(parser, "--server-revision")
    group = parser.add_argument_group("a server at a URL")
    group.add_argument("--headers-file", metavar="FILE", help="headers, one `Name: value` a line")
    group.add_argument(
        "--oauth-client",
        metavar="ID",
        help="a registered client's id, or the URL of its metadata; default: register one",
    )
    group.add_argument(
        "--oauth-port", type=_port, default=0, metavar="PORT", help="where the sign-in returns to"
    )


def _add_revision(parser: ArgumentParser, flag: str) -> None:
    names = [revision.name for revision in REVISIONS]
    parser.add_argument(
        flag, choices=names, metavar="R", help=f"{', '.join(names)}; default: detected"
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_server_arguments(parser)
    _add_revision(parser, "--client-revision")
    parser.add_argument("--report", metavar="FILE", help="add every step there, a JSON line each")
    parser.add_argument(
        "--stall-timeout",
        type=_count,
        default=120,
        metavar="SECONDS",
        help="end a busy server that neither reads nor writes for this long (default: 120)",
    )
    add_policy_options(parser)
    group, usual = parser.add_argument_group("serving HTTP"), Limits()
    group.add_argument(
        "--listen", type=_address, metavar="[HOST:]PORT", help="serve /mcp, /sse and /health there"
    )
    group.add_argument("--token-file", metavar="FILE", help="the token that clients must send")
    for flag, metavar in (("--allow-host", "NAME"), ("--allow-origin", "ORIGIN")):
        text = "accept it besides loopback; may be repeated"
        group.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    for flag, metavar, default, text in (
        ("--max-sessions", "N", usual.max_sessions, "sessions, each with a server of its own"),
        ("--pool-size", "N", usual.pool_size, "servers that the stateless clients share"),
        ("--session-timeout", "SECONDS", usual.session_timeout, "how long idle servers last"),
        ("--parked-timeout", "SECONDS", Options().parked_timeout, "how long a call awaits a retry"),
    ):
        text = f"{text} (default: {default})"
        group.add_argument(flag, type=_count, default=default, metavar=metavar, help=text)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is no port")
    return int(text)


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", _port(port)


def _secret(path: str | None, variable: str) -> str | None:
    if path is None:
        return os.environ.get(variable, "").strip() or None
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read().strip()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8") from None


def _headers(text: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.fullmatch(r"\s*([^\s:]+)\s*:(.*)", line):
            headers[found[1]] = found[2].strip()
        elif line.strip():
            raise UsageError(f"line {number} of the headers is not `Name: value`")
    return headers


def _refuse_unused(arguments: Namespace, needed: str, *names: str) -> None:
    for name in names:
        if getattr(arguments, name):
            raise UsageError(f"--{name.replace('_', '-')} has no effect without {needed}")


def connection(
    arguments: Namespace, on_stderr: Callable[[bytes], None], note: Callable[[str], None]
) -> far.Connect:
    """The way to the server that the arguments name."""
    first, *rest = arguments.server
    if not targets.is_url(first):
        _refuse_unused(arguments, "a URL", "headers_file", "oauth_client", "oauth_port")
        return targets.to_command(arguments.server, on_stderr, vars(arguments).get("stall_timeout"))
    if rest:
        raise UsageError("give either a URL or a command")
    from dragoman.mcp.transports.http.oauth import OAuth

    client, secret = arguments.oauth_client, _secret(None, far.CLIENT_SECRET_VARIABLE)
    id, metadata = (None, client) if targets.is_url(client or "") else (client, None)
    headers = _headers(_secret(arguments.headers_file, far.HEADERS_VARIABLE) or "")
    return targets.to_url(first, headers, OAuth(id, secret, metadata, arguments.oauth_port), note)


def run(arguments: Namespace) -> int:
    if arguments.listen is None:
        _refuse_unused(arguments, "--listen", "token_file", "allow_host", "allow_origin")
    options = Options(
        find(arguments.client_revision),
        find(arguments.server_revision),
        policy_from(arguments),
        parked_timeout=arguments.parked_timeout,
    )
    with ExitStack() as stack:
        report = None
        if arguments.report:
            report = stack.enter_context(open(arguments.report, "ab", 0, opener=_privately))
        log = stack.enter_context(closing(OperatorLog(report)))
        connect = connection(arguments, log.relay, log.note)
        if arguments.listen is None:
            far.check_stdio()
            from dragoman.mcp.transports.stdio import serve

            far.run(serve(connect, options, log))
        else:
            far.run(_listen(arguments, connect, options, log))
    return 0


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _collecting(connect: far.Connect) -> far.Connect:
    """An ended connection is a cycle, and the command otherwise looks for those very seldom."""
    numbers = count(1)

    def collect_and_connect(host: Host) -> far.Far:
        if next(numbers) % _CONNECTIONS_A_COLLECTION == 0:
            gc.collect()
        return connect(host)

    return collect_and_connect


async def _listen(
    arguments: Namespace, connect: far.Connect, options: Options, log: OperatorLog
) -> None:
    from dragoman.mcp.transports.http.app import App

    token = _secret(arguments.token_file, TOKEN_VARIABLE)
    access = Access(token, arguments.allow_host, arguments.allow_origin)
    limits = Limits(
        max_sessions=arguments.max_sessions,
        session_timeout=arguments.session_timeout,
        pool_size=arguments.pool_size,
    )
    host, port = arguments.listen
    await App(_collecting(connect), options, log, access, limits).listen(host, port)
