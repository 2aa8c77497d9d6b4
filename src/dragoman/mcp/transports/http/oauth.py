"""The settings for signing in to a server with OAuth."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable
from subprocess import DEVNULL
from typing import Final

from dragoman.ir.extensions import Frozen

_BROWSER: Final = "import sys, webbrowser; webbrowser.open(sys.argv[1])"


async def open_browser(url: str) -> None:
    """From a process of its own, since a browser may use the streams that carry the protocol."""
    command = (sys.executable, "-I", "-c", _BROWSER, url)
    await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)


class OAuth(Frozen, frozen=True):
    """How to sign in. Without `client_id` or `metadata_url`, a client is registered on the spot.

    `port` is that of the redirect to `http://127.0.0.1:PORT/callback`; 0 means any that is free.
    """

    client_id: str | None = None
    client_secret: str | None = None
    metadata_url: str | None = None
    port: int = 0
    open_page: Callable[[str], Awaitable[None]] = open_browser

    def __repr__(self) -> str:
        return f"OAuth(client_id={self.client_id!r})"
