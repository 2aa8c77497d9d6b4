import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.ir import features
from dragoman.ir.rpc import EnvelopeError
from dragoman.lowering.policy import DegradePolicy
from dragoman.mcp import metadata
from dragoman.mcp.revisions import REVISIONS as ROWS
from tests.mcp.official import LEGACY, MODERN, REVISIONS
from tests.mcp.rig import CACHED, Client, Rig, V, text
from tests.support.mutation import mutations

OLDEST, WITH_BATCHES, WITH_FORMS, WITH_TASKS = LEGACY
PAIRS = [(client, server) for client in REVISIONS for server in REVISIONS]
PLAIN = {"tools": {}}
TOOL = {"name": "t", "inputSchema": {"type": "object"}}
AUDIO = {"type": "audio", "data": "AA==", "mimeType": "audio/wav"}


@pytest.mark.parametrize(("client_revision", "server_revision"), PAIRS)
def test_calls_progress_cancellation_and_the_unknown(rig, client_revision, server_revision):
    client, server = rig(client_revision, server_revision).open(PLAIN)
    client.call(1, meta={"progressToken": "p", "x/y": 1}, arguments={"n": 2**53 + 1}, odd=None)
    client.call("1")
    first, second = server.take("tools/call"), server.take("tools/call")
    assert first["params"]["arguments"] == {"n": 2**53 + 1}
    assert (first["params"]["odd"], first["params"]["_meta"]["x/y"]) == (None, 1)
    assert (metadata.VERSION in first["params"]["_meta"]) == server.stateless

    server.notify("progress", progressToken=first["params"]["_meta"]["progressToken"], progress=1)
    assert client.take("notifications/progress")["params"] == {"progressToken": "p", "progress": 1}
    client.notify("cancelled", requestId="1", reason="bored")
    told = server.take("notifications/cancelled")["params"]
    assert told == {"requestId": second["id"], "reason": "bored"}
    server.finish(second, text("late"))
    server.finish(first, text("a") | {"odd": 1.0})
    server.finish(first, text("again"))
    assert client.result(1).items() >= (text("a") | {"odd": 1.0}).items()

    client.ask(2, "acme/thing", cursor="")
    server.finish(server.take("acme/thing"), {"thing": [None]})
    assert client.result(2)["thing"] == [None]
    server.notify("acme/news", a=1)
    assert client.take("notifications/acme/news")["params"] == {"a": 1}


@pytest.mark.parametrize("revision", REVISIONS)
def test_equal_revisions_change_only_ids(rig, revision):
    bridge = rig(revision, revision, server_revision=ROWS[REVISIONS.index(revision)])
    client, server = bridge.open(PLAIN)
    assert bridge.greeting == server.sent[-1]["result"]
    client.call("a", arguments={})
    request = server.take("tools/call")
    assert request | {"id": "a"} == client.sent[-1]
    server.finish(request, text("x") | {"_meta": {}})
    assert client.take() == server.sent[-1] | {"id": "a"}
    assert not bridge.steps


def test_a_new_revision_is_a_new_row(rig):
    mute = ROWS[-1].then("2031-01-01", removes=features.AUDIO)
    bridge = rig(mute.name, MODERN, revisions=(*ROWS, mute))
    client, server = bridge.client, bridge.server
    client.call(1)
    server.refuse(server.take("server/discover"), -32022, data={"supported": [MODERN]})
    server.welcome(PLAIN)
    request = server.take("tools/call")
    assert request["params"]["_meta"][metadata.VERSION] == MODERN
    server.finish(request, {"content": [AUDIO]})
    assert client.result(1)["content"][0]["resource"]["blob"] == "AA=="
    assert bridge.steps == ["audio-to-resource"]


def test_a_refusal_of_lowering_is_the_answer(rig):
    client, server = rig(OLDEST, WITH_TASKS, {}, policy=DegradePolicy.strict()).open(PLAIN)
    client.call(1)
    server.finish(server.take("tools/call"), {"content": [AUDIO]})
    assert "--allow audio-to-resource" in client.error(1)["message"]


def test_an_object_is_wrapped_if_its_schema_was(rig):
    client, server = rig(WITH_FORMS, MODERN).open(PLAIN)
    client.call(1)
    server.finish(server.take("tools/call"), {"content": [], "structuredContent": {"a": 1}})
    server.reply(server.take("tools/list"), CACHED | {"tools": [], "nextCursor": ""})
    page = server.take("tools/list")
    assert page["params"]["cursor"] == ""
    server.reply(page, CACHED | {"tools": [TOOL | {"outputSchema": {"anyOf": [{}]}}]})
    assert client.result(1) == text('{"a":1}') | {"structuredContent": {"result": {"a": 1}}}


@pytest.mark.parametrize(
    ("client_revision", "server_revision", "code", "becomes"),
    [
        (MODERN, OLDEST, -32002, -32602),
        (MODERN, OLDEST, -32021, -32603),
        (MODERN, OLDEST, 7, 7),
        (OLDEST, MODERN, -32602, -32002),
    ],
)
def test_error_codes(rig, client_revision, server_revision, code, becomes):
    client, server = rig(client_revision, server_revision).open(PLAIN)
    client.ask(1, "resources/read", uri="a:b")
    server.refuse(server.take("resources/read"), code, data={"uri": "a:b"})
    assert client.error(1)["code"] == becomes


def test_the_oldest_server_may_not_complete(rig):
    bridge = rig(MODERN, OLDEST)
    client, server = bridge.open({"prompts": {}})
    assert bridge.greeting["capabilities"] == {"prompts": {}, "completions": {}}
    asked = {"ref": {"type": "ref/prompt", "name": "p"}, "argument": {"name": "a", "value": ""}}
    client.ask(1, "completion/complete", **asked, context={"arguments": {}})
    server.refuse(server.take("completion/complete"), -32601)
    assert client.result(1)["completion"] == {"values": []}


def test_a_stateless_request_must_describe_its_client(rig):
    client, _ = rig(MODERN, OLDEST).open(PLAIN)
    client.say(id=1, method="tools/list")
    assert client.error(1)["code"] == -32602
    client.ask(2, "tools/list", meta={metadata.VERSION: "1999"})
    assert client.error(2)["data"] == {"supported": REVISIONS[::-1], "requested": "1999"}
    client.ask(3, "ping")
    assert client.error(3)["code"] == -32601


def test_batches(rig):
    client, server = rig(WITH_BATCHES, MODERN).open(PLAIN)
    calls = [V | {"id": id, "method": "tools/call", "params": {"name": "t"}} for id in (1, 2, 3)]
    client.sent += calls
    client.deliver([*calls, V | {"method": "notifications/cancelled", "params": {"requestId": 2}}])
    first, _, third = (server.take("tools/call") for _ in calls)
    server.take("notifications/cancelled")
    server.deliver([V | {"id": each["id"], "result": text("")} for each in (third, first)])
    assert [answer["id"] for answer in client.inbox.pop()] == [3, 1]
    client.deliver([V | {"method": "notifications/initialized"}])
    assert not client.inbox


@pytest.mark.parametrize(
    ("client_revision", "batch"), [(WITH_BATCHES, []), (WITH_TASKS, [V | {"id": 1}])]
)
def test_a_batch_out_of_place(client_revision, batch):
    client, _ = Rig(client_revision, client_revision).open()
    client.deliver(batch)
    assert client.error(None)["code"] == -32600


def test_open_requests_are_bounded(rig):
    client, server = rig(OLDEST, OLDEST, max_open_requests=1).open()
    client.call(1)
    client.call(2)
    server.take("tools/call")
    assert "limit of 1 open" in client.error(2)["message"]


def test_clients_that_reuse_ids_get_their_own_answers(rig):
    bridge = rig(MODERN, WITH_TASKS)
    one, server = bridge.open()
    other = Client(bridge, MODERN, one.capabilities, sharing=one)
    one.call(1)
    other.call(1)
    first, second = server.take("tools/call"), server.take("tools/call")
    server.finish(second, text("other"))
    server.finish(first, text("one"))
    assert one.result(1)["content"] == text("one")["content"]
    assert other.result(1)["content"] == text("other")["content"]


@pytest.mark.parametrize(
    ("client_revision", "server_revision"),
    [(OLDEST, MODERN), (MODERN, WITH_TASKS), (MODERN, MODERN)],
)
def test_every_request_gets_one_answer_whatever_the_server_says(client_revision, server_revision):
    form = {"message": "?", "requestedSchema": {"type": "object", "properties": {}}}
    asking = {"q": {"method": "roots/list", "params": {}}}
    said = [
        {"id": 0, "result": text("a") | {"structuredContent": {}}},
        {"id": 0, "result": {"resultType": "input_required", "inputRequests": asking}},
        {"id": 0, "result": {"resultType": "task", "taskId": "t", "status": "working"}},
        {"id": 0, "error": {"code": -32042, "message": "", "data": {"elicitations": [form]}}},
        {"id": "q", "method": "elicitation/create", "params": form},
        {"method": "notifications/progress", "params": {"progressToken": 0, "progress": 1}},
        {"method": "notifications/cancelled", "params": {"requestId": "q"}},
        {"method": "notifications/message", "params": {"level": "info", "data": 1}},
    ]

    @settings(max_examples=150)
    @given(st.lists(st.sampled_from(said).flatmap(lambda m: st.just(m) | mutations(m)), max_size=4))
    def check(messages):
        bridge = Rig(client_revision, server_revision)
        client, server = bridge.open(PLAIN)
        client.call("call", meta={"progressToken": 1})
        for message in messages:
            latest = (
                {"id": bridge.connection.requests.next_id - 1} if message.get("id") == 0 else {}
            )
            try:
                server.deliver(V | message | latest)
            except EnvelopeError:
                continue
        bridge.connection.lost("gone")
        bridge.wait(1000)
        assert [m["id"] for m in client.inbox if "method" not in m] == ["call"]
        assert not client.bridge.client.calls
        assert not client.bridge.client.suspended

    check()
