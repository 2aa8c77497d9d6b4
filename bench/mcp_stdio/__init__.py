"""`dragoman bridge` on stdio, beside fastmcp's proxy and a bare relay."""

import sys
from functools import partial
from pathlib import Path

from bench.mcp_stdio.driver import measure, medians
from bench.measure import DRAGOMAN, Row
from interop import toolbox

HERE = Path(__file__).parent
ROUNDS = 3
MAX_MEGABYTES = 40
REVISIONS = {"sessions": "2025-11-25", "stateless": "2026-07-28"}
ASKABLE = {"sampling": {}, "elicitation": {}, "roots": {}}
CASES = [
    ("sessions", "sessions", {}),
    ("stateless", "stateless", {}),
    ("sessions", "stateless", {}),
    ("stateless", "sessions", {}),
    ("sessions", "stateless", ASKABLE),
    ("stateless", "sessions", ASKABLE),
]
RELAY = [sys.executable, HERE / "bare_relay.py"]
RELAY_LIMIT = 2
TARGETS = {
    "alone_us": ("CPU a call, one at a time", "µs", 1 / 20),
    "crowded_us": ("CPU a call, 32 in flight", "µs", 1 / 20),
    "big_ms": ("CPU on a 1 MB result", "ms", 1 / 2),
    "start_ms": ("start to first reply", "ms", 1 / 5),
}


def install():
    return toolbox.venv("fastmcp", "fastmcp==4.2.12") / "python"


def ours_and_theirs(client, server, capabilities):
    echo = [sys.executable, "-S", HERE / "echo_server.py", server]
    commands = ([DRAGOMAN, "bridge", "--", *echo], [install(), HERE / "fastmcp_proxy.py", *echo])
    load = {"stateless": client == "stateless", "capabilities": capabilities}
    contenders = [partial(measure, command, **load) for command in commands]
    # The relay cannot translate, so its server is of the client's era.
    contenders.append(partial(measure, [*RELAY, *echo[:-1], client], **load))
    return medians(contenders, ROUNDS)


def relay_rows(case, ours, relay):
    for name in ("alone_us", "crowded_us"):
        what, unit, _ = TARGETS[name]
        mine, floor = getattr(ours, name), getattr(relay, name)
        yield Row(f"{case}: {what}", unit, mine, "bare relay", floor, RELAY_LIMIT)


def run():
    for client, server, capabilities in CASES:
        ours, theirs, relay = ours_and_theirs(client, server, capabilities)
        asking = " that can be asked" if capabilities else ""
        case = f"{REVISIONS[client]} client{asking}, {REVISIONS[server]} server"
        for name, (what, unit, limit) in TARGETS.items():
            mine, other = getattr(ours, name), getattr(theirs, name)
            yield Row(f"{case}: {what}", unit, mine, "fastmcp proxy", other, limit)
        yield from relay_rows(case, ours, relay)
        yield Row(f"{case}: resident", "MB", ours.megabytes, "the limit", MAX_MEGABYTES, 1)
