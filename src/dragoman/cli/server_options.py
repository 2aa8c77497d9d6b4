"""The arguments by which `bridge`, `probe` and `call` name an MCP server."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable

from dragoman.errors import InputError, UsageError
from dragoman.ir.extensions import Frozen
from dragoman.mcp.revisions import REVISIONS
from dragoman.mcp.transports import targets
from dragoman.mcp.transports.base import CLIENT_SECRET_VARIABLE, HEADERS_VARIABLE, Connect
from dragoman.mcp.transports.http.oauth import OAuth
from dragoman.mcp.transports.stdio.process import STALL_SECONDS


class NamedServer(Frozen, frozen=True):
    """A server as the command line names it: a URL with its credentials, or a command's words."""

    target: str | list[str]
    headers: dict[str, str] | None = None
    oauth: OAuth | None = None

    def connector(
        self,
        on_stderr: Callable[[bytes], None],
        note: Callable[[str], None],
        stall_seconds: float = STALL_SECONDS,
    ) -> Connect:
        if isinstance(self.target, str):
            return targets.to_url(self.target, self.headers, self.oauth, note)
        return targets.to_command(self.target, on_stderr, stall_seconds)


def add_server_arguments(parser: ArgumentParser, metavar: str = "URL | COMMAND") -> None:
    parser.add_argument(
        "server", nargs="+", metavar=metavar, help="the server; a command comes after --"
    )
    add_revision_option(parser, "--server-revision")
    group = parser.add_argument_group("a server at a URL")
    group.add_argument("--headers-file", metavar="FILE", help="headers, one `Name: value` a line")
    group.add_argument(
        "--oauth-client",
        metavar="ID",
        help="a registered client's id, or the URL of its metadata; default: register one",
    )
    group.add_argument(
        "--oauth-port", type=port, default=0, metavar="PORT", help="where the sign-in returns to"
    )


def add_revision_option(parser: ArgumentParser, flag: str) -> None:
    names = [revision.name for revision in REVISIONS]
    parser.add_argument(
        flag, choices=names, metavar="R", help=f"{', '.join(names)}; default: detected"
    )


def named_server(words: list[str], arguments: Namespace) -> NamedServer:
    """The server that `words` name, with the credentials in `arguments` and the environment."""
    if not targets.is_url(words[0]):
        refuse_unused(arguments, "a URL", "headers_file", "oauth_client", "oauth_port")
        return NamedServer(words)
    if len(words) > 1:
        raise UsageError("give either a URL or a command")
    client, secret = arguments.oauth_client, read_secret(None, CLIENT_SECRET_VARIABLE)
    id, metadata_url = (None, client) if targets.is_url(client or "") else (client, None)
    headers = _parse_headers(read_secret(arguments.headers_file, HEADERS_VARIABLE) or "")
    return NamedServer(words[0], headers, OAuth(id, secret, metadata_url, arguments.oauth_port))


def add_access_options(options: _ActionsContainer) -> None:
    """Who may call a server of ours."""
    options.add_argument("--token-file", metavar="FILE", help="the token that clients must send")
    for flag, metavar in (("--allow-host", "NAME"), ("--allow-origin", "ORIGIN")):
        text = "accept it besides loopback; may be repeated"
        options.add_argument(flag, action="append", default=[], metavar=metavar, help=text)


def address(text: str) -> tuple[str, int]:
    host, _, number = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", port(number)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is no port")
    return int(text)


def read_secret(path: str | None, variable: str) -> str | None:
    """The file's text if a path is given, and otherwise the environment variable's."""
    if path is None:
        return os.environ.get(variable, "").strip() or None
    try:
        with open(path, encoding="utf-8-sig") as file:
            return file.read().strip()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8") from None


def refuse_unused(arguments: Namespace, needed: str, *names: str) -> None:
    """Raises `UsageError` if any of these options is given, since they need `needed`."""
    for name in names:
        if getattr(arguments, name):
            raise UsageError(f"--{name.replace('_', '-')} has no effect without {needed}")


def _parse_headers(text: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(text.splitlines(), 1):
        if found := re.fullmatch(r"\s*([^\s:]+)\s*:(.*)", line):
            headers[found[1]] = found[2].strip()
        elif line.strip():
            raise UsageError(f"line {number} of the headers is not `Name: value`")
    return headers
