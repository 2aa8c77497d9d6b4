import pytest

from dragoman.mcp import metadata
from dragoman.mcp.revisions import find
from tests.mcp.official import LEGACY, MODERN
from tests.mcp.rig import ASKABLE, INFO, Rig, text

OLDEST, _, WITH_FORMS, WITH_TASKS = LEGACY
PLAIN = {"tools": {}}
LISTEN = "subscriptions/listen"


def probed(rig, server_revision):
    bridge = rig(MODERN, server_revision)
    bridge.client.greet()
    return bridge, bridge.server.take("server/discover")


def greeted(bridge):
    bridge.server.welcome(PLAIN)
    assert bridge.client.result("hello")["capabilities"] == PLAIN
    bridge.server.inbox.clear()


def tagged(listen, **params):
    return params | {"_meta": {metadata.SUBSCRIPTION_ID: listen["id"]}}


def test_a_server_that_exits_on_the_probe_is_started_again(rig):
    bridge, _ = probed(rig, WITH_FORMS)
    bridge.connection.lost("exited")
    greeted(bridge)
    assert bridge.server.starts == 2


def test_a_server_that_ignores_the_probe_and_exits_on_what_follows(rig):
    bridge, _ = probed(rig, OLDEST)
    bridge.wait(0.5)
    bridge.server.take("initialize")
    bridge.connection.lost("exited")
    assert bridge.server.inbox[0]["method"] == "initialize"
    greeted(bridge)


def test_a_server_that_hangs_on_the_probe(rig):
    bridge, _ = probed(rig, WITH_FORMS)
    bridge.wait(4)
    assert bridge.server.starts == 2
    greeted(bridge)


def test_a_slow_starter_is_left_alone(rig):
    bridge, probe = probed(rig, MODERN)
    bridge.server.reading = False
    bridge.wait(60)
    assert (bridge.server.starts, bridge.server.inbox) == (1, [])
    bridge.server.inbox.append(probe)
    bridge.server.welcome(PLAIN)
    greeted(bridge)


def test_a_late_answer_to_the_probe_counts(rig):
    bridge, probe = probed(rig, MODERN)
    bridge.wait(1)
    bridge.server.inbox.append(probe)
    bridge.server.welcome(PLAIN)
    greeted(bridge)


def test_a_server_that_never_answers(rig):
    bridge, _ = probed(rig, OLDEST)
    bridge.wait(121)
    bridge.server.inbox.clear()
    assert "did not answer within 120 s" in bridge.client.error("hello")["message"]


def test_a_server_that_refuses_an_offer_gets_the_one_it_names(rig):
    bridge, probe = probed(rig, OLDEST)
    bridge.server.say(id=None, error={"code": -32600, "message": f"what is {probe['method']}?"})
    bridge.server.refuse(bridge.server.take("initialize"), -32602, data={"supported": [OLDEST]})
    greeted(bridge)
    assert bridge.server.hello["protocolVersion"] == OLDEST


@pytest.mark.parametrize("client_revision", [*LEGACY, MODERN])
def test_a_server_is_offered_the_clients_own_era_first(rig, client_revision):
    bridge = rig(client_revision, client_revision)
    bridge.open(PLAIN)
    opening = "server/discover" if client_revision == MODERN else "initialize"
    assert bridge.server.received[0]["method"] == opening


@pytest.mark.parametrize("reaction", ["exits", "refuses", "is silent"])
def test_a_stateless_server_is_probed_after_the_greeting(rig, reaction):
    bridge = rig(WITH_FORMS, MODERN)
    bridge.client.greet()
    greeting = bridge.server.take("initialize")
    if reaction == "exits":
        bridge.connection.lost("exited")
    elif reaction == "refuses":
        bridge.server.refuse(greeting, -32022, data={"supported": [MODERN]})
    else:
        bridge.wait(10)
    greeted(bridge)
    assert bridge.connection.profile.revision.name == MODERN


@pytest.mark.parametrize(
    ("reaction", "spoken"),
    [("answers", MODERN), ("refuses", WITH_TASKS), ("is silent", WITH_TASKS)],
)
def test_a_greeting_that_opens_no_session_is_second_best(reaction, spoken):
    bridge = Rig(WITH_TASKS, WITH_TASKS)
    server = bridge.server
    server.has_sessions = False
    bridge.client.greet()
    named = {"protocolVersion": WITH_TASKS, "serverInfo": INFO, "capabilities": PLAIN}
    server.reply(server.take("initialize"), named)
    probe = server.take("server/discover")
    if reaction == "answers":
        server.reply(probe, {"supportedVersions": [MODERN], "capabilities": PLAIN})
    elif reaction == "refuses":
        server.refuse(probe, -32600, data={"supported": [OLDEST]})
    bridge.wait(1)
    assert bridge.client.result("hello")["capabilities"] == PLAIN
    assert (bridge.connection.profile.revision.name, server.inbox) == (spoken, [])


def test_questions_that_come_together_share_a_round(rig):
    bridge = rig(MODERN, WITH_TASKS, gathering_time=0.01)
    client, server = bridge.open(PLAIN)
    client.call(1)
    server.take("tools/call")
    server.say(id="a", method="roots/list")
    server.say(id="b", method="roots/list")
    bridge.wait(0.01)
    assert len(client.result(1)["inputRequests"]) == 2


def test_a_greeting_between_equals_is_no_loss(rig):
    bridge = rig(WITH_TASKS, WITH_TASKS, {"roots": {"listChanged": True}, "tasks": {}})
    bridge.open()
    assert bridge.server.hello == bridge.client.sent[0]["params"]
    assert not bridge.steps


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_server_that_takes_no_second_greeting_is_used_as_it_is(rig, is_silent):
    bridge = rig(MODERN, WITH_TASKS, {})
    client, server = bridge.open(PLAIN)
    client.ask(1, "tools/list")
    server.take("tools/list")
    client.call(2, meta={metadata.CAPABILITIES: ASKABLE})
    again = server.take("initialize")
    if not is_silent:
        server.refuse(again, -32600)
    bridge.wait(6)
    server.take("tools/call")
    assert server.starts == 1
    assert "restart-session" not in bridge.steps


def test_pinned_revisions(rig):
    bridge = rig(WITH_TASKS, OLDEST, client_revision=find(WITH_FORMS), server_revision=find(OLDEST))
    bridge.open()
    assert bridge.greeting["protocolVersion"] == WITH_FORMS
    assert bridge.server.received[0]["params"] == {
        "protocolVersion": OLDEST,
        "capabilities": {"sampling": {}, "roots": {}},
        "clientInfo": INFO,
    }


@pytest.mark.parametrize("has_state", [False, True])
def test_a_request_may_declare_more_than_the_first(rig, has_state):
    client, server = rig(MODERN, WITH_TASKS, {}).open(PLAIN)
    assert server.hello["capabilities"] == {}
    if has_state:
        client.call(1)
        server.finish(server.take("tools/call"), text(""))
        client.result(1)
    client.call(2, meta={metadata.CAPABILITIES: ASKABLE})
    server.welcome(PLAIN)
    server.take("notifications/initialized")
    server.take("tools/call")
    assert server.hello["capabilities"] == ASKABLE
    assert server.starts == (1 if has_state else 2)


def test_a_listen_is_served_from_a_session(rig):
    client, server = rig(MODERN, OLDEST).open()
    wanted = {"toolsListChanged": True, "resourceSubscriptions": ["a:1"]}
    client.ask("l", LISTEN, notifications=wanted | {"promptsListChanged": True})
    server.reply(server.take("resources/subscribe"), {})
    ack = client.take("notifications/subscriptions/acknowledged")
    assert ack["params"] == tagged({"id": "l"}, notifications=wanted)
    client.ask(2, LISTEN, notifications={"resourceSubscriptions": ["a:1", "a:2"]})
    server.refuse(server.take("resources/subscribe"), -32602)
    granted = client.take("notifications/subscriptions/acknowledged")["params"]["notifications"]
    assert granted == {"resourceSubscriptions": ["a:1"]}

    server.notify("tools/list_changed")
    assert client.take("notifications/tools/list_changed")["params"] == tagged({"id": "l"})
    client.notify("cancelled", requestId="l")
    for uri in ("a:1/part", "a:10"):
        server.notify("resources/updated", uri=uri)
    update = client.take("notifications/resources/updated")
    assert update["params"] == tagged({"id": 2}, uri="a:1/part")
    client.notify("cancelled", requestId=2)
    assert server.take("resources/unsubscribe")["params"] == {"uri": "a:1"}


def test_subscriptions_become_listens(rig):
    bridge = rig(OLDEST, MODERN)
    client, server = bridge.open()
    lists = server.take(LISTEN)
    assert lists["params"]["notifications"] == {"toolsListChanged": True}
    server.notify("tools/list_changed", **tagged(lists))
    assert "params" not in client.take("notifications/tools/list_changed")

    def grant(*uris):
        listen = server.take(LISTEN)
        granted = {"resourceSubscriptions": list(uris)}
        server.notify("subscriptions/acknowledged", **tagged(listen, notifications=granted))
        return listen

    client.ask(1, "resources/subscribe", uri="a:1")
    listen = grant("a:1")
    assert client.result(1) == {}
    server.notify("cancelled", requestId=listen["id"])
    bridge.wait(1)
    listen = grant("a:1")
    assert client.take("notifications/resources/updated")["params"] == {"uri": "a:1"}
    client.ask(2, "resources/unsubscribe", uri="a:1")
    assert server.take("notifications/cancelled")["params"] == {"requestId": listen["id"]}
    assert client.result(2) == {}

    client.ask(3, "resources/subscribe", uri="a:2")
    grant()
    server.take("notifications/cancelled")
    assert "does not watch a:2" in client.error(3)["message"]


def test_a_relayed_listen_keeps_its_own_id(rig):
    client, server = rig(MODERN, MODERN).open()
    client.ask("l", LISTEN, notifications={})
    listen = server.take(LISTEN)
    server.notify("subscriptions/acknowledged", **tagged(listen, notifications={}))
    server.finish(listen, tagged(listen))
    mine = {metadata.SUBSCRIPTION_ID: "l"}
    assert client.take("notifications/subscriptions/acknowledged")["params"]["_meta"] == mine
    assert client.result("l")["_meta"] == mine


def test_a_log_level_is_stamped_on_later_requests(rig):
    client, server = rig(OLDEST, MODERN).open({"logging": {}})
    client.ask(1, "logging/setLevel", level="error")
    client.ask(2, "ping")
    assert (client.result(1), client.result(2)) == ({}, {})
    client.call(3)
    assert server.take("tools/call")["params"]["_meta"][metadata.LOG_LEVEL] == "error"
    server.notify("message", level="error", data="x")
    client.take("notifications/message")


def test_a_stateless_client_hears_only_the_logs_it_asked_for(rig):
    bridge = rig(MODERN, OLDEST)
    client, server = bridge.open()
    server.notify("message", level="alert", data="unasked")
    client.call(1, meta={metadata.LOG_LEVEL: "warning"})
    assert server.take("logging/setLevel")["params"] == {"level": "warning"}
    server.take("tools/call")
    for level in ("info", "error"):
        server.notify("message", level=level, data=level)
    assert client.take("notifications/message")["params"]["data"] == "error"
    assert len(bridge.notes) == 2


def test_a_lost_session_is_restored_and_no_call_is_repeated():
    bridge = Rig(WITH_FORMS, OLDEST)
    client, server = bridge.open()
    client.ask(1, "logging/setLevel", level="info")
    client.ask(2, "resources/subscribe", uri="a:1")
    for id, method in ((1, "logging/setLevel"), (2, "resources/subscribe")):
        server.reply(server.take(method), {})
        client.result(id)
    client.call(3)
    server.say(id=1, method="roots/list")
    client.take("roots/list")
    bridge.connection.lost("it exited")
    client.take("notifications/cancelled")
    assert client.error(3)["message"] == "it exited"

    bridge.wait(1)
    server.welcome()
    restored = ["notifications/initialized", "logging/setLevel", "resources/subscribe"]
    assert [message["method"] for message in server.inbox] == restored
    missed = ["notifications/tools/list_changed", "notifications/resources/updated"]
    assert [message["method"] for message in client.inbox] == missed
