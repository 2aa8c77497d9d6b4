"""A server on the 1.x SDK, whose event loop a plain `def` tool blocks."""

import os
import time

from mcp.server.fastmcp import FastMCP

server = FastMCP("blocking", log_level="CRITICAL")


@server.tool()
def sleep(seconds: float) -> str:
    time.sleep(seconds)
    return str(os.getpid())


server.run()
