import pytest

from dragoman import UsageError
from dragoman.http.access import Access
from dragoman.http.asgi import HttpError


@pytest.mark.parametrize(
    ("access", "headers", "local", "is_allowed"),
    [
        (Access(), {b"host": b"[::1]:80", b"origin": b"http://localhost:3000"}, "::1", True),
        (Access(), {b"host": b"localhost.example"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost@example"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost", b"origin": b"null"}, "127.0.0.1", False),
        (Access(), {b"host": b"localhost"}, "192.0.2.1", False),
        (Access(), {}, "127.0.0.1", False),
        (Access("t"), {b"host": b"192.0.2.1:80"}, "192.0.2.1", True),
        (Access("t"), {b"host": b"mcp.example"}, "192.0.2.1", False),
        (Access("t", ["MCP.example"]), {b"host": b"mcp.example:443"}, "192.0.2.1", True),
    ],
)
def test_hosts_and_origins(access, headers, local, is_allowed):
    try:
        access.check_host_and_origin({"server": (local, 80)}, headers)
    except HttpError as refusal:
        assert (is_allowed, refusal.status) == (False, 403)
    else:
        assert is_allowed


def test_an_empty_token_opens_nothing():
    with pytest.raises(UsageError):
        Access("")
