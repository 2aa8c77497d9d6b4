"""echo_server.py {sessions|stateless} [PORT]: a server of one era that costs next to nothing.

Its tool `echo` returns its text, and `big` returns 1 MB of text.
"""

import json
import os
import sys

STATELESS = sys.argv[1] == "stateless"
INFO = {"name": "echo", "version": "1"}
TOOLS = [
    {"name": "echo", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}},
    {"name": "big", "inputSchema": {"type": "object"}},
]
if STATELESS:
    CACHED = {"resultType": "complete", "ttlMs": 3_600_000, "cacheScope": "public"}
    NAMED = {
        "supportedVersions": ["2026-07-28"],
        "_meta": {"io.modelcontextprotocol/serverInfo": INFO},
    }
    RESULTS = {
        "server/discover": CACHED | NAMED | {"capabilities": {"tools": {}}},
        "tools/list": CACHED | {"tools": TOOLS},
    }
else:
    NAMED = {"protocolVersion": "2025-11-25", "serverInfo": INFO}
    RESULTS = {
        "initialize": NAMED | {"capabilities": {"tools": {}}},
        "tools/list": {"tools": TOOLS},
        "ping": {},
    }
TAIL = b',"resultType":"complete"' if STATELESS else b""
BIG = json.dumps(("x" * 99 + "\n") * 10_000).encode()


def outcome(method, params):
    if method == "tools/call":
        text = BIG if params["name"] == "big" else json.dumps(params["arguments"]["text"]).encode()
        return b'"result":{"content":[{"type":"text","text":%b}]%b}' % (text, TAIL)
    if method in RESULTS:
        return b'"result":' + json.dumps(RESULTS[method]).encode()
    return b'"error":{"code":-32601,"message":"Method not found"}'


def answer_to(text):
    message = json.loads(text)
    if "id" not in message or "method" not in message:
        return b""
    said = outcome(message["method"], message.get("params"))
    return b'{"jsonrpc":"2.0","id":%b,%b}\n' % (json.dumps(message["id"]).encode(), said)


def on_stdio():
    rest, out = b"", sys.stdout.buffer
    while chunk := os.read(0, 1 << 16):
        *lines, rest = (rest + chunk).split(b"\n")
        out.writelines(map(answer_to, lines))
        out.flush()


def reply_to(request):
    """The HTTP response, or None while the request is not whole."""
    head, gap, body = request.partition(b"\r\n\r\n")
    if not gap or len(body) < int(
        head.lower().partition(b"content-length:")[2].split(b"\r")[0] or 0
    ):
        return None
    body = answer_to(body) if head.startswith(b"POST") else None
    status = 405 if body is None else 200 if body else 202
    headers = b"Content-Type: application/json\r\nContent-Length: %d" % len(body or b"")
    return b"HTTP/1.1 %d X\r\n%b\r\n\r\n%b" % (status, headers, body or b"")


def on_http(port):
    import select
    import socket

    listener, unread = socket.create_server(("127.0.0.1", port)), {}
    while True:
        for ready in select.select([listener, *unread], [], [])[0]:
            if ready is listener:
                unread[listener.accept()[0]] = b""
                continue
            try:
                chunk = ready.recv(1 << 16)
                unread[ready] += chunk
                if reply := reply_to(unread[ready]):
                    unread[ready] = b""
                    ready.sendall(reply)
            except ConnectionError:
                chunk = b""
            if not chunk:
                del unread[ready]
                ready.close()


if sys.argv[2:]:
    on_http(int(sys.argv[2]))
else:
    on_stdio()
