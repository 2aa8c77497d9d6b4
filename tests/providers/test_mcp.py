"""Tool lists, tool results and sampling, between MCP and each API."""

import pytest

import dragoman
from dragoman.api import check
from tests.providers.recorded import at, each_api, successes

MCP = "mcp@2025-11-25"
PNG = {"type": "image", "data": "iVBORw0KGgoAAAAN", "mimeType": "image/png"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "Now", "inputSchema": SCHEMA}


def text(words):
    return {"type": "text", "text": words}


def result(body):
    return {"jsonrpc": "2.0", "id": "call_1", "result": body}


def lowered(target, source, wire, method=None, **options):
    out = dragoman.lower(target, dragoman.lift(source, wire, method=method), **options)
    for step in out.report.steps:
        at(wire, step.path)
    return out


@each_api
def test_a_tool_list_goes_there_and_back(api):
    listed = result({"tools": [TOOL | {"title": "Weather"}], "nextCursor": "2"})
    out = lowered(api, MCP, listed, "tools/list")
    steps = {(step.rule, step.path, step.detail) for step in out.report.steps}
    assert ("withhold-tool-detail", "/result/tools/0", "title") in steps
    assert ("withhold-setting", "/result", "next_cursor") in steps
    assert lowered(MCP, api, out.wire).wire == {"tools": [TOOL]}


@each_api
def test_a_tool_result_goes_there_and_back(api):
    body = {"content": [text("Rain")], "structuredContent": {"mm": 3}}
    wire = lowered(api, MCP, result(body), "tools/call").wire
    (message,) = dragoman.lift(api, wire).messages
    assert message.tool_call_id == "call_1"
    back = dragoman.lower(MCP, message).wire
    assert "\n".join(block["text"] for block in back["content"]) == 'Rain\n{"mm":3}'


@each_api
def test_an_image_in_a_result_reaches_the_model(api):
    wire = lowered(api, MCP, result({"content": [PNG]}), "tools/call").wire
    blocks = [block for message in dragoman.lift(api, wire).messages for block in message.content]
    assert [block.data for block in blocks if block.tag == "image"] == [PNG["data"]]


@each_api
def test_a_sampling_request_goes_there_and_back(api):
    call = {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}
    answer = {"type": "tool_result", "toolUseId": "c1", "content": [text("Rain")]}
    params = {
        "messages": [
            {"role": "user", "content": [text("Where is this?"), PNG]},
            {"role": "assistant", "content": call},
            {"role": "user", "content": answer},
        ],
        "systemPrompt": "Be brief.",
        "maxTokens": 100,
        "temperature": 0.5,
        "tools": [TOOL],
        "toolChoice": {"mode": "required"},
    }
    request = {"jsonrpc": "2.0", "id": 1, "method": "sampling/createMessage", "params": params}
    wire = lowered(api, MCP, request).wire
    assert check(api, wire) == []
    assert lowered(MCP, api, wire).wire == request


@each_api
def test_a_sampling_result_goes_there_and_back(api):
    body = {"role": "assistant", "content": text("Hi"), "model": "m", "stopReason": "maxTokens"}
    wire = lowered(api, MCP, result(body), "sampling/createMessage", model="m").wire
    assert lowered(MCP, api, wire).wire == body


@each_api
@pytest.mark.parametrize("revision", ["mcp@2025-11-25", "mcp@2026-07-28"])
def test_recorded_exchanges_become_sampling(api, revision):
    anything = dragoman.DegradePolicy.permissive()
    for exchange in successes(api, 4):
        wire = lowered(revision, api, exchange["request"], policy=anything).wire
        assert wire.get("params", wire)["messages"]
        if "response" in exchange:
            assert lowered(revision, api, exchange["response"]).wire["role"] == "assistant"
