"""crowd_server.py [LEDGER]: a 2025-11-25 server whose tools repeat the `word` that they are given.

Nothing that it asks or logs names its call. It ignores cancellation, and notes each call in LEDGER.
"""

import json
import os
import sys
from itertools import count
from threading import Lock, Timer

LEDGER = os.open(
    sys.argv[1] if sys.argv[1:] else os.devnull, os.O_WRONLY | os.O_APPEND | os.O_CREAT
)
OFFERS = {"tools": {}, "logging": {}, "resources": {"subscribe": True}}
GREETING = {"protocolVersion": "2025-11-25", "capabilities": OFFERS}
FORM = {"type": "object", "properties": {"word": {"type": "string"}}}
lock, ids, asked, kept, watched = Lock(), count(), {}, [], set()


def say(**message):
    with lock:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def finish(id, text):
    say(id=id, result={"content": [{"type": "text", "text": str(text)}]})


def ask(id, word):
    asked[question := next(ids)] = id
    params = {"message": word, "requestedSchema": FORM}
    say(id=question, method="elicitation/create", params=params)


def call(id, name, word, seconds, token):
    os.write(LEDGER, f"{word}\n".encode())
    if token is not None:
        progress = {"progressToken": token, "progress": 1, "message": word}
        say(method="notifications/progress", params=progress)
    if name == "log":
        say(method="notifications/message", params={"level": "info", "data": word})
    elif name == "keep":
        kept.append(word)
        word = " ".join(kept)
    elif name == "touch":
        for uri in watched:
            say(method="notifications/resources/updated", params={"uri": uri})
    elif name == "flood":
        for _ in range(int(word)):
            say(method="notifications/message", params={"level": "info", "data": "x" * 100_000})
    elif name in ("pid", "variable"):
        word = os.getpid() if name == "pid" else os.environ.get(word)
    end = ask if name == "ask" else finish
    if seconds:
        Timer(seconds, end, (id, word)).start()
    else:
        end(id, word)


for message in map(json.loads, sys.stdin):
    id, method, params = message.get("id"), message.get("method"), message.get("params", {})
    if method is None:
        finish(asked.pop(id), message.get("result", {}).get("content", {}).get("word"))
    elif method == "initialize":
        say(id=id, result=GREETING | {"serverInfo": {"name": "crowd", "version": "1"}})
    elif method == "tools/list":
        names = ("echo", "ask", "log", "keep", "touch", "flood", "pid", "variable")
        say(
            id=id, result={"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in names]}
        )
    elif method == "tools/call":
        given, token = params["arguments"], params.get("_meta", {}).get("progressToken")
        call(id, params["name"], given.get("word"), given.get("seconds"), token)
    elif method in ("logging/setLevel", "ping", "resources/subscribe"):
        watched.update([params["uri"]] if "uri" in params else [])
        say(id=id, result={})
    elif id is not None:
        say(id=id, error={"code": -32601, "message": "Method not found"})
os._exit(0)
