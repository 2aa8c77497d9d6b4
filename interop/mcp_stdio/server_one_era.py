"""server_one_era.py METHOD: a server on the 2.x SDK that refuses that opening request."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.shared.exceptions import MCPError


async def refuse(context, call_next):
    if context.method != sys.argv[1]:
        return await call_next(context)
    if context.method == "initialize":
        raise MCPError(-32022, "Unsupported protocol version", {"supported": ["2026-07-28"]})
    raise MCPError(-32601, "Method not found")


server = MCPServer("one era", log_level="CRITICAL", middleware=[refuse])


@server.tool()
def hello() -> str:
    return "hello"


server.run()
