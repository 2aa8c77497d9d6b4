"""A server of revision 2025-06-18 whose tools each misbehave in one way."""

import json
import os
import signal
import subprocess
import sys
import time

TOOL = {"name": "echo", "title": "Echo", "inputSchema": {"type": "object"}}


def answer(id, result):
    return json.dumps({"jsonrpc": "2.0", "id": id, "result": result}).encode() + b"\n"


def run(id, name, words=""):
    line = answer(id, {"content": [{"type": "text", "text": words}]})
    if name == "die":
        os._exit(3)
    elif name == "noise":
        return b'starting\n{"level": "info", "method": "GET"}\n\xff\n\nno newline' + line
    elif name == "torn":
        return line[:-9] + b"\n"
    elif name == "malformed":
        return b'{"jsonrpc": "2.0", "id": %d, "error": "oops"}\n' % id
    elif name == "flood":
        for _ in range(64):
            sys.stderr.write("x" * (1 << 20))
    elif name == "chatter":
        news = {"jsonrpc": "2.0", "method": "acme/news", "params": {"text": "x" * (1 << 20)}}
        sys.stdout.buffer.writelines(100 * [json.dumps(news).encode() + b"\n"])
    elif name == "audio":
        return answer(id, {"content": [{"type": "audio", "data": "AA==", "mimeType": "audio/wav"}]})
    elif name == "spawn":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
        return run(id, "echo", f"{os.getpid()} {child.pid}")
    return line


for line in sys.stdin.buffer:
    request = json.loads(line)
    method, params, id = request["method"], request.get("params", {}), request.get("id")
    if id is None:
        continue
    if method == "initialize":
        named = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "unruly", "version": "1"}}
        reply = answer(id, named | {"capabilities": {"tools": {}}})
    elif method == "tools/list":
        reply = answer(id, {"tools": [TOOL]})
    elif method == "tools/call":
        reply = run(id, params["name"], params["arguments"]["words"])
    else:
        reply = b'{"jsonrpc": "2.0", "id": %d, "error": {"code": -32601, "message": ""}}\n' % id
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()
    if params.get("name") == "shut":
        os.close(0)
    if params.get("name") in ("stall", "shut", "spawn"):
        time.sleep(60)
