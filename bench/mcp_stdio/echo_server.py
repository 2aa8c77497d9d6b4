"""echo_server.py {sessions|stateless}: a server of one era that costs next to nothing.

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


rest, out = b"", sys.stdout.buffer
while chunk := os.read(0, 1 << 16):
    *lines, rest = (rest + chunk).split(b"\n")
    for message in map(json.loads, lines):
        if "id" in message and "method" in message:
            said = outcome(message["method"], message.get("params"))
            out.write(
                b'{"jsonrpc":"2.0","id":%b,%b}\n' % (json.dumps(message["id"]).encode(), said)
            )
    out.flush()
