"""Servers that speak both eras."""

import pytest

from dragoman.mcp import metadata
from dragoman.mcp.revisions import find
from tests.mcp.official import LEGACY, MODERN
from tests.mcp.rig import ASKABLE, CACHED, OFFERS, Rig, text

WITH_TASKS = LEGACY[-1]
PLAIN = {"tools": {}}
NO_BACK_CHANNEL = "this context has no back-channel for server-initiated requests."
INVALID_RESULT = "Handler returned an invalid result"


def serve_one_era(server, accepted):
    """Answer as a server whose process keeps the era of its first message, even a refused one."""
    first_methods = {}
    while server.inbox and server.inbox[0]["method"] in ("initialize", "server/discover"):
        request = server.inbox[0]
        if (
            first_methods.setdefault(server.starts, request["method"])
            == request["method"]
            == accepted
        ):
            server.welcome(PLAIN)
        else:
            server.refuse(server.inbox.pop(0), -32022, data={"supported": [MODERN]})


@pytest.mark.parametrize("client_revision", LEGACY)
def test_a_server_that_refuses_initialize_is_started_afresh(rig, client_revision):
    bridge = rig(client_revision, MODERN)
    bridge.client.greet()
    serve_one_era(bridge.server, "server/discover")
    assert bridge.client.result("hello")["protocolVersion"] == client_revision
    assert bridge.server.starts == 2


def test_a_server_that_a_refused_discover_has_spoiled_is_started_afresh(rig):
    bridge = rig(MODERN, WITH_TASKS)
    bridge.client.greet()
    serve_one_era(bridge.server, "initialize")
    assert bridge.client.result("hello")["capabilities"] == PLAIN
    bridge.server.take("notifications/initialized")


def test_an_old_server_is_started_only_once(rig):
    bridge = rig(MODERN, LEGACY[0])
    bridge.open(PLAIN)
    assert bridge.server.starts == 1


def test_a_server_that_refuses_everything_is_given_up(rig):
    bridge = rig(MODERN, WITH_TASKS)
    bridge.client.greet()
    serve_one_era(bridge.server, None)
    assert "cannot reach the server" in bridge.client.error("hello")["message"]
    assert bridge.server.starts <= 3


def fail_in_this_era(bridge, annotations=None):
    """The client's first call meets a handler of the other era."""
    client, server = bridge.client, bridge.server
    client.call(1)
    cause = NO_BACK_CHANNEL if server.stateless else INVALID_RESULT
    server.refuse(server.take("tools/call"), -32600, message=cause)
    if server.inbox:
        tool = {"name": "t", "inputSchema": {"type": "object"}, "annotations": annotations or {}}
        server.reply(
            server.take("tools/list"), {"tools": [tool]} | (CACHED if server.stateless else {})
        )
    return cause


def restart_as(bridge, revision, offers=PLAIN):
    bridge.wait(0)
    server = bridge.server
    server.revision, server.stateless = revision, revision == MODERN
    server.welcome(offers)
    assert server.starts == 2
    return {message["method"]: message for message in server.inbox}


def answer_consent(client, action):
    asking = client.result(1)
    ((key, question),) = asking["inputRequests"].items()
    assert "a second time" in question["params"]["message"]
    client.call(2, inputResponses={key: {"action": action}}, requestState=asking["requestState"])


def test_a_call_is_run_again_in_a_session_once_the_user_agrees():
    bridge = Rig(MODERN, MODERN)
    client, server = bridge.open(PLAIN)
    fail_in_this_era(bridge)
    assert (server.starts, server.inbox) == (1, [])
    answer_consent(client, "accept")
    again = restart_as(bridge, WITH_TASKS)["tools/call"]
    assert server.hello["capabilities"] == ASKABLE
    server.finish(again, text("done"))
    assert client.result(2)["content"] == text("done")["content"]
    assert "run-in-other-era" in bridge.steps


def test_a_call_is_not_run_again_if_the_user_declines(rig):
    bridge = rig(MODERN, MODERN)
    client, server = bridge.open(PLAIN)
    cause = fail_in_this_era(bridge)
    answer_consent(client, "decline")
    bridge.wait(1)
    assert (client.error(2)["message"], server.starts) == (cause, 1)


@pytest.mark.parametrize("obstacle", ["no forms", "another call", "pinned"])
@pytest.mark.parametrize("revision", [WITH_TASKS, MODERN])
def test_a_call_is_not_run_again_unasked(rig, revision, obstacle):
    pinned = find(revision) if obstacle == "pinned" else None
    capabilities = {"sampling": {}} if obstacle == "no forms" else ASKABLE
    bridge = rig(revision, revision, capabilities, server_revision=pinned)
    client, server = bridge.open(PLAIN)
    if obstacle == "another call":
        client.call(9)
        server.take("tools/call")
    cause = fail_in_this_era(bridge)
    bridge.wait(1)
    assert (client.error(1)["message"], server.starts) == (cause, 1)
    assert len(bridge.notes) == (0 if pinned else 1)


def test_a_read_only_tool_is_run_again_unasked_and_the_session_keeps_its_settings():
    bridge = Rig(WITH_TASKS, WITH_TASKS, {})
    client, server = bridge.open()
    client.ask("level", "logging/setLevel", level="error")
    client.ask("watch", "resources/subscribe", uri="a:1")
    while server.inbox:
        server.reply(server.inbox.pop(0), {})
    fail_in_this_era(bridge, {"readOnlyHint": True})
    again = restart_as(bridge, MODERN, OFFERS)["tools/call"]
    assert again["params"]["_meta"][metadata.LOG_LEVEL] == "error"
    watched = [each["params"]["notifications"] for each in server.inbox if each is not again]
    assert watched == [{"toolsListChanged": True}, {"resourceSubscriptions": ["a:1"]}]


@pytest.mark.parametrize("is_ticked", [False, True])
def test_a_server_that_may_hold_state_is_restarted_only_if_a_box_is_ticked(rig, is_ticked):
    bridge = rig(WITH_TASKS, WITH_TASKS)
    client, server = bridge.open(PLAIN)
    client.call(9)
    server.finish(server.take("tools/call"), text("stored"))
    client.result(9)
    fail_in_this_era(bridge, {"readOnlyHint": True})
    question = client.take("elicitation/create")
    assert "may forget" in question["params"]["message"]
    client.reply(question, {"action": "accept", "content": {"run_again": is_ticked}})
    bridge.wait(0)
    assert server.starts == (2 if is_ticked else 1)
    server.inbox.clear()
    client.inbox.clear()
