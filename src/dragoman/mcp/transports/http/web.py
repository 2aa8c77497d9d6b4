"""Requests to a server's URL: its headers, redirects and sign-in, with no secret in any error."""

from __future__ import annotations

import os
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Final
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import ClientResponse
from yarl import URL

from dragoman import __version__
from dragoman.errors import InputError, RefusedError, UsageError
from dragoman.mcp.transports.http.access import is_loopback
from dragoman.mcp.transports.http.events import EVENT_STREAM, MAX_EVENT_BYTES
from dragoman.mcp.transports.http.mirror import TOKEN

if TYPE_CHECKING:
    from dragoman.mcp.transports.http.oauth import SignIn

BREAKS: Final = (aiohttp.ClientError, OSError)
FAULTS: Final = (*BREAKS, InputError, RefusedError)
"""What a request may raise. `Site.explain` words it."""

_USUAL_HEADERS: Final = {
    "Accept": f"application/json, {EVENT_STREAM}",
    "Content-Type": "application/json",
    "User-Agent": f"dragoman/{__version__}",
}
_TIMEOUT: Final = aiohttp.ClientTimeout(total=None, sock_connect=30)
_IDLE_SECONDS: Final = 3
"""Less than servers keep a connection. A request that met its closing could not be sent again."""
_MAX_REDIRECTS: Final = 3
_SCHEMES: Final = ("http", "https")
_SHORTEST_SECRET: Final = 6


class Site:
    """A server's URL, and what is sent there. Messages name only its origin."""

    def __init__(
        self, url: str, headers: Mapping[str, str] | None = None, sign_in: SignIn | None = None
    ) -> None:
        try:
            self.url = URL(url)
            self.name = str(self.url.origin())
        except ValueError:
            raise UsageError("the server's URL is malformed") from None
        if self.url.scheme not in _SCHEMES:
            raise UsageError("the server's URL must start with http:// or https://")
        self.headers = dict(headers or {})
        for name, value in self.headers.items():
            if not TOKEN.fullmatch(name) or not value.isprintable():
                raise UsageError("a header for the server has a malformed name or value")
        is_authorized = self.url.user or "authorization" in map(str.lower, self.headers)
        self.sign_in = None if is_authorized else sign_in
        self.proxy = _proxy_for(self.url)
        needs_tls = self.url.scheme == "https" or self.proxy is not None
        self.tls = ssl.create_default_context() if needs_tls else None
        """Its own, since the command leaves aiohttp's without certificates."""

    def explain(self, fault: BaseException) -> str:
        """aiohttp's own words may hold the whole URL, and the headers."""
        if isinstance(fault, InputError | RefusedError):
            return str(fault)
        name = self.name if self.proxy is None else f"{self.name} through {self.proxy.origin()}"
        if isinstance(fault, aiohttp.ClientConnectorCertificateError):
            return f"the certificate of {name} cannot be verified"
        if isinstance(fault, aiohttp.ClientHttpProxyError):
            return f"cannot connect to {name}: the proxy answered HTTP {fault.status}"
        if isinstance(fault, aiohttp.ClientConnectorError):
            number = fault.errno or 0
            is_plain = number > 0 and not isinstance(fault, aiohttp.ClientSSLError)
            cause = os.strerror(number) if is_plain else fault.strerror
            return f"cannot connect to {name}: {cause}"
        return f"the connection to {name} failed ({type(fault).__name__})"

    def scrubbed(self, text: str) -> str:
        """Words of the server, which may repeat what it was sent."""
        sent = [*self.headers.values(), *self.url.query.values(), self.url.password or ""]
        sent += self.sign_in.headers().values() if self.sign_in else ()
        for secret in re.findall(rf"\S{{{_SHORTEST_SECRET},}}", " ".join(sent)):
            text = text.replace(secret, "[hidden]")
        return text


def _proxy_for(url: URL) -> URL | None:
    host = url.host or ""
    given = None if is_loopback(host) or proxy_bypass(host) else getproxies().get(url.scheme)
    if given is None:
        return None
    with suppress(ValueError):
        proxy = URL(given if "://" in given else f"http://{given}")
        if proxy.scheme in _SCHEMES and proxy.host:
            return proxy
    raise UsageError(f"{url.scheme.upper()}_PROXY must name an http:// or https:// proxy")


class Web:
    """The connections and cookies of one MCP connection."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._moved: dict[URL, URL] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=site.tls or True
            ),
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            headers={**_USUAL_HEADERS, **site.headers},
            timeout=_TIMEOUT,
            proxy=site.proxy,
            read_bufsize=1 << 20,
        )

    async def close(self) -> None:
        await self._session.close()

    async def request(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None = None
    ) -> ClientResponse:
        """Raises one of `FAULTS`, also if the server refuses the bridge's credentials."""
        sign_in = self._site.sign_in
        token = sign_in.headers() if sign_in else {}
        response = await self._send(method, url, headers | token, body)
        if response.status not in (401, 403):
            return response
        response.close()
        if sign_in is not None and method != "DELETE":
            response = await sign_in.answer(
                response, token, lambda new: self._send(method, url, headers | new, body)
            )
        if response.status in (401, 403):
            response.close()
            raise RefusedError(f"{self._site.name} refused access (HTTP {response.status})")
        return response

    async def _send(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None
    ) -> ClientResponse:
        target = self._moved.get(url, url) if self._moved else url
        for _ in range(_MAX_REDIRECTS):
            response = await self._session.request(
                method, target, headers=headers, data=body, allow_redirects=False
            )
            if response.status not in (307, 308):
                return response
            response.release()
            target = self._moved[url] = within_origin(target, response.headers.get("Location", ""))
        raise RefusedError(f"{self._site.name} redirects without end")


def within_origin(base: URL, reference: str) -> URL:
    """Where a server points. Its headers must not follow it to any other origin."""
    try:
        target = base.join(URL(reference))
        if (target.scheme, target.host, target.port) == (base.scheme, base.host, base.port):
            return target
        other = f"another origin, {target.origin()}"
    except ValueError:
        other = "a malformed URL"
    raise RefusedError(f"{base.origin()} points to {other}, which is not followed")


async def body_of(response: ClientResponse) -> bytes:
    parts, size = [], 0
    while not response.content.at_eof():
        parts.append(await response.content.readany())
        size += len(parts[-1])
        if size > MAX_EVENT_BYTES:
            raise InputError(f"the answer is over the limit of {MAX_EVENT_BYTES >> 20} MiB")
    return b"".join(parts)
