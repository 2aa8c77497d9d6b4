"""Serve MCP on standard input and output, in front of the server that COMMAND starts. Each side
speaks its own revision. Losses go to standard error, once per rule, and to --report."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from dragoman.cli.operator_log import OperatorLog
from dragoman.cli.options import add_policy_options, policy_from
from dragoman.errors import UsageError
from dragoman.mcp.bridge.ports import Host, Options
from dragoman.mcp.revisions import REVISIONS, find


def add_server_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="the server, after --")
    _add_revision(parser, "--server-revision")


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
        type=float,
        default=120,
        metavar="SECONDS",
        help="end a busy server that neither reads nor writes for this long (default: 120)",
    )
    add_policy_options(parser)


def check_platform() -> None:
    if sys.platform == "win32":
        raise UsageError("the stdio transport needs Linux, macOS or WSL")


def run(arguments: Namespace) -> int:
    check_platform()
    from dragoman.mcp.transports import stdio

    options = Options(
        find(arguments.client_revision), find(arguments.server_revision), policy_from(arguments)
    )
    with ExitStack() as stack:
        report = None
        if arguments.report:
            report = stack.enter_context(open(arguments.report, "ab", 0, opener=_privately))
        log = stack.enter_context(closing(OperatorLog(report)))
        stdio.run(_serve(arguments, options, log))
    return 0


def _privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


async def _serve(arguments: Namespace, options: Options, log: OperatorLog) -> None:
    from asyncio import get_running_loop

    from dragoman.mcp.transports.process import ProcessServer
    from dragoman.mcp.transports.stdio import StdioClient

    loop = get_running_loop()
    host = Host(options, loop.call_later, log)
    server = ProcessServer(loop, host, arguments.command, log.relay, arguments.stall_timeout)
    server.upstream.connect()
    await StdioClient(server).serve()
