import pytest

from dragoman.mcp import metadata
from tests.mcp.official import LEGACY, MODERN
from tests.mcp.rig import ASKABLE, Client, Rig, V, text

OLDEST, _, WITH_FORMS, WITH_TASKS = LEGACY
PLAIN = {"tools": {}}
WITH_PAGES = {"elicitation": {"form": {}, "url": {}}}
ROOTS = {"method": "roots/list"}
NO_ROOTS = {"roots": []}
SAMPLE = {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}}
SAMPLED = {"role": "assistant", "model": "m", "content": {"type": "text", "text": "4"}}
PAGE = {"mode": "url", "message": "Sign in", "url": "https://example.com"}


def form(**fields):
    schema = {"type": "object", "properties": fields}
    return {"method": "elicitation/create", "params": {"message": "?", "requestedSchema": schema}}


def want(server, request, state="s", **questions):
    asking = {"resultType": "input_required", "inputRequests": questions, "requestState": state}
    server.reply(request, asking)


def retry(client, id, asking, *responses, **params):
    answers = dict(zip(asking["inputRequests"], responses, strict=False))
    client.call(id, requestState=asking["requestState"], inputResponses=answers, **params)


def suspended(rig, question=ROOTS, **options):
    bridge = rig(MODERN, WITH_TASKS, **options)
    client, server = bridge.open()
    client.call(1)
    call = server.take("tools/call")
    server.say(id="q", **question)
    return bridge, call, client.result(1)


def test_rounds_become_requests(rig):
    bridge = rig(OLDEST, MODERN, {"sampling": {}, "roots": {"listChanged": True}})
    client, server = bridge.open(PLAIN)
    client.call(1, meta={"progressToken": 0})
    call = server.take("tools/call")
    assert call["params"]["_meta"][metadata.CAPABILITIES] == {"sampling": {}, "roots": {}}
    server.notify("progress", progressToken=call["id"], progress=2)
    client.take("notifications/progress")
    want(server, call, a=SAMPLE, b=ROOTS)
    sample, roots = client.take("sampling/createMessage"), client.take("roots/list")
    client.reply(roots, NO_ROOTS | {"_meta": {}})
    client.reply(sample, SAMPLED)
    again = server.take("tools/call")
    assert again["id"] != call["id"]
    assert again["params"]["inputResponses"] == {"a": SAMPLED, "b": NO_ROOTS}
    server.notify("progress", progressToken=again["id"], progress=1)
    assert "drop-stale-progress" in bridge.steps

    want(server, again, "only state")
    bridge.wait(1)
    last = server.take("tools/call")
    assert last["params"]["requestState"] == "only state"
    assert "inputResponses" not in last["params"]
    server.finish(last, text("done"))
    assert client.result(1) == text("done")


def test_a_refused_question_fails_the_call_and_cancels_its_siblings(rig):
    client, server = rig(WITH_FORMS, MODERN).open(PLAIN)
    client.call(1)
    want(server, server.take("tools/call"), a=SAMPLE, b=ROOTS)
    sample, roots = client.take("sampling/createMessage"), client.take("roots/list")
    client.refuse(sample, -1)
    assert client.take("notifications/cancelled")["params"]["requestId"] == roots["id"]
    assert client.error(1)["code"] == -1


def test_rounds_are_capped(rig):
    bridge = rig(OLDEST, MODERN, max_rounds=2)
    client, server = bridge.open(PLAIN)
    client.call(1)
    for _ in range(3):
        want(server, server.take("tools/call"))
        bridge.wait(1)
    assert "after 2 rounds" in client.error(1)["message"]


@pytest.mark.parametrize(
    ("client_revision", "question", "reason"),
    [
        (OLDEST, form(), "has no elicitation/create"),
        (WITH_FORMS, form() | {"params": PAGE | {"elicitationId": "e"}}, '"url"'),
        (
            WITH_FORMS,
            SAMPLE | {"params": SAMPLE["params"] | {"toolChoice": {"mode": "auto"}}},
            "tools",
        ),
    ],
)
def test_a_question_that_cannot_be_carried_gets_an_error(rig, client_revision, question, reason):
    _, server = rig(client_revision, WITH_TASKS).open()
    server.say(id=9, **question)
    assert reason in server.take()["error"]["message"]


def test_a_newer_form_for_an_older_client(rig):
    client, server = rig(WITH_FORMS, WITH_TASKS).open()
    question = form(
        size={"type": "string", "oneOf": [{"const": "s", "title": "Small"}], "default": "s"},
        tags={"type": "array", "items": {"type": "string", "enum": ["a", "b"]}, "maxItems": 1},
    )
    for id in (1, 2):
        server.say(id=id, **question)
    first, second = client.take("elicitation/create"), client.take("elicitation/create")
    fields = first["params"]["requestedSchema"]["properties"]
    assert list(fields) == ["size", "tags.a", "tags.b"]
    assert fields["size"] == {
        "type": "string",
        "enum": ["s"],
        "enumNames": ["Small"],
        "description": 'Default: "s"',
    }
    client.reply(first, {"action": "accept", "content": {"size": "s", "tags.b": True}})
    assert server.take()["result"]["content"] == {"size": "s", "tags": ["b"]}
    client.reply(second, {"action": "accept", "content": {"tags.a": True, "tags.b": True}})
    assert "2 options of 'tags'" in server.take()["error"]["message"]


def test_a_list_stays_one_for_an_older_server_that_asked_for_it():
    client, server = Rig(WITH_TASKS, WITH_FORMS).open()
    server.say(id=1, **form(tags={"type": "array", "items": {"type": "string", "enum": ["a"]}}))
    client.reply(
        client.take("elicitation/create"), {"action": "accept", "content": {"tags": ["a"]}}
    )
    assert server.take()["result"]["content"] == {"tags": ["a"]}


def test_a_page_gets_an_id_where_one_is_needed(rig):
    client, server = rig(WITH_TASKS, MODERN, WITH_PAGES).open(PLAIN)
    client.call(1)
    want(server, server.take("tools/call"), q={"method": "elicitation/create", "params": PAGE})
    assert client.take("elicitation/create")["params"]["elicitationId"]


def test_a_suspended_call_runs_once(rig):
    bridge, call, asking = suspended(rig, SAMPLE)
    client, server = bridge.client, bridge.server
    assert list(asking["inputRequests"].values()) == [SAMPLE]
    retry(client, 2, asking, SAMPLED, arguments={"other": 1})
    assert client.error(2)["code"] == -32602
    retry(client, 3, asking)
    again = client.result(3)
    assert again["inputRequests"] == asking["inputRequests"]
    retry(client, 4, asking, SAMPLED)
    assert client.error(4)["code"] == -32602

    retry(client, 5, again, SAMPLED)
    assert server.take() == V | {"id": "q", "result": SAMPLED}
    server.finish(call, text("done"))
    assert client.result(5)["content"] == text("done")["content"]
    retry(client, 6, again, SAMPLED)
    assert client.error(6)["code"] == -32602


def test_a_result_waits_for_the_retry(rig):
    bridge, call, asking = suspended(rig)
    bridge.server.notify("cancelled", requestId="q")
    bridge.server.finish(call, text("early"))
    retry(bridge.client, 2, asking, NO_ROOTS)
    assert bridge.client.result(2)["content"] == text("early")["content"]


def test_a_suspended_call_expires(rig):
    bridge, call, asking = suspended(rig, form())
    bridge.wait(901)
    assert bridge.server.take()["result"] == {"action": "cancel"}
    assert bridge.server.take("notifications/cancelled")["params"]["requestId"] == call["id"]
    retry(bridge.client, 2, asking, {"action": "accept"})
    assert bridge.client.error(2)["code"] == -32602


def test_a_full_lot_gives_up_its_oldest_call(rig):
    bridge, call, _ = suspended(rig, max_suspended_calls=1)
    client, server = bridge.client, bridge.server
    client.call(2)
    server.take("tools/call")
    server.say(id="r", **ROOTS)
    assert client.result(2)["resultType"] == "input_required"
    assert server.take()["id"] == "q"
    assert server.take("notifications/cancelled")["params"]["requestId"] == call["id"]
    assert "guess-owner" in bridge.steps


def test_a_question_moves_on_when_its_carrier_ends(rig):
    bridge = rig(MODERN, WITH_TASKS)
    client, server = bridge.open()
    calls = []
    for id in (1, 2):
        client.call(id)
        calls.append(server.take("tools/call"))
    for id in "abc":
        server.say(id=id, **ROOTS)
    _, asking = client.result(2), client.result(1)
    server.finish(calls[1], text("done"))
    retry(client, 3, asking, NO_ROOTS)
    assert server.take()["id"] == "b"
    retry(client, 4, client.result(3), NO_ROOTS)
    assert server.take()["id"] == "c"


def test_only_a_call_that_declared_the_capability_carries_a_question(rig):
    client, server = rig(MODERN, WITH_TASKS).open()
    client.call(1, meta={metadata.CAPABILITIES: {}})
    server.take("tools/call")
    server.say(id="q", **ROOTS)
    assert "no open request" in server.take()["error"]["message"]


def test_a_question_goes_to_the_call_on_whose_stream_it_came(rig):
    bridge = rig(MODERN, WITH_TASKS)
    client, server = bridge.open()
    other = Client(bridge, MODERN, ASKABLE, sharing=client)
    client.call(1)
    other.call(1)
    call, _ = server.take("tools/call"), server.take("tools/call")
    server.deliver(V | {"id": "owned", **ROOTS}, related=call["id"])
    assert "inputRequests" in client.result(1)
    assert not other.inbox


def test_pages_that_an_error_demands_become_a_round(rig):
    client, server = rig(MODERN, WITH_TASKS, WITH_PAGES).open()
    demand = {"elicitations": [PAGE | {"elicitationId": "e"}]}
    client.call(1)
    server.refuse(server.take("tools/call"), -32042, data=demand)
    asking = client.result(1)
    assert [each["params"] for each in asking["inputRequests"].values()] == [PAGE]
    retry(client, 2, asking, {"action": "accept"})
    server.finish(server.take("tools/call"), text("in"))
    assert client.result(2)["resultType"] == "complete"

    client.call(3, meta={metadata.CAPABILITIES: {}})
    server.refuse(server.take("tools/call"), -32042, data=demand)
    assert client.error(3)["data"] == {"requiredCapabilities": {"elicitation": {"url": {}}}}


def test_a_required_task_is_run_for_the_client(rig):
    bridge = rig(WITH_FORMS, WITH_TASKS)
    client, server = bridge.open({"tools": {}, "tasks": {"requests": {"tools": {"call": {}}}}})
    assert bridge.greeting["capabilities"] == PLAIN
    tool = {
        "name": "t",
        "inputSchema": {"type": "object"},
        "execution": {"taskSupport": "required"},
    }
    tag = {"_meta": {metadata.RELATED_TASK: {"taskId": "T"}}}

    def start(id):
        call = server.take("tools/call")
        assert call["params"]["task"] == {}
        server.reply(call, {"task": {"taskId": "T", "status": "working"}})
        server.notify("progress", progressToken=call["id"], progress=1)
        assert client.take("notifications/progress")["params"]["progressToken"] == id
        return server.take("tasks/result")

    client.call(1, meta={"progressToken": 1})
    server.reply(server.take("tools/list"), {"tools": [tool]})
    outcome = start(1)
    server.say(id=1, method="roots/list", params=tag)
    client.reply(client.take("roots/list"), NO_ROOTS)
    server.take()
    server.reply(outcome, text("done") | tag)
    assert client.result(1) == text("done")

    client.call(2, meta={"progressToken": 2})
    start(2)
    client.notify("cancelled", requestId=2)
    server.take("notifications/cancelled")
    assert server.take("tasks/cancel")["params"] == {"taskId": "T"}


def test_a_stateless_task_is_polled(rig):
    bridge = rig(OLDEST, MODERN)
    client, server = bridge.open({"tools": {}, "extensions": {metadata.TASKS_EXTENSION: {}}})
    assert bridge.greeting["capabilities"] == PLAIN
    client.call(1)
    call = server.take("tools/call")
    assert metadata.TASKS_EXTENSION in call["params"]["_meta"][metadata.CAPABILITIES]["extensions"]
    task = {"taskId": "T", "status": "working", "pollIntervalMs": 2000}
    server.reply(call, task | {"resultType": "task"})
    bridge.wait(1.9)
    assert not server.inbox
    bridge.wait(0.2)
    asking = task | {"status": "input_required", "inputRequests": {"q": ROOTS}}
    server.finish(server.take("tasks/get"), asking)
    client.reply(client.take("roots/list"), NO_ROOTS)
    update = server.take("tasks/update")
    assert update["params"]["inputResponses"] == {"q": NO_ROOTS}
    server.finish(update, {})
    server.finish(server.take("tasks/get"), asking)
    bridge.wait(2)
    server.finish(server.take("tasks/get"), task | {"status": "completed", "result": text("done")})
    assert client.result(1) == text("done")
