"""A server on the 2.x SDK as it comes, which speaks both eras and has tools written for each."""

import mcp_types as types
import offerings as o
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

server = MCPServer("dual", log_level="CRITICAL")


class User(BaseModel):
    name: str


@server.tool(name="elicit again")
@server.tool()
async def elicit(ctx: Context) -> str:
    return (await ctx.elicit("Who are you?", User)).data.name


@server.tool()
async def sample(ctx: Context) -> str:
    messages = [types.SamplingMessage.model_validate(each) for each in o.SAMPLE["messages"]]
    return (await ctx.session.create_message(messages, max_tokens=9)).content.text


@server.tool()
async def ask(ctx: Context) -> str | types.InputRequiredResult:
    if ctx.input_responses:
        return ctx.input_responses["q"].content["name"]
    asked = {"q": {"method": "elicitation/create", "params": o.FORM}}
    return types.InputRequiredResult.model_validate({"inputRequests": asked})


server.run()
