"""A server of both eras, whose tools are each written for one."""

from pathlib import Path

import pytest

from interop.mcp_stdio import python_for
from interop.mcp_stdio.tours import BRIDGE, case, what_works
from tests.mcp.listening import listening
from tests.mcp.official import MODERN, REVISIONS

_, _, WITH_FORMS, WITH_TASKS, _ = REVISIONS
CALLS = {name: {} for name in ("ask", "elicit", "sample", "resolve", "history")}
FOR_SESSIONS = {"elicit": "Ada", "sample": "four", "resolve": "Ada", "history": "ask elicit"}
FOR_ROUNDS = {"ask": "Ada", "resolve": "Ada", "history": "ask elicit"}
"""`history` shows that no tool began twice, and that the server was never started anew."""


def server():
    return [python_for(MODERN), Path(__file__).with_name("server_dual.py")]


@pytest.mark.parametrize(
    "client", [case(c, quick=c != WITH_FORMS) for c in (WITH_FORMS, WITH_TASKS, MODERN)]
)
def test_the_first_call_of_a_tool_for_the_clients_era_works(client):
    expected = FOR_ROUNDS if client == MODERN else FOR_SESSIONS
    assert what_works(CALLS, client, *BRIDGE, "--", *server()) == expected


@pytest.mark.slow
@pytest.mark.parametrize("client", REVISIONS[1:])
def test_what_works_without_the_bridge_works_with_it(client):
    """Without it, the oldest SDK crashes on this server's question."""
    direct = what_works(CALLS, client, *server())
    assert len(direct) > 1
    assert direct.items() <= what_works(CALLS, client, *BRIDGE, "--", *server()).items()
    with listening(*BRIDGE, "--listen", "{port}", "--", *server()) as bridge:
        assert direct.items() <= what_works(CALLS, client, bridge.url).items()
    with listening(*server(), "{port}") as remote:
        assert direct.items() <= what_works(CALLS, client, *BRIDGE, remote.url).items()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "pinned", "expected"),
    [(WITH_TASKS, MODERN, FOR_ROUNDS), (MODERN, WITH_TASKS, FOR_SESSIONS)],
)
def test_pinning_reaches_the_tools_of_the_other_era(client, pinned, expected):
    assert (
        what_works(CALLS, client, *BRIDGE, "--server-revision", pinned, "--", *server()) == expected
    )


@pytest.mark.parametrize(
    ("client", "tool"),
    [case(MODERN, "elicit", quick=True), case(WITH_TASKS, "ask", quick=False)],
)
def test_the_first_call_of_a_tool_for_the_other_era_works_if_the_user_agrees(
    client, tool, monkeypatch
):
    if tool == "ask":
        monkeypatch.setenv("TICK_RUN_AGAIN", "1")
    assert what_works({tool: {}}, client, *BRIDGE, "--", *server()) == {tool: "Ada"}


@pytest.mark.slow
def test_it_also_works_over_http():
    with listening(*BRIDGE, "--listen", "{port}", "--", *server()) as bridge:
        assert what_works({"elicit": {}}, MODERN, bridge.url) == {"elicit": "Ada"}
    with listening(*server(), "{port}") as remote:
        assert what_works({"elicit": {}}, MODERN, *BRIDGE, remote.url) == {"elicit": "Ada"}


@pytest.mark.parametrize(
    ("client", "refused"),
    [
        *(case(each, "initialize", quick=each == WITH_TASKS) for each in REVISIONS[:-1]),
        case(MODERN, "server/discover", quick=False),
    ],
)
def test_a_server_that_refuses_one_era_is_reached_in_the_other(client, refused):
    command = [python_for(MODERN), Path(__file__).with_name("server_one_era.py"), refused]
    assert what_works({"hello": {}}, client, *BRIDGE, "--", *command) == {"hello": "hello"}
