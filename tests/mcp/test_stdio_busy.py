"""A server that is busy, and so reads nothing, is not taken for one that has stalled."""

import asyncio

import pytest

from dragoman.mcp import Client, McpError
from dragoman.mcp.transports.stdio import process
from tests.mcp.test_http_pool import BLOCKING
from tests.mcp.test_stdio import SERVER


@pytest.fixture(autouse=True)
def short_patience(monkeypatch):
    monkeypatch.setattr(process, "_IDLE_STALL_SECONDS", 0.3)
    monkeypatch.setattr(process, "_TICK_SECONDS", 0.05)


async def start_and_cancel(client, tool, **arguments):
    call = asyncio.create_task(client.call_tool(tool, arguments))
    await asyncio.sleep(0.1)
    call.cancel()


@pytest.mark.parametrize("cancels", [1, 2])
def test_a_call_outlasts_others_that_are_cancelled(cancels):
    async def main():
        async with Client(BLOCKING) as client:
            slow = asyncio.create_task(client.call_tool("sleep", {"seconds": 1}))
            for _ in range(cancels):
                await start_and_cancel(client, "pid")
            return (await slow).as_text()

    assert asyncio.run(main()).isdigit()


def test_a_call_waits_behind_one_that_was_cancelled_and_runs_on():
    async def main():
        async with Client(BLOCKING) as client:
            pid = (await client.call_tool("pid")).as_text()
            await start_and_cancel(client, "sleep", seconds=1)
            assert (await client.call_tool("pid")).as_text() == pid

    asyncio.run(main())


def test_a_server_with_nothing_to_do_must_read():
    async def main():
        async with Client(SERVER[1:]) as client:
            await client.call_tool("stall", {"words": ""})
            with pytest.raises(McpError, match="stopped reading"):
                await asyncio.wait_for(client.call_tool("echo", {"words": ""}), 30)

    asyncio.run(main())
