"""Who may use an endpoint."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from typing import Final

from dragoman.errors import UsageError
from dragoman.mcp.transports.http.asgi import HeaderList, Refusal, Scope
from dragoman.mcp.transports.http.mirror import Headers

_AUTHORITY: Final = r"(?:\[([0-9a-f:.]+)\]|([^\s:/@?#\[\]]+))(?::\d*)?"
_CHALLENGE: Final = ((b"www-authenticate", b"Bearer"),)


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(256)
def _host_in(authority: bytes) -> str:
    found = re.fullmatch(_AUTHORITY, authority.decode("latin-1").lower())
    return (found[1] or found[2]) if found else ""


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


class Access:
    """Loopback names and pages are always let in, and `hosts` and `origins` besides.

    Without a token or `hosts`, only connections to a loopback address are served.
    """

    def __init__(
        self, token: str | None = None, hosts: Iterable[str] = (), origins: Iterable[str] = ()
    ) -> None:
        if token is not None and not re.fullmatch(r"[!-~]+", token):
            raise UsageError("the token must be visible ASCII, without spaces, and not empty")
        if isinstance(hosts, str) or isinstance(origins, str):
            raise UsageError("hosts and origins are each a list")
        self._token = None if token is None else token.encode()
        self._hosts = {_host_in(host.encode()) or host for host in hosts}
        self._origins = {origin.lower().rstrip("/").encode() for origin in origins}
        # Any other spelling would match no request, and nothing would say why.
        if any(re.search("[/*]", host) for host in self._hosts):
            raise UsageError("an allowed host is one name, such as mcp.example.com")
        if not all(re.fullmatch(rb"null|[^/*]+://[^/*]+", origin) for origin in self._origins):
            raise UsageError(
                "an allowed origin is a scheme and a host, such as https://example.com"
            )

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def sharing(self, headers: Headers) -> HeaderList:
        """What lets a page read the reply, if its origin was named."""
        if headers.get(b"origin") not in self._origins:
            return ()
        return (
            (b"access-control-allow-origin", headers[b"origin"]),
            (b"access-control-allow-methods", b"GET, POST, DELETE"),
            (b"access-control-allow-headers", headers.get(b"access-control-request-headers", b"*")),
            (b"access-control-expose-headers", b"mcp-session-id, www-authenticate"),
            (b"vary", b"origin"),
        )

    def check_place(self, scope: Scope, headers: Headers) -> None:
        """Raises `Refusal` for a request that a foreign page may have made a browser send."""
        host, origin = _host_in(headers.get(b"host", b"")), headers.get(b"origin")
        # An address cannot be rebound as a name can.
        if not (is_loopback(host) or host in self._hosts or (self._token and _is_address(host))):
            raise Refusal(403, "this Host is not allowed")
        if not (origin is None or origin in self._origins):
            scheme, _, authority = origin.partition(b"://")
            if scheme not in (b"http", b"https") or not is_loopback(_host_in(authority)):
                raise Refusal(403, "this Origin is not allowed")
        address, port = scope.get("server") or (None, None)
        if not (self._token or self._hosts or port is None or is_loopback(address)):
            raise Refusal(403, "without a token, only loopback is served")

    def check_token(self, headers: Headers) -> None:
        if self._token is not None:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not compare_digest(token.strip(), self._token):
                raise Refusal(401, "the bearer token is missing or wrong", headers=_CHALLENGE)
