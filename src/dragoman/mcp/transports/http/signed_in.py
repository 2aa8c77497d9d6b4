"""Requests to a server that may ask its user to sign in."""

from __future__ import annotations

from aiohttp import ClientResponse
from yarl import URL

from dragoman.errors import RefusedError
from dragoman.http.client import Endpoint, HttpClient
from dragoman.mcp.transports.http.sign_in import SignIn

_ACCESS_REFUSED = (401, 403)


class SignedInClient(HttpClient):
    """Sends the user's OAuth token with each request, and gets a new one when that is refused."""

    def __init__(self, endpoint: Endpoint, sign_in: SignIn | None) -> None:
        super().__init__(endpoint)
        self.sign_in = sign_in

    async def request(
        self, method: str, url: URL, headers: dict[str, str], body: bytes | None = None
    ) -> ClientResponse:
        """Also raises `RefusedError` if the server still refuses access."""
        send, token = super().request, self._token_headers()
        response = await send(method, url, headers | token, body)
        if response.status not in _ACCESS_REFUSED:
            return response
        response.close()
        if self.sign_in is not None and method != "DELETE":
            response = await self.sign_in.answer(
                response, token, lambda new_token: send(method, url, headers | new_token, body)
            )
        if response.status in _ACCESS_REFUSED:
            response.close()
            raise RefusedError(f"{self.endpoint.origin} refused access (HTTP {response.status})")
        return response

    def hide_secrets(self, text: str) -> str:
        return self.endpoint.hide_secrets(text, self._token_headers().values())

    def _token_headers(self) -> dict[str, str]:
        return self.sign_in.headers() if self.sign_in else {}
