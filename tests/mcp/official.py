"""The official schemas as a judge: each message against its concrete type, in one revision."""

import json
from functools import cache

import jsonschema

from tests.support.samples import SHARED

SCHEMAS = SHARED / "mcp" / "schema"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
*LEGACY, MODERN = REVISIONS

RESULTS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
    "prompts/list": "ListPromptsResult",
    "prompts/get": "GetPromptResult",
    "resources/list": "ListResourcesResult",
    "resources/templates/list": "ListResourceTemplatesResult",
    "resources/read": "ReadResourceResult",
    "subscriptions/listen": "SubscriptionsListenResult",
    "completion/complete": "CompleteResult",
    "sampling/createMessage": "CreateMessageResult",
    "elicitation/create": "ElicitResult",
    "roots/list": "ListRootsResult",
    "ping": "Result",
    "tasks/get": "GetTaskResult",
    "tasks/cancel": "CancelTaskResult",
    "tasks/list": "ListTasksResult",
}
_FREE_FORM = {"inputSchema", "outputSchema"}
"""These hold JSON Schema, whose keywords belong to no revision."""


@cache
def definitions(revision):
    schema = json.loads((SCHEMAS / revision / "schema.json").read_text("utf-8"))
    return schema.get("$defs") or schema["definitions"]


@cache
def _validator(revision, name):
    root = {"$defs": definitions(revision), "definitions": definitions(revision)}
    return jsonschema.Draft202012Validator(root | {"$ref": f"#/$defs/{name}"})


def _alternatives(revision, schema):
    if "$ref" in schema:
        yield from _alternatives(revision, definitions(revision)[schema["$ref"].split("/")[-1]])
    yield schema
    for each in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from _alternatives(revision, each)


def _members(revision, schemas, value, path=""):
    """The paths in `value` that any of the schemas declares."""
    options = [option for schema in schemas for option in _alternatives(revision, schema)]
    if isinstance(value, list):
        items = [option["items"] for option in options if "items" in option]
        for index, item in enumerate(value):
            yield from _members(revision, items + options, item, f"{path}/{index}")
    elif isinstance(value, dict):
        options = [option for option in options if _may_describe(option, value)]
        for key, member in value.items():
            named = [o["properties"][key] for o in options if key in o.get("properties", {})]
            if named:
                yield f"{path}/{key}"
            others = [o.get("additionalProperties") for o in options]
            below = named or [other for other in others if isinstance(other, dict)]
            if key not in _FREE_FORM:
                yield from _members(revision, below, member, f"{path}/{key}")


def _may_describe(schema, value):
    kind = schema.get("properties", {}).get("type", {})
    return value.get("type") in kind.get("enum", [kind.get("const", value.get("type"))])


def _declared(revision, name, value):
    schemas = [definitions(revision)[name]] if name in definitions(revision) else []
    return set(_members(revision, schemas, value))


def check(revision, name, value):
    """`value` is a valid `name`, and has no member that only other revisions declare."""
    _validator(revision, name).validate(value)
    anywhere = set().union(*(_declared(other, name, value) for other in REVISIONS))
    foreign = anywhere - _declared(revision, name, value) - {"/id", "/jsonrpc"}
    # The older schemas declare `_meta` on the base request only.
    foreign -= {"/params", "/params/_meta", "/params/_meta/progressToken"}
    assert not foreign, f"{name} has {sorted(foreign)}, which {revision} lacks"


@cache
def _type_of(revision, method):
    for name, schema in definitions(revision).items():
        named = schema.get("properties", {}).get("method", {}).get("const")
        if named == method and not name.startswith("Client"):
            return name
    return None


def error_type(revision):
    return "JSONRPCError" if "JSONRPCError" in definitions(revision) else "JSONRPCErrorResponse"


def check_message(revision, message, answers=None):
    """Check a whole message. `answers` is the method of the request that it answers, if any."""
    if "method" in message:
        name = _type_of(revision, message["method"])
        known = any(_type_of(other, message["method"]) for other in REVISIONS)
        assert name or not known or message["method"].startswith("tasks/"), message
        if name:
            check(revision, name, message)
    elif "result" in message:
        result = message["result"]
        asking = result.get("resultType") == "input_required"
        name = "InputRequiredResult" if asking else RESULTS.get(answers, "Result")
        if answers == "tools/call" and "task" in result and "content" not in result:
            name = "CreateTaskResult"
        # An empty result does not say what it answers, so it fits where its method is unknown.
        is_empty = answers == "subscriptions/listen" and revision != MODERN
        check(revision, "Result" if is_empty else name, result)
    else:
        check(revision, error_type(revision), message)


def check_traffic(revision, received, sent):
    """Check all that a peer `received`, given the requests among what it `sent`."""
    methods = {repr(m["id"]): m["method"] for m in sent if "id" in m and "method" in m}
    for message in received:
        check_message(revision, message, methods.get(repr(message.get("id"))))
