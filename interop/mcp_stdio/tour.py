"""tour.py TOUR (URL | COMMAND...): uses a server through the SDK, and prints what it saw.

TOUR is `fixture`, `everything`, or the tools to call with their arguments, as a JSON object.
"""

import json
import sys

import anyio
import clients
from clients import wire


async def call(client, name, /, **arguments):
    try:
        return wire(await client.sdk.call_tool(name, arguments))
    except Exception as error:
        return {"refused": str(error)}


async def progress_of(client, name, **arguments):
    figures = []

    async def note(figure):
        figures.append(figure)

    await client.call_with_progress(name, arguments, note)
    return figures


async def changes_from(client, uri, tool, wanted):
    async with client.watching(uri):
        await call(client, tool)
        with anyio.move_on_after(8):
            while not wanted <= set(client.heard):
                await anyio.sleep(0.01)
    return sorted(wanted & set(client.heard))


async def cancel_a_call(client):
    with anyio.CancelScope() as scope:

        async def give_up(_):
            scope.cancel()

        await client.call_with_progress("hang", {}, give_up)
    await client.announce_cancellation()
    await anyio.sleep(0.3)
    return await call(client, "cancelled")


async def fixture(client):
    both = {"notifications/tools/list_changed", "notifications/resources/updated"}
    return {
        **{name: await call(client, name) for name in ("rich", "sample", "elicit", "roots")},
        "echo": await call(client, "echo", text="héllo"),
        "read": wire(await client.sdk.read_resource("test://note")),
        "prompt": wire(await client.sdk.get_prompt("greet", {"who": "Ada"})),
        "progress": await progress_of(client, "count"),
        "changes": await changes_from(client, "test://note", "change", both),
        "cancelled": await cancel_a_call(client),
    }


async def lists(client):
    return {
        "resources": wire(await client.sdk.list_resources())["resources"],
        "prompts": wire(await client.sdk.list_prompts())["prompts"],
    }


async def everything(client):
    uri = str((await client.sdk.list_resources()).resources[0].uri)
    updated = {"notifications/resources/updated"}
    return {
        "echo": await call(client, "echo", message="héllo"),
        "image": await call(client, "get-tiny-image"),
        "annotated": await call(client, "get-annotated-message", messageType="error"),
        "links": await call(client, "get-resource-links", count=2),
        "structured": await call(client, "get-structured-content", location="Chicago"),
        "sample": await call(client, "trigger-sampling-request", prompt="2+2?"),
        "elicit": await call(client, "trigger-elicitation-request"),
        "roots": await call(client, "get-roots-list"),
        "task": await call(client, "simulate-research-query", topic="bridges"),
        "read": wire(await client.sdk.read_resource(uri)),
        "templates": wire(await client.sdk.list_resource_templates()),
        "prompt": wire(await client.sdk.get_prompt("simple-prompt")),
        "progress": await progress_of(
            client, "trigger-long-running-operation", duration=0.3, steps=3
        ),
        "changes": await changes_from(client, uri, "toggle-subscriber-updates", updated),
    }


async def main(tour, *command):
    with anyio.fail_after(90):
        async with clients.connect(list(command)) as client:
            tools = [tool.name for tool in (await client.sdk.list_tools()).tools]
            if tour.startswith("{"):
                calls = json.loads(tour).items()
                seen = {name: await call(client, name, **given) for name, given in calls}
            else:
                tours = {"fixture": fixture, "everything": everything}
                seen = await lists(client) | await tours[tour](client)
            print(json.dumps({"revision": client.revision, "tools": tools, **seen}))


anyio.run(main, *sys.argv[1:])
