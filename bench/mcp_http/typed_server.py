"""typed_server.py {dragoman|sdk} {async|plain}: the same two tools, on either library."""

import sys

if sys.argv[1] == "dragoman":
    from dragoman.mcp import Server

    server = Server("echo")
    tool = server.tool
else:
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("echo", log_level="ERROR")
    tool = server.tool(structured_output=False)

BIG = ("x" * 99 + "\n") * 10_000

if sys.argv[2] == "async":

    @tool
    async def echo(text: str) -> str:
        return text

else:

    @tool
    def echo(text: str) -> str:
        return text


@tool
async def big() -> str:
    return BIG


server.run()
