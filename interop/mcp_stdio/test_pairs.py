import json
import sys
from pathlib import Path

import pytest

from interop.mcp_stdio import server_everything
from interop.mcp_stdio.tours import (
    BRIDGE,
    case,
    check_everything_tour,
    check_fixture_tour,
    fixture_server,
    take_tour,
)
from tests.mcp import official
from tests.mcp.official import MODERN, REVISIONS

HERE = Path(__file__).parent
OLDEST, WITH_AUDIO, WITH_FORMS, WITH_TASKS, _ = REVISIONS
QUICK = {
    (OLDEST, MODERN),
    (MODERN, OLDEST),
    (WITH_FORMS, MODERN),
    (MODERN, WITH_TASKS),
    (WITH_AUDIO, WITH_FORMS),
    (MODERN, MODERN),
}


def tour(name, client, server_command, folder):
    """What the SDK's client saw, through a bridge without flags. Both legs are recorded."""
    tap = [sys.executable, HERE / "tap.py"]
    bridge = [*BRIDGE, "--", *tap, folder / "server"]
    return take_tour(name, client, *tap, folder / "client", *bridge, *server_command)


def check_both_legs(client, server, folder):
    def lines(leg, side):
        return [json.loads(line) for line in (folder / leg / side).read_bytes().splitlines()]

    if official.SCHEMAS.is_dir():
        official.check_traffic(client, lines("client", "out"), lines("client", "in"))
        # The opening requests go out before the server's revision is known.
        opening = ("server/discover", "initialize")
        later = [each for each in lines("server", "in") if each.get("method") not in opening]
        official.check_traffic(server, later, lines("server", "out"))


@pytest.mark.parametrize(
    ("client", "server"), [case(c, s, quick=(c, s) in QUICK) for c in REVISIONS for s in REVISIONS]
)
def test_sdk_to_sdk(client, server, tmp_path):
    seen = tour("fixture", client, fixture_server(server), tmp_path)
    check_fixture_tour(seen, client, server)
    check_both_legs(client, server, tmp_path)


@pytest.mark.parametrize("client", [case(c, quick=c in (OLDEST, MODERN)) for c in REVISIONS])
def test_server_everything(client, tmp_path):
    seen = tour("everything", client, server_everything(), tmp_path)
    check_everything_tour(seen, client)
    check_both_legs(client, WITH_TASKS, tmp_path)
