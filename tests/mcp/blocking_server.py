"""A 2025-11-25 server that takes one request at a time, and keeps what a session may keep.

Its cursors count from 1 in each process, and it asks for a client's roots only once.
"""

import json
import os
import sys
import time

PAGES = [["sleep", "pid"], ["roots"]]
cursors, roots = {}, None
broken_page = sys.argv[1:] and int(sys.argv[1])


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    """Unbuffered, so that what it has not got to yet stays unread."""
    line = b""
    while not line.endswith(b"\n"):
        line += os.read(0, 1) or sys.exit()
    return json.loads(line)


def call(name, arguments):
    global roots
    if name == "sleep":
        time.sleep(arguments["seconds"])
    elif name == "roots":
        if roots is None:
            say(id="roots", method="roots/list")
            roots = receive()["result"]["roots"]
        return f"{roots[0]['uri']} {os.getpid()}"
    return str(os.getpid())


def list_tools(cursor):
    page = 0 if cursor is None else cursors.get(cursor)
    if page is None:
        return {"error": {"code": -32602, "message": "unknown cursor"}}
    if page + 1 == broken_page:
        return {"error": {"code": -32603, "message": "database is down"}}
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in PAGES[page]]
    result = {"tools": tools, "_meta": {"test/pid": os.getpid()}}
    if page + 1 < len(PAGES):
        result["nextCursor"] = str(len(cursors) + 1)
        cursors[result["nextCursor"]] = page + 1
    return {"result": result}


while True:
    message = receive()
    id, method, params = message.get("id"), message.get("method"), message.get("params", {})
    if method == "initialize":
        info = {"serverInfo": {"name": "blocking", "version": "1"}, "capabilities": {"tools": {}}}
        say(id=id, result={"protocolVersion": "2025-11-25", **info})
    elif method == "tools/list":
        say(id=id, **list_tools(params.get("cursor")))
    elif method == "tools/call":
        text = call(params["name"], params["arguments"])
        say(id=id, result={"content": [{"type": "text", "text": text}]})
    elif id is not None:
        say(id=id, error={"code": -32601, "message": "Method not found"})
