import json

import pytest
from hypothesis import given, settings
from msgspec import Struct
from msgspec.structs import astuple, replace

import dragoman
from dragoman.ir.content import (
    AudioContent,
    ResourceLinkContent,
    Role,
    TextContent,
    ToolResult,
    UnknownContent,
)
from dragoman.ir.conversation import UserMessage
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import equal
from dragoman.ir.payload import IrParams
from dragoman.ir.primitives import GetPromptResult, PromptMessage
from dragoman.ir.rpc import EnvelopeError
from dragoman.ir.settings import Settings
from dragoman.ir.tool import ToolDefinition
from dragoman.lowering.policy import DegradePolicy, LowerError
from dragoman.mcp.methods import METHODS
from dragoman.mcp.revisions import find
from tests.mcp import official
from tests.mcp.examples import V, in_message
from tests.mcp.official import LEGACY, MODERN, REVISIONS
from tests.mcp.samples import SAMPLES
from tests.support.command import dragoman as run
from tests.support.mutation import mutations
from tests.support.samples import USES_SHARED, needs_shared, shared_files

OFFICIAL_EXAMPLES = shared_files("mcp/schema/2026-07-28/examples/*/*.json")
MESSAGES = [pytest.param(*sample, id=name) for name, sample in SAMPLES.items()]
if USES_SHARED:
    MESSAGES += [pytest.param(*in_message(*each.values), id=each.id) for each in OFFICIAL_EXAMPLES]
each_message = pytest.mark.parametrize(("wire", "method"), MESSAGES)
OLDEST, WITH_AUDIO, WITH_FORMS, WITH_TASKS = LEGACY
NEWEST = f"mcp@{MODERN}"

AUDIO = {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}
LINK = {"type": "resource_link", "uri": "file:///a", "name": "a", "icons": [{"src": "a.png"}]}
RICH = {
    "resultType": "complete",
    "content": [
        {"type": "text", "text": "hi", "annotations": {"priority": 1, "lastModified": "2025"}},
        AUDIO,
        LINK,
        {"type": "resource", "resource": {"uri": "a:b", "text": "t", "_meta": {}}, "_meta": {}},
    ],
    "structuredContent": [1],
    "isError": True,
}


def cross(wire, target, method=None, source=MODERN, **options):
    value = dragoman.lift(f"mcp@{source}", wire, method=method)
    return dragoman.lower(f"mcp@{target}", value, **options)


def request(method, **params):
    return V | {"id": 1, "method": method, "params": params}


def rules(lowered):
    return [(step.rule, step.path) for step in lowered.report.steps]


def values_in(value):
    yield value
    if isinstance(value, Struct | tuple | dict) and not isinstance(value, Extensions):
        members = astuple(value) if isinstance(value, Struct) else value
        for member in members.values() if isinstance(members, dict) else members:
            yield from values_in(member)


@pytest.mark.parametrize("path", OFFICIAL_EXAMPLES)
def test_an_official_example_comes_back_without_a_message_around_it(path):
    bare = json.loads(path.read_text("utf-8"))
    assert equal(cross(bare, MODERN).wire, bare)


@needs_shared
@pytest.mark.parametrize("name", SAMPLES)
def test_our_samples_obey_the_official_schema(name):
    official.check_message(MODERN, *SAMPLES[name])


@each_message
def test_a_message_is_typed_and_comes_back(wire, method):
    value = dragoman.lift(NEWEST, wire, method=method)
    assert not [v for v in values_in(value) if isinstance(v, Raw | IrParams | UnknownContent)]
    lowered = dragoman.lower(NEWEST, value)
    assert equal(lowered.wire, wire)
    assert not lowered.report.steps


@each_message
def test_a_message_can_be_stored(wire, method):
    value = dragoman.lift(NEWEST, wire, method=method)
    assert dragoman.lift("ir", dragoman.lower("ir", value).wire) == value


@each_message
def test_a_message_lowers_validly_or_is_refused_for_a_feature(wire, method):
    value = dragoman.lift(NEWEST, wire, method=method)
    for revision in (each for each in LEGACY if find(each).has_method(method)):
        fits = find(revision).has(value.required_features().mask)
        try:
            lowered = dragoman.lower(f"mcp@{revision}", value)
        except LowerError:
            assert not fits
            continue
        if USES_SHARED:
            official.check_message(revision, lowered.wire, method)
        if fits and not lowered.report.steps and not value.extensions.layout:
            assert dragoman.lift(f"mcp@{revision}", lowered.wire, method=method) == value


@pytest.mark.parametrize(("wire", "method"), MESSAGES[::3])
def test_a_damaged_message_comes_back_too(wire, method):
    @settings(max_examples=15)
    @given(mutations(wire))
    def check(mutated):
        for revision in (OLDEST, MODERN):
            try:
                value = dragoman.lift(f"mcp@{revision}", mutated, method=method)
            except EnvelopeError:
                return
            assert equal(dragoman.lower(f"mcp@{revision}", value).wire, mutated)

    check()


@needs_shared
@pytest.mark.parametrize("revision", REVISIONS)
def test_the_tables_agree_with_the_schema_on_methods(revision):
    listed = {
        method
        for schema in official.definitions(revision).values()
        if (method := schema.get("properties", {}).get("method", {}).get("const"))
    }
    nested = {"sampling/createMessage", "elicitation/create", "roots/list"}
    ours = {method for method in METHODS if find(revision).has_method(method)}
    assert ours == (listed - nested if revision == MODERN else listed)


@needs_shared
def test_the_judge_sees_a_member_of_another_revision():
    tools = {"tools": [{"name": "t", "title": "T", "inputSchema": {"type": "object"}}]}
    with pytest.raises(AssertionError, match="/tools/0/title"):
        official.check(OLDEST, "ListToolsResult", tools)


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_tool_result_keeps_its_content_in_every_revision(revision):
    lowered = cross(RICH, revision, "tools/call")
    if USES_SHARED:
        official.check(revision, "CallToolResult", lowered.wire)
    text = json.dumps(lowered.wire)
    assert all(kept in text for kept in (AUDIO["data"], LINK["uri"], "[1]", '"isError": true'))
    assert lowered.report.is_lossless_or_flagged()


def test_steps_point_into_the_source():
    assert rules(cross(V | {"id": 1, "result": RICH}, WITH_FORMS, "tools/call")) == [
        ("wrap-structured-content", "/result/structuredContent"),
        ("drop-icons", "/result/content/2"),
    ]


def test_strict_names_the_rule():
    with pytest.raises(LowerError, match="audio-to-resource"):
        cross({"content": [AUDIO]}, OLDEST, "tools/call", policy=DegradePolicy.strict())


def test_a_result_without_its_method_stays_a_bag():
    message = dragoman.lift(f"mcp@{WITH_AUDIO}", V | {"id": 1, "result": {"content": [AUDIO]}})
    assert message.result == IrParams({"content": [AUDIO]})


def test_an_edit_shows():
    result = dragoman.lift(NEWEST, RICH, method="tools/call")
    edited = replace(result, content=(replace(result.content[0], text="bye"), *result.content[1:]))
    assert dragoman.lower(NEWEST, edited).wire == json.loads(json.dumps(RICH).replace("hi", "bye"))


def test_unknown_members_and_blocks_pass():
    result = {
        "content": [{"type": "hologram", "x": 1}, {"type": "text", "text": "", "y": 2}],
        "z": 3,
    }
    assert cross(result, OLDEST, "tools/call", WITH_TASKS).wire == result


def test_values_made_by_hand():
    def lower(revision, value):
        return dragoman.lower(f"mcp@{revision}", value).wire

    assert lower(MODERN, ToolResult()) == {"content": [], "resultType": "complete"}
    assert lower(OLDEST, ToolDefinition("t")) == {"name": "t", "inputSchema": {"type": "object"}}
    assert lower(OLDEST, ResourceLinkContent("a:b", "n"))["type"] == "text"
    message = PromptMessage(Role.USER, AudioContent("AA==", "audio/wav"))
    assert message.speaker is Role.USER
    prompt = lower(OLDEST, GetPromptResult((message,), "d"))
    assert prompt["messages"][0]["content"]["resource"]["blob"] == "AA=="


def test_structured_content_gets_one_text_copy():
    result = {"content": [{"type": "text", "text": '{"a": 1}'}], "structuredContent": {"a": 1}}
    assert cross(result, OLDEST, "tools/call").wire == {"content": result["content"]}


def test_a_wrapped_schema_keeps_its_references():
    output = {
        "$schema": "s",
        "items": {"$ref": "#/$defs/const"},
        "$defs": {"const": {"properties": {"next": {"$ref": "#"}}, "const": {"$ref": "#"}}},
    }
    tool = {"name": "t", "inputSchema": {"type": "object"}, "outputSchema": output}
    assert cross(tool, WITH_TASKS).wire["outputSchema"] == {
        "$schema": "s",
        "type": "object",
        "required": ["result"],
        "properties": {
            "result": {
                "items": {"$ref": "#/properties/result/$defs/const"},
                "$defs": {
                    "const": {
                        "properties": {"next": {"$ref": "#/properties/result"}},
                        "const": {"$ref": "#"},
                    }
                },
            }
        },
    }


def test_a_tool_for_older_revisions():
    schema = {"type": "object", "properties": {"any": True}}
    tool = {"name": "t", "title": "T", "inputSchema": schema, "execution": {}}
    assert cross(tool, WITH_AUDIO).wire == {
        "name": "t",
        "inputSchema": {"type": "object", "properties": {"any": {}}},
        "annotations": {"title": "T"},
    }


def test_sampling_uses_the_shared_messages():
    blocks = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    wire = request(
        "sampling/createMessage", messages=[{"role": "user", "content": blocks}], maxTokens=5
    )
    params = dragoman.lift(f"mcp@{WITH_TASKS}", wire).params
    assert params.messages == (UserMessage((TextContent("a"), TextContent("b"))),)
    assert params.settings == Settings(max_tokens=5)
    split = cross(wire, WITH_FORMS, source=WITH_TASKS).wire["params"]["messages"]
    assert split == [{"role": "user", "content": block} for block in blocks]
    reply = {"role": "assistant", "model": "m", "content": blocks}
    joined = cross(reply, WITH_FORMS, "sampling/createMessage").wire
    assert joined["content"] == {"type": "text", "text": "a\nb"}


@pytest.mark.parametrize(
    ("wire", "target", "reason"),
    [
        (request("sampling/createMessage", messages=[], tools=[]), WITH_FORMS, "sampling-tools"),
        (
            request("sampling/createMessage", messages=[{"role": "user", "content": AUDIO}]),
            OLDEST,
            "audio-to-text-placeholder",
        ),
        (request("elicitation/create", message="", mode="url", url="u"), WITH_FORMS, "web page"),
        (request("elicitation/create", message=""), WITH_AUDIO, "needs elicitation"),
        (request("ping"), MODERN, "needs sessions"),
        ([request("ping")], WITH_FORMS, "needs batches"),
    ],
)
def test_what_cannot_be_carried_is_refused(wire, target, reason):
    with pytest.raises(LowerError, match=reason):
        cross(wire, target, source=WITH_TASKS)


def test_a_url_only_client_is_not_said_to_show_forms():
    hello = request("initialize", protocolVersion="x", capabilities={"elicitation": {"url": {}}})
    assert cross(hello, WITH_FORMS, source=WITH_TASKS).wire["params"]["capabilities"] == {}


def test_convert_detects_the_revision_and_the_method():
    data = json.dumps(V | {"id": 1, "result": RICH}).encode()
    done = run("convert", "-", "--to", f"mcp@{OLDEST}", stdin=data)
    kinds = [block["type"] for block in json.loads(done.stdout)["result"]["content"]]
    assert kinds == ["text", "resource", "text", "resource", "text"]
    assert b"audio-to-resource" in done.stderr
    assert json.loads(dragoman.convert(data, target=NEWEST).data) == json.loads(data)
