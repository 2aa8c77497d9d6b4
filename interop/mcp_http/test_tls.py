"""Every way by which the command reaches HTTPS verifies the certificate, and can trust one."""

import asyncio
import contextlib
import json
import ssl
import subprocess
import sys

import pytest
from aiohttp import web

from tests.mcp.listening import free_port
from tests.mcp.test_http_calling import GREETING
from tests.mcp.test_https import self_signed
from tests.support.command import DRAGOMAN

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": GREETING["serverInfo"]}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
BROWSER = "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1])\n"
WAYS = {
    "direct": ("{sealed}/mcp", {}),
    "redirect": ("{sealed}/moved", {}),
    "tunnel": ("https://mcp.test/mcp", {"HTTPS_PROXY": "{tunnel}"}),
    "sealed tunnel": ("https://mcp.test/mcp", {"HTTPS_PROXY": "{sealed_tunnel}"}),
    "sealed proxy": ("http://mcp.test/mcp", {"HTTP_PROXY": "{sealed}"}),
    "sign-in": ("{plain}/guarded", {}),
}


class Sites:
    """A server and a proxy, each with and without TLS. `heard` is what came through TLS."""

    def __init__(self, identity):
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._tls.load_cert_chain(identity)
        names = ("plain", "sealed", "tunnel", "sealed_tunnel")
        self._ports = {name: free_port() for name in names}
        self.urls = {
            name: f"{'https' if 'sealed' in name else 'http'}://127.0.0.1:{port}"
            for name, port in self._ports.items()
        }
        self.heard = []

    async def run(self, command, url):
        loop, servers = asyncio.get_running_loop(), []
        for name, port in self._ports.items():
            place = {"host": "127.0.0.1", "port": port}
            place["ssl"] = self._tls if "sealed" in name else None
            if "tunnel" in name:
                servers.append(await asyncio.start_server(self._tunnel, **place))
            else:
                servers.append(await loop.create_server(web.Server(self._answer), **place))
        words = [*DRAGOMAN, command, "--server-revision=2025-11-25", url.format(**self.urls)]
        try:
            done = await asyncio.to_thread(
                subprocess.run, words, input=INITIALIZE, capture_output=True, text=True, timeout=60
            )
        finally:
            for server in servers:
                server.close()
        return done.stdout + done.stderr

    async def _tunnel(self, reader, writer):
        async def copy(source, sink):
            with contextlib.closing(sink), contextlib.suppress(OSError):
                while data := await source.read(1 << 16):
                    sink.write(data)

        await reader.readuntil(b"\r\n\r\n")
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._ports["sealed"])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def _answer(self, request):
        path, query = request.path, request.query
        plain, sealed = self.urls["plain"], self.urls["sealed"]
        if request.transport.get_extra_info("ssl_object"):
            self.heard.append(path)
        documents = {
            "/.well-known/oauth-protected-resource/guarded": {
                "resource": f"{plain}/guarded",
                "authorization_servers": [sealed],
            },
            "/.well-known/oauth-authorization-server": {
                "issuer": sealed,
                "authorization_endpoint": f"{plain}/consent",
                "registration_endpoint": f"{sealed}/register",
                "token_endpoint": f"{sealed}/token",
                "code_challenge_methods_supported": ["S256"],
            },
            "/token": {"access_token": "hunter2", "token_type": "Bearer"},
        }
        if path in documents:
            return web.json_response(documents[path])
        if path == "/register":
            return web.json_response(await request.json() | {"client_id": "c"}, status=201)
        if path == "/consent":
            raise web.HTTPFound(f"{query['redirect_uri']}?code=k&state={query['state']}")
        if path == "/moved":
            raise web.HTTPTemporaryRedirect(f"{sealed}/mcp")
        if path == "/guarded" and request.headers.get("Authorization") != "Bearer hunter2":
            return web.Response(status=401)
        message = await request.json() if request.method == "POST" else {}
        if "id" not in message:
            return web.Response(status=202 if message else 405)
        greeting = GREETING | {"serverInfo": {"name": "reached", "version": "1"}}
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": greeting})


@pytest.fixture
def visit(tmp_path, monkeypatch):
    """Gives what the command printed, and what it sent through TLS."""
    (identity := tmp_path / "identity.pem").write_bytes(self_signed())
    (browser := tmp_path / "browser").write_text(f"#!{sys.executable}\n{BROWSER}")
    browser.chmod(0o700)

    def run(command, url, variables, *, is_trusted):
        sites = Sites(identity)
        settings = {name: value.format(**sites.urls) for name, value in variables.items()}
        settings |= {"HOME": tmp_path, "BROWSER": browser}
        settings |= {"SSL_CERT_FILE": identity} if is_trusted else {}
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
        return asyncio.run(sites.run(command, url)), sites.heard

    return run


@pytest.mark.parametrize("command", ["probe", "bridge"])
@pytest.mark.parametrize("way", WAYS)
def test_a_trusted_certificate_is_accepted(visit, command, way):
    said, heard = visit(command, *WAYS[way], is_trusted=True)
    assert "reached" in said
    assert ("/token" if way == "sign-in" else "/mcp") in heard


@pytest.mark.parametrize("way", WAYS)
def test_nothing_is_sent_past_an_unknown_certificate(visit, way):
    said, heard = visit("probe", *WAYS[way], is_trusted=False)
    assert "cannot be verified" in said
    assert heard == []


def test_a_trusted_certificate_of_another_host_is_refused(visit):
    said, heard = visit("probe", "https://other.test/mcp", WAYS["tunnel"][1], is_trusted=True)
    assert "cannot be verified" in said
    assert heard == []


def test_a_redirect_from_http_to_https_is_not_followed(visit):
    said, heard = visit("probe", "{plain}/moved", {}, is_trusted=True)
    assert "another origin, https://127.0.0.1" in said
    assert heard == []
