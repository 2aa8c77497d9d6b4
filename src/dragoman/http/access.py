"""Who may use a server: the checks on a request's `Host`, `Origin` and token."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from typing import Final

from dragoman.errors import UsageError
from dragoman.http.asgi import HeaderList, Headers, HttpError, Scope

TOKEN_VARIABLE: Final = "DRAGOMAN_TOKEN"

_AUTHORITY: Final = r"(?:\[([0-9a-f:.]+)\]|([^\s:/@?#\[\]]+))(?::\d*)?"
_CHALLENGE: Final = ((b"www-authenticate", b"Bearer"),)


@lru_cache(256)
def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def bearer_token(headers: Headers) -> bytes | None:
    """The token in a request's `Authorization` header, if it has one."""
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    return token.strip() if scheme.lower() == b"bearer" else None


class Access:
    """The rules of one server. Loopback hosts and origins are always allowed.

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
            raise UsageError("an allowed host is one name, such as api.example.com")
        if not all(re.fullmatch(rb"null|[^/*]+://[^/*]+", origin) for origin in self._origins):
            raise UsageError(
                "an allowed origin is a scheme and a host, such as https://example.com"
            )

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def cors_headers(self, headers: Headers, exposed: bytes = b"www-authenticate") -> HeaderList:
        """What lets a page of an allowed origin read the response and its `exposed` headers."""
        if headers.get(b"origin") not in self._origins:
            return ()
        return (
            (b"access-control-allow-origin", headers[b"origin"]),
            (b"access-control-allow-methods", b"GET, POST, DELETE"),
            (b"access-control-allow-headers", headers.get(b"access-control-request-headers", b"*")),
            (b"access-control-expose-headers", exposed),
            (b"vary", b"origin"),
        )

    def check_host_and_origin(self, scope: Scope, headers: Headers) -> None:
        """Raises `HttpError` for a request that a foreign page may have made a browser send."""
        if not self._allows_host(_host_in(headers.get(b"host", b""))):
            raise HttpError(403, "this Host is not allowed")
        if b"origin" in headers and not self._allows_origin(headers[b"origin"]):
            raise HttpError(403, "this Origin is not allowed")
        address, port = scope.get("server") or (None, None)
        is_local = port is None or is_loopback(address)  # A Unix socket has no port.
        if not (is_local or self._token or self._hosts):
            raise HttpError(403, "without a token, only loopback is served")

    def check_token(self, given: bytes | None) -> None:
        """Raises `HttpError` unless the client has given the token, or none is needed."""
        if self._token is not None and not compare_digest(given or b"", self._token):
            raise HttpError(401, "the token is missing or wrong", _CHALLENGE)

    def _allows_host(self, host: str) -> bool:
        # DNS rebinding needs a name, so an IP address is safe.
        return is_loopback(host) or host in self._hosts or (self.has_token and _is_address(host))

    def _allows_origin(self, origin: bytes) -> bool:
        scheme, _, authority = origin.partition(b"://")
        is_local_page = scheme in (b"http", b"https") and is_loopback(_host_in(authority))
        return is_local_page or origin in self._origins


@lru_cache(256)
def _host_in(authority: bytes) -> str:
    """The host in `HOST[:PORT]`, or "" if that is malformed."""
    found = re.fullmatch(_AUTHORITY, authority.decode("latin-1").lower())
    return (found[1] or found[2]) if found else ""


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
