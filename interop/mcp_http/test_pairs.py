import pytest

from interop.mcp_stdio import server_everything
from interop.mcp_stdio.tours import (
    BRIDGE,
    case,
    check_everything_tour,
    check_fixture_tour,
    fixture_server,
    take_tour,
    url_of,
)
from tests.mcp.listening import listening
from tests.mcp.official import MODERN, REVISIONS

OLDEST, _, WITH_FORMS, WITH_TASKS, _ = REVISIONS
QUICK = {(OLDEST, MODERN, "sse"), (MODERN, WITH_FORMS, "sse"), (MODERN, WITH_TASKS, "mcp")}
PAIRS = [(client, server) for client in REVISIONS for server in REVISIONS]
ACROSS = [(OLDEST, MODERN), (MODERN, WITH_TASKS), (WITH_TASKS, WITH_FORMS), (MODERN, MODERN)]


@pytest.mark.parametrize(
    ("client", "server", "path"),
    [
        case(*pair, path, quick=(*pair, path) in QUICK)
        for path in ("mcp", "sse")
        for pair in PAIRS
        if (*pair, path) != (MODERN, MODERN, "sse")
    ],
)
def test_http_to_http(client, server, path):
    with (
        listening(*fixture_server(server), "{port}") as remote,
        listening(*BRIDGE, "--listen", "{port}", url_of(remote, server, path)) as bridge,
    ):
        seen = take_tour("fixture", client, url_of(bridge, client, path))
    check_fixture_tour(seen, client, server)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["mcp", "sse"])
@pytest.mark.parametrize(("client", "server"), ACROSS)
def test_http_to_stdio(client, server, path):
    with listening(*BRIDGE, "--listen", "{port}", "--", *fixture_server(server)) as bridge:
        seen = take_tour("fixture", client, url_of(bridge, client, path))
    check_fixture_tour(seen, client, server)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["mcp", "sse"])
@pytest.mark.parametrize(("client", "server"), ACROSS)
def test_stdio_to_http(client, server, path):
    with listening(*fixture_server(server), "{port}") as remote:
        seen = take_tour("fixture", client, *BRIDGE, url_of(remote, server, path))
    check_fixture_tour(seen, client, server)


@pytest.mark.slow
@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
@pytest.mark.parametrize("client", [OLDEST, WITH_FORMS, MODERN])
def test_server_everything(client, transport, path):
    with (
        listening("env", "PORT={port}", *server_everything(transport)) as remote,
        listening(*BRIDGE, "--listen", "{port}", url_of(remote, WITH_TASKS, path)) as bridge,
    ):
        seen = take_tour("everything", client, bridge.url)
    check_everything_tour(seen, client)
