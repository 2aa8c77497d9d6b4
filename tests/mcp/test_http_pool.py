"""What the pool keeps apart: cursors, roots, and calls that block their server."""

import asyncio
import sys
from pathlib import Path

from tests.mcp.test_http_serving import endpoint
from tests.mcp.visitors import Stateless, request, text_of

BLOCKING = [sys.executable, "-S", str(Path(__file__).with_name("blocking_server.py"))]
FOR_EVER = 600


async def occupy(visitor):
    """Start a call that does not end, and give its task once the server has had time."""
    posting = asyncio.create_task(visitor.call("sleep", seconds=FOR_EVER))
    await asyncio.sleep(0.2)
    return posting


async def page(visitor, **params):
    return await visitor.exchange(request("tools/list", **params))


@endpoint(server=BLOCKING)
async def test_a_cursor_returns_to_its_process(http, url):
    visitor = Stateless(http, url)
    first = (await page(visitor))["result"]
    slow = asyncio.create_task(visitor.call("sleep", seconds=0.6))
    await asyncio.sleep(0.2)
    second = (await page(visitor, cursor=first["nextCursor"]))["result"]
    assert [tool["name"] for tool in second["tools"]] == ["roots"]
    await slow


@endpoint(server=BLOCKING)
async def test_cursors_that_two_processes_spell_alike_are_kept_apart(http, url):
    visitors = [Stateless(http, url), Stateless(http, url, {})]
    firsts = [(await page(visitor))["result"] for visitor in visitors]
    assert firsts[0]["_meta"]["test/pid"] != firsts[1]["_meta"]["test/pid"]
    for visitor, first in zip(visitors, firsts, strict=True):
        second = (await page(visitor, cursor=first["nextCursor"]))["result"]
        assert second["_meta"]["test/pid"] == first["_meta"]["test/pid"]


@endpoint(server=BLOCKING, pool_size=1)
async def test_the_cursor_of_a_process_that_has_ended_is_refused(http, url):
    old = (await page(Stateless(http, url)))["result"]
    successor = Stateless(http, url, {})
    await page(successor)
    assert "expired" in (await page(successor, cursor=old["nextCursor"]))["error"]["message"]


class WithRoots(Stateless):
    def __init__(self, http, url, root):
        super().__init__(http, url, {"roots": {}})
        self.root = root

    def retry(self, message, asking):
        responses = {key: {"roots": [{"uri": self.root}]} for key in asking["inputRequests"]}
        added = {"inputResponses": responses, "requestState": asking["requestState"]}
        return message | {"params": message["params"] | added}


@endpoint(server=BLOCKING)
async def test_one_clients_roots_never_serve_another(http, url):
    visitors = [WithRoots(http, url, f"file:///{name}") for name in ("a", "b", "a", "b")]
    seen = [text_of(await visitor.call("roots")).split() for visitor in visitors]
    assert [root for root, _ in seen] == [visitor.root for visitor in visitors]
    assert len({pid for _, pid in seen}) == 2


@endpoint(server=BLOCKING)
async def test_a_server_that_wants_roots_at_once_runs_all_of_a_clients_calls(http, url):
    visitor = WithRoots(http, url, "file:///a")
    _, pid = text_of(await visitor.call("roots")).split()
    assert text_of(await visitor.call("pid")) == pid


@endpoint(server=BLOCKING)
async def test_a_tool_that_has_not_needed_roots_runs_without_any(http, url):
    first, second = (WithRoots(http, url, f"file:///{name}") for name in "ab")
    pid = text_of(await first.call("pid"))
    assert text_of(await first.call("roots")).split() == [first.root, pid]
    assert text_of(await first.call("pid")) != pid
    assert text_of(await second.call("roots")).split()[0] == second.root
    assert text_of(await first.call("roots")).split() == [first.root, pid]


@endpoint(server=BLOCKING, pool_size=1)
async def test_a_pool_of_one_keeps_its_server_once_it_has_roots(http, url):
    visitor = WithRoots(http, url, "file:///a")
    pid = text_of(await visitor.call("pid"))
    await visitor.call("roots")
    assert text_of(await visitor.call("pid")) == pid


@endpoint(server=BLOCKING)
async def test_a_list_is_not_made_under_a_clients_roots(http, url):
    _, pid = text_of(await WithRoots(http, url, "file:///a").call("roots")).split()
    listed = (await page(WithRoots(http, url, "file:///b")))["result"]
    assert listed["_meta"]["test/pid"] != int(pid)


@endpoint(server=BLOCKING)
async def test_a_blocking_call_holds_up_no_other(http, url):
    visitor = Stateless(http, url, {})
    for _ in range(2):  # The first run makes the tool look harmless.
        first_pid = text_of(await visitor.call("sleep"))
    blocked = await occupy(visitor)
    assert text_of(await visitor.call("pid")) != first_pid
    blocked.cancel()


@endpoint(server=BLOCKING)
async def test_a_blocking_call_that_was_given_up_holds_up_no_other(http, url):
    visitor = Stateless(http, url, {})
    first_pid = text_of(await visitor.call("pid"))
    (await occupy(visitor)).cancel()
    await asyncio.sleep(0.1)
    assert text_of(await visitor.call("pid")) != first_pid


@endpoint(server=BLOCKING)
async def test_blocking_calls_that_come_together_run_side_by_side(http, url):
    visitor = Stateless(http, url, {})
    answers = await asyncio.gather(*(visitor.call("sleep", seconds=2) for _ in range(3)))
    assert len(set(map(text_of, answers))) > 1


@endpoint(server=BLOCKING, pool_size=1)
async def test_a_full_pool_queues_behind_a_blocking_call(http, url):
    visitor = Stateless(http, url, {})
    answers = await asyncio.gather(visitor.call("sleep", seconds=0.5), visitor.call("unlisted"))
    assert len(set(map(text_of, answers))) == 1


def test_slow_calls_that_do_not_block_share_one_process(monkeypatch):
    monkeypatch.setattr("dragoman.mcp.transports.http.blocking._PING_SECONDS", 10)

    @endpoint()
    async def visit(http, url):
        visitor = Stateless(http, url, {})
        answers = await asyncio.gather(*(visitor.call("pid", seconds=0.5) for _ in range(20)))
        assert len(set(map(text_of, answers))) == 1

    visit(monkeypatch)
