"""conformance_client.py URL: does what a client scenario of the conformance suite expects."""

import asyncio
import json
import os
import sys

import aiohttp

from dragoman.mcp import Client, McpError, OAuth

SCENARIO = os.environ["MCP_CONFORMANCE_SCENARIO"]
GIVEN = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
METADATA_URL = "https://conformance-test.local/client-metadata.json"


async def consent(url):
    """The user's browser. The suite's sign-in page redirects at once."""
    async with aiohttp.ClientSession() as browser, browser.get(url):
        pass


def fill_in(form):
    return {"confirmed": True} if "confirmed" in form.fields else {}


async def use_tools(client):
    tools = await client.list_tools()
    if SCENARIO == "json-schema-2020-12-preservation":
        calls = [("json_schema_echo", {"schema": tools[0].input_schema})]
    elif "toolCalls" in GIVEN:
        calls = [(call["name"], call["arguments"]) for call in GIVEN["toolCalls"]]
    elif SCENARIO == "json-schema-ref-no-deref":
        calls = []
    else:
        calls = [
            (tool.name, {"a": 2, "b": 3} if SCENARIO == "tools_call" else {}) for tool in tools
        ]
    for name, arguments in calls:
        await client.call_tool(name, arguments)


async def main(url):
    oauth = OAuth(
        GIVEN.get("client_id"), GIVEN.get("client_secret"), METADATA_URL, open_page=consent
    )
    callbacks = {"elicit": fill_in, "sample": lambda _: "four", "roots": []}
    async with Client(url, oauth=oauth, **callbacks) as client:
        offers = client.greeting.capabilities
        if offers.has("tools"):
            await use_tools(client)
        if offers.has("resources"):
            await client.read_resource((await client.list_resources())[0].uri)
        if offers.has("prompts"):
            await client.get_prompt((await client.list_prompts())[0].name)


try:
    asyncio.run(main(sys.argv[-1]))
except McpError as error:
    sys.exit(str(error))
