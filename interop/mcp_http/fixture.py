"""fixture.py [--port N] [--revision R]: what the conformance suite expects a server to offer."""

import argparse
import asyncio
import json
from base64 import b64decode
from dataclasses import dataclass
from itertools import count
from typing import Annotated, Literal

from msgspec import Meta

from dragoman import AudioContent, EmbeddedResource, ImageContent, ResourceContents
from dragoman.mcp import Context, ElicitRequest, Server, ToolError

parser = argparse.ArgumentParser(usage=__doc__)
parser.add_argument("--port", type=int)
parser.add_argument("--revision")
options = parser.parse_args()
server = Server("fixture", "1", revision=options.revision)

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
IMAGE = ImageContent(PIXEL, "image/png")
SILENCE = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA="
additions = count()


def embedded(uri, text, mime_type="text/plain"):
    return EmbeddedResource(ResourceContents(uri, text, mime_type=mime_type))


def said(message):
    return message.content[0].as_text()


# Content.


@server.tool
def test_simple_text() -> str:
    """Returns text."""
    return "This is a simple text response for testing."


@server.tool
def test_image_content() -> ImageContent:
    """Returns an image."""
    return IMAGE


@server.tool
def test_audio_content() -> AudioContent:
    """Returns audio."""
    return AudioContent(SILENCE, "audio/wav")


@server.tool
def test_embedded_resource() -> EmbeddedResource:
    """Returns a resource."""
    return embedded("test://embedded-resource", "This is an embedded resource content.")


@server.tool
def test_multiple_content_types():
    """Returns three kinds of block."""
    data = json.dumps({"test": "data", "value": 123})
    resource = embedded("test://mixed-content-resource", data, "application/json")
    return ["Multiple content types test:", IMAGE, resource]


@server.tool
def test_error_handling():
    """Fails."""
    raise ToolError("This tool intentionally returns an error for testing")


@server.tool
def routed(region: Annotated[str, Meta(extra_json_schema={"x-mcp-header": "Region"})]) -> str:
    """Has an argument that is mirrored in a header."""
    return region


ADDRESS = {"street": {"type": "string"}, "city": {"type": "string"}}
CONTACT = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": ADDRESS}},
    "properties": {
        **{name: {"type": "string"} for name in ("name", "phone", "email")},
        "address": {"$ref": "#/$defs/address"},
        "contactMethod": {"type": "string", "enum": ["phone", "email"]},
    },
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": False,
}


@server.tool(input_schema=CONTACT)
def json_schema_2020_12_tool(**contact):
    """Has a schema of its own."""
    return contact


# Progress, logs and changes.


@server.tool
async def test_tool_with_progress(context: Context) -> str:
    """Reports three steps."""
    for done in (0, 50, 100):
        await context.progress(done, 100)
        await asyncio.sleep(0.05)
    return "done"


@server.tool(name="test_logging_tool")
@server.tool
async def test_tool_with_logging(context: Context) -> str:
    """Logs three records."""
    for stage in ("execution started", "processing data", "execution completed"):
        await context.log(f"Tool {stage}")
        await asyncio.sleep(0.05)
    return "done"


@server.tool
async def test_reconnection() -> str:
    """Takes long enough to be answered on a stream."""
    await asyncio.sleep(0.2)
    return "done"


@server.tool
def test_trigger_tool_change() -> str:
    """Adds a tool."""
    server.tool(name=f"added_{next(additions)}")(test_simple_text)
    return "added"


@server.tool
def test_trigger_prompt_change() -> str:
    """Adds a prompt."""
    server.prompt(name=f"added_{next(additions)}")(test_simple_prompt)
    return "added"


# Questions.


@dataclass
class Account:
    username: Annotated[str, Meta(description="User's response")]
    email: Annotated[str, Meta(description="User's email address")]


@dataclass
class Profile:
    name: str = "John Doe"
    age: int = 30
    score: float = 95.5
    status: Literal["active", "inactive", "pending"] = "active"
    verified: bool = True


@dataclass
class Name:
    name: str


@dataclass
class Color:
    color: str


@dataclass
class Confirmation:
    ok: bool


@dataclass
class Topic:
    context: str


@server.tool
async def test_sampling(prompt: str, context: Context) -> str:
    """Asks the model."""
    return f"LLM response: {said(await context.sample(prompt, max_tokens=100))}"


@server.tool
async def test_elicitation(message: str, context: Context) -> str:
    """Asks the user."""
    return f"User response: {await context.ask(message, Account)}"


@server.tool
async def test_elicitation_sep1034_defaults(context: Context) -> str:
    """Shows a form with defaults."""
    return f"Elicitation completed: {await context.ask('Check your profile', Profile)}"


@server.tool
async def test_elicitation_sep1330_enums(context: Context) -> str:
    """Shows a form with every kind of choice."""
    plain = {"type": "string", "enum": ["option1", "option2", "option3"]}
    titled = [{"const": f"value{n}", "title": f"Choice {n}"} for n in (1, 2, 3)]
    named = {"enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]}
    fields = {
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", **named},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    }
    answer = await context.elicit(ElicitRequest("Choose", {"type": "object", "properties": fields}))
    return f"Elicitation completed: action={answer.action}, content={answer.content}"


@server.tool(name="test_streaming_elicitation")
@server.tool
async def test_input_required_result_elicitation(context: Context) -> str:
    """Asks for a name."""
    user = await context.ask("What is your name?", Name, key="user_name")
    return f"Hello, {user.name if user else 'stranger'}!"


@server.tool(name="test_missing_capability")
@server.tool
async def test_input_required_result_sampling(context: Context) -> str:
    """Asks the model for a capital."""
    return said(await context.sample("What is the capital of France?", max_tokens=100))


@server.tool
async def test_input_required_result_list_roots(context: Context) -> str:
    """Asks for the roots."""
    return ", ".join(root.uri for root in await context.roots())


@server.tool(name="test_input_required_result_tampered_state")
@server.tool
async def test_input_required_result_request_state(context: Context) -> str:
    """Asks for a confirmation."""
    return f"state-ok: {await context.ask('Please confirm', Confirmation)}"


@server.tool
async def test_input_required_result_multiple_inputs(context: Context) -> str:
    """Asks three things at once."""
    user, greeting, roots = await asyncio.gather(
        context.ask("What is your name?", Name),
        context.sample("Generate a greeting", max_tokens=50),
        context.roots(),
    )
    return f"{said(greeting)} {user.name}, with {len(roots)} roots"


@server.tool
async def test_input_required_result_multi_round(context: Context) -> str:
    """Asks two things in turn."""
    user = await context.ask("Step 1: What is your name?", Name)
    liked = await context.ask("Step 2: What is your favorite color?", Color)
    return f"{user.name} likes {liked.color}"


@server.tool
async def test_input_required_result_capabilities(context: Context) -> str:
    """Asks whoever can be asked."""
    if context.can_elicit:
        return str(await context.ask("What is your name?", Name))
    return said(await context.sample("Think of a name"))


# Prompts and resources.


@server.prompt
def test_simple_prompt():
    """Has no arguments."""
    return "This is a simple prompt for testing."


@server.prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    """Has two arguments."""
    return f"Prompt with arguments: arg1='{arg1}', arg2='{arg2}'"


@server.prompt
def test_prompt_with_embedded_resource(resourceUri: str):
    """Holds a resource."""
    resource = embedded(resourceUri, "Embedded resource content for testing.")
    return [resource, "Please process the embedded resource above."]


@server.prompt
def test_prompt_with_image():
    """Holds an image."""
    return [IMAGE, "Please analyze the image above."]


@server.prompt
async def test_input_required_result_prompt(context: Context):
    """Asks for its topic."""
    return f"Write about {await context.ask('What context should the prompt use?', Topic)}"


@server.completion
async def complete(request):
    return [word for word in ("paris", "park", "party") if word.startswith(request.value)]


@server.resource("test://watched-resource", name="watched")
@server.resource("test://static-text")
def static_text():
    """Text."""
    return "This is the content of the static text resource."


@server.resource("test://static-binary", mime_type="image/png")
def static_binary():
    """An image."""
    return b64decode(PIXEL)


@server.resource("test://template/{id}/data", mime_type="application/json")
def data(id: str):
    """Data for any id."""
    return {"id": id, "templateTest": True, "data": f"Data for ID: {id}"}


server.run(options.port)
