"""Each SDK has its own way of refusing a session that it has forgotten."""

import asyncio
from contextlib import ExitStack

import pytest

from dragoman.mcp import Client
from interop.mcp_stdio import server_everything
from interop.mcp_stdio.tours import WITH_FORMS, case, fixture_server
from tests.mcp.listening import free_port, listening
from tests.mcp.official import LEGACY


@pytest.mark.parametrize(
    "sdk", [case(each, quick=each == WITH_FORMS) for each in (*LEGACY[1:], "everything")]
)
def test_the_first_call_after_a_servers_restart_works(sdk):
    if sdk == "everything":
        command, argument = ["env", "PORT={port}", *server_everything("streamableHttp")], "message"
    else:
        command, argument = [*fixture_server(sdk), "{port}"], "text"
    port = free_port()

    async def main(running):
        server = running.enter_context(listening(*command, port=port))
        async with Client(server.url) as client:
            await client.call_tool("echo", {argument: "before"})
            server.kill()
            server.wait()
            running.enter_context(listening(*command, port=port))
            await asyncio.sleep(0.05)  # The client learns that its idle connections have closed.
            return (await client.call_tool("echo", {argument: "after"})).as_text()

    with ExitStack() as running:
        assert "after" in asyncio.run(main(running))
