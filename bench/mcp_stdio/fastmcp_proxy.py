"""fastmcp_proxy.py COMMAND...: fastmcp's proxy at its fastest, on one connected session."""

import asyncio
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy


async def main(program, *arguments):
    async with Client(StdioTransport(program, list(arguments))) as client:
        await create_proxy(client).run_async(show_banner=False, transport="stdio")


asyncio.run(main(*sys.argv[1:]))
