"""server_dual.py [PORT]: a server on the 2.x SDK as it comes, which speaks both eras.

`elicit` and `sample` are written for sessions, `ask` for rounds, and `resolve` for either.
"""

import sys
from typing import Annotated

import mcp_types as types
import offerings as o
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from pydantic import BaseModel

server = MCPServer("dual", log_level="CRITICAL")
begun = []


class User(BaseModel):
    name: str


@server.tool()
async def elicit(ctx: Context) -> str:
    begun.append("elicit")
    return (await ctx.elicit("Who are you?", User)).data.name


@server.tool()
async def sample(ctx: Context) -> str:
    messages = [types.SamplingMessage.model_validate(each) for each in o.SAMPLE["messages"]]
    return (await ctx.session.create_message(messages, max_tokens=9)).content.text


@server.tool()
async def ask(ctx: Context) -> str | types.InputRequiredResult:
    if ctx.input_responses:
        return ctx.input_responses["q"].content["name"]
    begun.append("ask")
    asked = {"q": {"method": "elicitation/create", "params": o.FORM}}
    return types.InputRequiredResult.model_validate({"inputRequests": asked})


def who() -> Elicit[User]:
    return Elicit("Who are you?", User)


@server.tool()
def resolve(user: Annotated[User, Resolve(who)]) -> str:
    return user.name


@server.tool()
def history() -> str:
    return " ".join(begun)


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
