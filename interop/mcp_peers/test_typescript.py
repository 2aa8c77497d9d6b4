import contextlib
import json
import subprocess

import pytest

from interop.mcp_peers import typescript
from interop.mcp_stdio.tours import BRIDGE, case, check_fixture_tour, url_of
from tests.mcp.listening import listening
from tests.mcp.official import MODERN, REVISIONS

OLDEST, _, WITH_FORMS, WITH_TASKS, _ = REVISIONS
QUICK = {
    (OLDEST, MODERN, "stdio"),
    (MODERN, WITH_FORMS, "stdio"),
    (WITH_TASKS, MODERN, "mcp"),
    (MODERN, OLDEST, "sse"),
}


def tour(client, server, server_command, way):
    """What the client saw through a bridge without flags. Both legs go the same `way`."""
    with contextlib.ExitStack() as stack:
        target = [*BRIDGE, "--", *server_command]
        if way != "stdio":
            remote = stack.enter_context(listening(*server_command, "{port}"))
            bridge = listening(*BRIDGE, "--listen", "{port}", url_of(remote, server, way))
            target = [url_of(stack.enter_context(bridge), client, way)]
        command = [*typescript(client, "tour.cjs"), *target]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr[-6000:]
    seen = json.loads(done.stdout)
    assert not seen["errors"]
    return seen


@pytest.mark.parametrize(
    ("client", "server", "way"),
    [
        case(client, server, way, quick=(client, server, way) in QUICK)
        for way in ("stdio", "mcp", "sse")
        for client in REVISIONS
        for server in REVISIONS
        if (client, server, way) != (MODERN, MODERN, "sse")
    ],
)
def test_sdk_to_sdk(client, server, way):
    script = "server_v2.cjs" if server == MODERN else "server_v1.cjs"
    seen = tour(client, server, ["env", "ONE_ERA=1", *typescript(server, script)], way)
    check_fixture_tour(seen, client, server)


@pytest.mark.parametrize("way", ["stdio", "mcp"])
@pytest.mark.parametrize("client", [case(c, quick=c == WITH_FORMS) for c in REVISIONS])
def test_a_server_of_both_eras(client, way):
    seen = tour(client, MODERN, typescript(MODERN, "server_v2.cjs"), way)
    check_fixture_tour(seen, client, MODERN)
