"""`dragoman bridge` over HTTP beside supergateway and mcp-remote, and `Server` beside the SDK."""

import shlex
import sys
from functools import partial
from pathlib import Path

from bench.mcp_http.sockets import Sockets
from bench.mcp_stdio import ASKABLE, RELAY, REVISIONS, relay_rows
from bench.mcp_stdio.driver import measure, medians
from bench.measure import DRAGOMAN, Row
from interop import toolbox
from interop.mcp_stdio import python_for
from tests.mcp.listening import free_port, listening

HERE = Path(__file__).parent
ECHO = [sys.executable, "-S", str(HERE.parent / "mcp_stdio" / "echo_server.py")]
ROUNDS = 3
SECONDS = 1.0
"""Long enough for the peers' compiler to warm up."""
FIGURES = {
    "crowded_us": ("CPU a call, 32 in flight", "µs"),
    "alone_us": ("CPU a call, one at a time", "µs"),
    "big_ms": ("CPU on a 1 MB result", "ms"),
    "start_ms": ("start to first reply", "ms"),
    "megabytes": ("resident", "MB"),
}


def install():
    modules = toolbox.npm("mcp-relays", "supergateway@4.0.0", "mcp-remote@0.18.3")
    node = toolbox.node_bin() / "node"
    return {
        "supergateway": [node, modules / "supergateway/dist/index.js", "--logLevel", "none"],
        "mcp-remote": [node, modules / "mcp-remote/dist/proxy.js"],
        "sdk": python_for(REVISIONS["stateless"]),
    }


def on_stdio(command, client="sessions"):
    load = {"stateless": client == "stateless", "capabilities": {}, "seconds": SECONDS}
    return partial(measure, command, **load)


def on_http(command, client="sessions", capabilities=None):
    def run():
        port = free_port()
        words = [str(word).replace("{port}", str(port)) for word in command]
        load = {"stateless": client == "stateless", "capabilities": capabilities or {}}
        return measure(words, **load, wire=lambda _: Sockets(port), seconds=SECONDS)

    return run


def rows(case, ours, peers, limits, shown=FIGURES):
    """Each figure beside that of the peer that is best at it."""
    for name in shown:
        what, unit = FIGURES[name]
        best, figure = min(((n, getattr(f, name)) for n, f in peers.items()), key=lambda p: p[1])
        yield Row(f"{case}: {what}", unit, getattr(ours, name), best, figure, limits.get(name))


def http_to_stdio(peers):
    """The peer is measured where it is best. For a stateless client it starts a process a call."""
    gateway = [*peers["supergateway"], "--stdio", shlex.join([*ECHO, "sessions"])]
    gateway += ["--outputTransport", "streamableHttp", "--stateful", "--port", "{port}"]
    cases = [(client, server, {}) for client in REVISIONS for server in REVISIONS]
    cases.append(("stateless", "sessions", ASKABLE))
    bridge = [DRAGOMAN, "bridge", "--listen", "{port}", "--", *ECHO]
    contenders = [on_http([*bridge, server], client, offers) for client, server, offers in cases]
    bare = on_http([*RELAY, "--listen", "{port}", *ECHO, "sessions"])
    theirs, relay, *ours = medians([on_http(gateway), bare, *contenders], ROUNDS)
    for at, ((client, server, offers), figures) in enumerate(zip(cases, ours, strict=True)):
        asking = " that can be asked" if offers else ""
        case = f"HTTP to stdio, {REVISIONS[client]} client{asking}, {REVISIONS[server]} server"
        shown = ["crowded_us"] if at else FIGURES
        yield from rows(case, figures, {"supergateway": theirs}, {"crowded_us": 1 / 3}, shown)
        yield from relay_rows(case, figures, relay)


def stdio_to_http(peers):
    with (
        listening(*ECHO, "sessions", "{port}") as sessions,
        listening(*ECHO, "stateless", "{port}") as stateless,
    ):
        urls = {"sessions": sessions.url, "stateless": stateless.url}
        others = {
            "supergateway": [*peers["supergateway"], "--streamableHttp", sessions.url],
            "mcp-remote": [*peers["mcp-remote"], sessions.url, "--transport", "http-only"],
        }
        cases = [(client, server) for client in REVISIONS for server in REVISIONS]
        contenders = [
            on_stdio([DRAGOMAN, "bridge", urls[server]], client) for client, server in cases
        ]
        contenders.append(on_stdio([*RELAY, sessions.url]))
        gateway, remote, *ours, relay = medians(
            [*map(on_stdio, others.values()), *contenders], ROUNDS
        )
    theirs = dict(zip(others, (gateway, remote), strict=True))
    for at, ((client, server), figures) in enumerate(zip(cases, ours, strict=True)):
        case = f"stdio to HTTP, {REVISIONS[client]} client, {REVISIONS[server]} server"
        limits = {"crowded_us": 1 / 2, "start_ms": 1 / 2}
        yield from rows(case, figures, theirs, limits, ["crowded_us"] if at else FIGURES)
        yield from relay_rows(case, figures, relay)


def servers(peers):
    limits = {"crowded_us": 1 / 20, "start_ms": 1 / 5}
    for client, kind in (("stateless", "async"), ("sessions", "async"), ("stateless", "plain")):
        script = HERE / "typed_server.py"
        commands = ([sys.executable, script, "dragoman", kind], [peers["sdk"], script, "sdk", kind])
        ours, theirs = medians([on_stdio(command, client) for command in commands], ROUNDS)
        case = f"Server on stdio, {REVISIONS[client]} client, {kind} tool"
        shown = FIGURES if (client, kind) == ("stateless", "async") else limits
        yield from rows(case, ours, {"Python SDK": theirs}, limits, shown)


def run():
    peers = install()
    for part in (http_to_stdio, stdio_to_http, servers):
        yield from part(peers)
