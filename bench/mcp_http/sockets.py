"""The driver's wire for HTTP: a kept connection for each call in flight."""

import json
import re
import select
import socket
import time

from bench.mcp_stdio.driver import PATIENCE

VERSION = "io.modelcontextprotocol/protocolVersion"


def _parsed(data):
    """A response's head and body, or None while it is not whole."""
    head, gap, _ = data[:4096].partition(b"\r\n\r\n")
    at = len(head) + len(gap)
    if not gap:
        return None
    if b"transfer-encoding: chunked" not in head.lower():
        size = re.search(rb"content-length: *(\d+)", head, re.IGNORECASE)
        return (head, data[at:]) if len(data) - at >= int(size[1] if size else 0) else None
    if not data.endswith(b"\r\n0\r\n\r\n"):
        return None
    chunks = []
    while size := int(data[at : (end := data.index(b"\r\n", at))], 16):
        chunks.append(data[end + 2 : end + 2 + size])
        at = end + size + 4
    return head, b"".join(chunks)


class Sockets:
    def __init__(self, port):
        self._port, self._session = port, {}
        self._idle, self._busy = [], {}
        deadline = time.perf_counter() + PATIENCE
        while not self._idle:
            try:
                self._idle.append(self._connect())
            except ConnectionError:
                assert time.perf_counter() < deadline, "nothing listens"
                time.sleep(0.003)

    def _connect(self):
        connection = socket.create_connection(("127.0.0.1", self._port))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def send(self, message):
        body, params = json.dumps(message), message.get("params", {})
        headers = {
            "Host": f"127.0.0.1:{self._port}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "Content-Length": len(body),
            **self._session,
        }
        if "_meta" in params:
            headers["MCP-Protocol-Version"] = params["_meta"][VERSION]
            headers["Mcp-Method"] = message["method"]
            headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        connection = self._idle.pop() if self._idle else self._connect()
        connection.sendall(f"POST /mcp HTTP/1.1\r\n{lines}\r\n{body}".encode())
        self._busy[connection] = bytearray()
        while "id" not in message and self._busy:
            self.receive()

    def receive(self):
        ready = select.select(list(self._busy), [], [], PATIENCE)[0]
        assert ready, "no reply"
        messages = []
        for connection in ready:
            chunk = connection.recv(1 << 18)
            assert chunk, "the connection was closed"
            self._busy[connection] += chunk
            if response := _parsed(self._busy[connection]):
                del self._busy[connection]
                self._idle.append(connection)
                messages += self._messages_in(*response)
        return messages

    def _messages_in(self, head, body):
        assert head[9:10] == b"2", (head, body[:200])
        if not self._session and (
            id := re.search(rb"\nmcp-session-id: *(\S+)", head, re.IGNORECASE)
        ):
            self._session = {"Mcp-Session-Id": id[1].decode(), "MCP-Protocol-Version": "2025-11-25"}
        texts = (
            re.findall(rb"^data: ?(.*)", body, re.MULTILINE) if b"event-stream" in head else [body]
        )
        return [json.loads(text) for text in texts if text.startswith(b"{")]
