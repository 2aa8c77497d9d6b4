"""server_fastmcp.py [PORT]: a server that asks in mid-call, and keeps state in its session."""

import sys

from fastmcp import Context, FastMCP
from pydantic import BaseModel

server = FastMCP("notes")


class User(BaseModel):
    name: str


@server.tool
def primes(below: int) -> list[int]:
    return [n for n in range(2, below) if all(n % d for d in range(2, n))]


@server.tool
async def introduce(ctx: Context) -> str:
    await ctx.set_state("name", (await ctx.elicit("Who are you?", User)).data.name)
    return "noted"


@server.tool
async def recall(ctx: Context) -> str:
    return await ctx.get_state("name") or "no one"


place = {"transport": "http", "port": int(sys.argv[1])} if sys.argv[1:] else {}
server.run(show_banner=False, **place)
