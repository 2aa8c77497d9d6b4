"""Settings, tools, media and layouts that the recordings do not show."""
# ruff: noqa: E501 - a case is easiest to read on one line

import base64
from itertools import pairwise

import pytest
from msgspec.structs import replace

import dragoman
from dragoman import TextContent, ToolResult, ToolResultMessage, UserMessage
from dragoman.api import check
from dragoman.ir import json
from dragoman.streams import assemble, convert_stream
from tests.providers.recorded import APIS, at, each_api

A, C, R, G = APIS
HI = [{"role": "user", "content": "Hi"}]
BASES = {
    A: {"messages": HI, "max_tokens": 9000},
    C: {"messages": HI},
    R: {"input": "Hi"},
    G: {"contents": [{"parts": [{"text": "Hi"}]}]},
}
OPEN = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}}
TOOLS = {"tools": [{"type": "function", "function": {"name": name}} for name in ("a", "b")]}
ABSENT = object()


def crossed(source, target, more, **options):
    body = BASES[source] | more
    value = dragoman.lift(source, body)
    assert json.equal(dragoman.lower(source, value).wire, body)
    out = dragoman.lower(target, value, **options)
    for step in out.report.steps:
        at(body, step.path)
    assert check(target, out.wire) == []
    return out


def found(wire, pointer):
    try:
        return at(wire, pointer)
    except LookupError:
        return ABSENT


def thinking(budget):
    return {"generationConfig": {"thinkingConfig": {"thinkingBudget": budget}}}


def chat_format(schema):
    return {
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": schema}}
    }


def allowed(mode, name):
    tools = [{"type": "function", "function": {"name": name}}]
    return TOOLS | {
        "tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": tools}}
    }


def chat_tool(**members):
    return {"tools": [{"type": "function", "function": {"name": "a", **members}}]}


def user_part(part):
    return {"contents": [{"role": "user", "parts": [part]}]}


@pytest.mark.parametrize(
    ("source", "target", "more", "pointer", "expected", "rule"),
    [
        (C, A, {}, "/max_tokens", 4096, "default-max-tokens"),
        (C, A, {"max_tokens": 7}, "/max_tokens", 7, None),
        (C, R, {"max_tokens": 7}, "/max_output_tokens", 16, "adjust-setting"),
        (C, A, {"temperature": 1.5}, "/temperature", 1, "adjust-setting"),
        (C, G, {"stop": "END"}, "/generationConfig/stopSequences", ["END"], None),
        (C, R, {"stop": "END"}, "/stop", ABSENT, "withhold-setting"),
        (A, C, {"stop_sequences": list("abcde")}, "/stop", list("abcd"), "adjust-setting"),
        (C, A, {"seed": 1}, "/seed", ABSENT, "withhold-setting"),
        (C, A, {"n": 1}, "/n", ABSENT, "omit-idle-setting"),
        (A, C, {"stream": True}, "/stream_options/include_usage", True, "supply-default"),
        (C, R, {"model": "gpt-5"}, "/model", "gpt-5", None),
        (C, A, {"model": "gpt-5"}, "/model", ABSENT, "withhold-model"),
        (G, C, {"generation_config": {"top_p": 0.5, "topK": 3}}, "/top_p", 0.5, "withhold-setting"),
        (G, A, thinking(100), "/thinking", {"type": "enabled", "budget_tokens": 1024}, "adjust-setting"),
        (G, A, thinking(8000), "/max_tokens", 12096, "default-max-tokens"),
        (G, A, thinking(-1), "/thinking", {"type": "adaptive"}, None),
        (G, R, thinking(20000), "/reasoning/effort", "high", "adjust-setting"),
        (A, G, {"thinking": {"type": "disabled"}}, "/generationConfig/thinkingConfig/thinkingBudget", 0, None),
        (C, A, {"reasoning_effort": "minimal"}, "/output_config/effort", "low", "adjust-setting"),
        (C, A, {"reasoning_effort": "none"}, "/thinking", {"type": "disabled"}, "adjust-setting"),
        (C, G, {"reasoning_effort": "xhigh"}, "/generationConfig/thinkingConfig/thinkingLevel", "HIGH", "adjust-setting"),
        (C, A, TOOLS | {"parallel_tool_calls": False}, "/tool_choice", {"type": "auto", "disable_parallel_tool_use": True}, None),
        (C, A, TOOLS | {"tool_choice": "required"}, "/tool_choice", {"type": "any"}, None),
        (C, A, allowed("auto", "b"), "/tools/0/name", "b", "narrow-tools"),
        (C, A, allowed("required", "b"), "/tool_choice", {"type": "tool", "name": "b"}, None),
        (C, R, allowed("auto", "b"), "/tool_choice/tools", [{"type": "function", "name": "b"}], None),
        (C, G, allowed("auto", "b"), "/toolConfig/functionCallingConfig/mode", "VALIDATED", None),
        (R, C, {"tools": [{"type": "web_search"}], "tool_choice": "none"}, "/tool_choice", ABSENT, "narrow-tools"),
        (C, R, chat_tool(), "/tools/0/strict", False, "complete-schema"),
        (C, A, chat_tool(parameters=OPEN, strict=True), "/tools/0/strict", ABSENT, "relax-strict"),
        (C, R, chat_tool(parameters={"type": "object", "properties": {"l": {"type": "array"}}}), "/tools/0/parameters/properties/l/items", {}, "complete-schema"),
        (C, A, chat_tool(parameters={"anyOf": [OPEN]}), "/tools/0/input_schema/properties", OPEN["properties"], "reshape-schema"),
        (C, A, chat_format(OPEN), "/output_config/format/schema/additionalProperties", False, "reshape-schema"),
        (C, A, chat_format({"properties": {"next": {"$ref": "#"}}}), "/output_config", ABSENT, "format-to-text"),
        (C, A, {"response_format": {"type": "json_object"}}, "/system", "Answer with JSON and nothing else.", "format-to-text"),
        (C, G, chat_format(OPEN), "/generationConfig/responseJsonSchema", OPEN, None),
        (G, R, {"generationConfig": {"responseMimeType": "application/json"}}, "/input/1/role", "developer", "supply-default"),
        (
            G,
            C,
            {"tools": {"function_declarations": [{"name": "a", "parameters": {"type": "OBJECT", "properties": {"type": {"type": "ARRAY", "nullable": True, "min_items": "1", "items": {"type": "STRING"}}}}}]}},
            "/tools/0/function/parameters/properties/type",
            {"type": ["array", "null"], "minItems": 1, "items": {"type": "string"}},
            None,
        ),
        (G, A, user_part({"inline_data": {"mime_type": "image/png", "data": "_9j_4A"}}), "/messages/0/content/0/source", {"type": "base64", "media_type": "image/jpeg", "data": "/9j/4A=="}, "set-media-type"),
        (G, C, user_part({"inlineData": {"mimeType": "text/csv", "data": base64.b64encode(b"a,b").decode()}}), "/messages/0/content", "a,b", "decode-document"),
        (G, A, user_part({"inlineData": {"mimeType": "image/png", "data": "[trimmed]"}}), "/messages/0/content/0/type", "text", "omit-damaged-media"),
        (G, A, user_part({"inlineData": {"mimeType": "image/png", "data": "REDACTED/9hAAAA"}}), "/messages/0/content/0/type", "text", "omit-damaged-media"),
        (G, C, {"system_instruction": {"parts": {"text": "Be brief."}}}, "/messages/0/content", "Be brief.", None),
    ],
)  # fmt: skip
def test_a_setting_crosses(source, target, more, pointer, expected, rule):
    out = crossed(source, target, more)
    assert found(out.wire, pointer) == expected
    assert rule is None or rule in out.report.counts()


@pytest.mark.parametrize(
    ("source", "target", "more", "rule", "path"),
    [
        (R, C, {"previous_response_id": "r"}, "drop-provider-state", "/previous_response_id"),
        (R, "codex", {"conversation": {"id": "c"}}, "drop-provider-state", "/conversation"),
        (R, A, {"input": [{"type": "item_reference", "id": "i"}]}, "drop-provider-state", "/input/0"),
        (G, A, {"cached_content": "c"}, "drop-provider-state", "/cached_content"),
        (G, C, user_part({"fileData": {"fileUri": "https://example.com/a.pdf"}}), "drop-document", "/contents/0/parts/0"),
        (G, C, user_part({"inlineData": {"mimeType": "audio/ogg", "data": "AAAA"}}), "audio-to-text-placeholder", "/contents/0/parts/0"),
        (R, A, {"tools": [{"type": "file_search"}], "tool_choice": {"type": "file_search"}}, "drop-forced-tool", "/tool_choice"),
    ],
)  # fmt: skip
def test_what_cannot_cross_is_refused_until_its_rule_is_named(source, target, more, rule, path):
    value = dragoman.lift(source, BASES[source] | more)
    with pytest.raises(dragoman.LowerError) as refusal:
        dragoman.lower(target, value)
    assert (refusal.value.rule, refusal.value.path) == (rule, path)
    assert (
        rule
        in dragoman.lower(
            target, value, policy=dragoman.DegradePolicy().allow(rule)
        ).report.counts()
    )


def test_thinking_is_turned_off_for_a_loop_that_another_model_began():
    own = dragoman.lift(A, BASES[A] | {"thinking": {"type": "enabled", "budget_tokens": 2000}})
    call = {"id": "c", "type": "function", "function": {"name": "a", "arguments": "{}"}}
    loop = dragoman.lift(
        C,
        [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "ok"},
        ],
    )
    done = dragoman.lift(C, [{"role": "assistant", "content": "Done"}, *HI])
    assert (
        "thinking"
        not in dragoman.lower(A, replace(own, messages=own.messages + loop.messages)).wire
    )
    assert (
        "thinking"
        in dragoman.lower(
            A, replace(own, messages=own.messages + loop.messages + done.messages)
        ).wire
    )


@pytest.mark.parametrize("streamed", [False, True])
def test_a_reply_gets_back_the_tools_that_the_request_declared(streamed):
    group = {"type": "namespace", "name": "fs.v1", "tools": [{"type": "custom", "name": "patch"}]}
    request = crossed(R, A, {"tools": [group]})
    call = {
        "type": "tool_use",
        "id": "t",
        "name": request.wire["tools"][0]["name"],
        "input": {"input": "+a"},
    }
    reply = {"id": "m", "content": [call], "stop_reason": "tool_use", "usage": {}}
    if streamed:
        events = [{"type": "message_start", "message": reply}, {"type": "message_stop"}]
        got = assemble(R, list(convert_stream(events, source=A, target=R, restore=request.renames)))
    else:
        got = dragoman.lift(
            R, dragoman.lower(R, dragoman.lift(A, reply), restore=request.renames).wire
        )
    (restored,) = got.tool_calls
    assert (restored.namespace, restored.name, restored.freeform, restored.input) == (
        "fs.v1",
        "patch",
        True,
        "+a",
    )


def test_tools_added_in_the_history_are_declared():
    added = {
        "type": "additional_tools",
        "role": "developer",
        "tools": [{"type": "function", "name": "late"}],
    }
    assert crossed(R, A, {"input": [*HI, added]}).wire["tools"][0]["name"] == "late"


def test_a_providers_own_work_is_readable_and_what_it_sealed_stays_behind():
    found = [{"type": "web_search_result", "title": "Oslo", "encrypted_content": "SEALED"}]
    reply = {
        "role": "assistant",
        "content": [{"type": "web_search_tool_result", "tool_use_id": "s", "content": found}],
    }
    said = crossed(A, C, {"messages": [*HI, reply]}).wire["messages"][1]["content"]
    assert "Oslo" in said and "SEALED" not in said


def test_chats_older_function_calls_pair_up():
    call = {"role": "assistant", "content": None, "function_call": {"name": "a", "arguments": "{}"}}
    wire = crossed(
        C, A, {"messages": [*HI, call, {"role": "function", "name": "a", "content": "ok"}]}
    ).wire
    assert (
        wire["messages"][2]["content"][0]["tool_use_id"] == wire["messages"][1]["content"][0]["id"]
    )


def test_a_dump_with_every_null_is_read():
    call = {
        "text": None,
        "inline_data": None,
        "function_call": {"id": None, "name": "a", "args": {}},
    }
    wire = crossed(
        G, A, {"contents": [*BASES[G]["contents"], {"role": "model", "parts": [call]}]}
    ).wire
    assert wire["messages"][1]["content"][0]["name"] == "a"


@each_api
def test_a_bare_list_comes_back_as_one_and_crosses_as_a_request(api):
    messages = BASES[G]["contents"] if api == G else HI
    assert dragoman.lower(api, dragoman.lift(api, messages)).wire == messages
    assert dragoman.lower(api, dragoman.lift(api, messages[0])).wire == messages[0]
    other = A if api == C else C
    assert dragoman.lower(other, dragoman.lift(api, messages)).wire["messages"][0]["role"] == "user"


def test_one_message_lowers_to_what_extends_a_history():
    result = ToolResultMessage("c", ToolResult((TextContent("ok"),)), "a")
    assert dragoman.lower(C, result).wire == [
        {"role": "tool", "tool_call_id": "c", "content": "ok"}
    ]


@each_api
def test_an_edit_shows_and_nothing_else_changes(api):
    value = dragoman.lift(api, BASES[api])
    (message,) = value.messages
    edited = replace(
        value, messages=(replace(message, content=(replace(message.content[0], text="Yo"),)),)
    )
    assert json.encode(dragoman.lower(api, edited).wire) == json.encode(
        dragoman.lower(api, value).wire
    ).replace(b"Hi", b"Yo")


def test_half_a_surrogate_pair_stays_only_in_its_own_format():
    request = b'{"messages": [{"role": "user", "content": "a\\ud83d"}]}'
    response = b'{"choices": [{"message": {"role": "assistant", "content": "a\\ud83d"}}]}'
    for data in (request, response):
        assert b"a\\ud83d" in dragoman.convert(data, source=C, target=C).data
        done = dragoman.convert(data, source=C, target=G)
        assert "a\ufffd".encode() in done.data and "replace-half-surrogate" in done.report.counts()
    mixed = [
        *dragoman.lift(C, json.decode(request)).messages,
        UserMessage((TextContent("b\ud83d"),)),
    ]
    assert [m["content"] for m in dragoman.lower(C, mixed).wire["messages"]] == [
        "a\ud83d",
        "b\ufffd",
    ]


def test_a_blocked_prompt_is_a_refusal():
    body = {"promptFeedback": {"blockReason": "SAFETY"}}
    assert dragoman.lower(G, dragoman.lift(G, body)).wire == body
    assert dragoman.lower(A, dragoman.lift(G, body)).wire["stop_reason"] == "refusal"


def test_each_api_counts_tokens_its_own_way():
    usage = {
        "input_tokens": 1,
        "cache_read_input_tokens": 10,
        "cache_creation_input_tokens": 100,
        "output_tokens": 50,
        "output_tokens_details": {"thinking_tokens": 20},
    }
    reply = dragoman.lift(A, {"id": "m", "content": [], "usage": usage})
    chat, gemini = (
        dragoman.lower(C, reply).wire["usage"],
        dragoman.lower(G, reply).wire["usageMetadata"],
    )
    assert (chat["prompt_tokens"], chat["completion_tokens"], chat["total_tokens"]) == (
        111,
        50,
        161,
    )
    assert gemini == {
        "promptTokenCount": 111,
        "cachedContentTokenCount": 10,
        "candidatesTokenCount": 30,
        "thoughtsTokenCount": 20,
        "totalTokenCount": 161,
    }


@each_api
@pytest.mark.parametrize("data", [b"", b"{", b"null", b"3", b'{"a": 1}', b"[1]", b"[" * 5000])
def test_what_is_no_body_is_refused(api, data):
    with pytest.raises(dragoman.InputError):
        dragoman.convert(data, source=api, target=A)


def test_a_body_saved_with_a_byte_order_mark_converts_alike():
    data = json.encode(BASES[A])
    assert (
        dragoman.convert(b"\xef\xbb\xbf" + data, source=A, target=C).data
        == dragoman.convert(data, source=A, target=C).data
    )


@pytest.mark.parametrize(
    ("source", "target", "model", "given", "path", "expected"),
    [
        (C, A, "claude-opus-5-6", {"temperature": 0.2}, "temperature", None),
        (C, A, "claude-haiku-4-5", {"temperature": 0.2}, "temperature", 0.2),
        (C, A, "claude-haiku-4-5", {"reasoning_effort": "high"}, "output_config", None),
        (C, A, "claude-opus-5-6", {"reasoning_effort": "none"}, "thinking", None),
        (C, A, "claude-opus-5-6", TOOLS | {"tool_choice": "required"}, "tool_choice", {"type": "auto"}),
        (G, A, "claude-opus-4-7", {"generationConfig": {"thinkingConfig": {"thinkingBudget": 2000}}}, "thinking", {"type": "adaptive"}),
        (C, A, None, {"stop": ["\n", "END"]}, "stop_sequences", ["END"]),
        (A, C, "gpt-5", {"temperature": 0.2}, "temperature", None),
        (A, C, "gpt-4o", {"temperature": 0.2}, "temperature", 0.2),
    ],
)  # fmt: skip
def test_a_setting_that_the_named_model_refuses_is_not_sent(
    source, target, model, given, path, expected
):
    out = dragoman.lower(target, dragoman.lift(source, BASES[source] | given), model=model)
    assert out.wire.get(path) == expected
    assert expected == given.get(path, ABSENT) or not out.report.is_lossless()


def test_an_image_of_only_white_space_is_left_out():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "\n"}}
    request = {"messages": [{"role": "user", "content": [{"type": "text", "text": "Hi"}, image]}]}
    assert dragoman.lower(G, dragoman.lift(A, request)).wire["contents"][0]["parts"] == [
        {"text": "Hi"}
    ]


def test_a_blocked_reply_is_not_taken_for_a_long_one():
    reply = {
        "candidates": [{"content": {"parts": [{"text": "No"}]}, "finishReason": "MODEL_ARMOR"}]
    }
    assert dragoman.lower(A, dragoman.lift(G, reply)).wire["stop_reason"] == "refusal"


def reply_with_call(request, name, arguments, *, streamed):
    """A call from Claude, as the client that made `request` for the Responses API gets it."""
    call = {"type": "tool_use", "id": "t", "name": name, "input": arguments}
    reply = {"id": "m", "content": [call], "stop_reason": "tool_use", "usage": {}}
    if streamed:
        events = [{"type": "message_start", "message": reply}, {"type": "message_stop"}]
        response = assemble(R, convert_stream(events, source=A, target=R, restore=request.renames))
    else:
        response = dragoman.lift_response(A, reply)
    (item,) = dragoman.lower(R, response, restore=request.renames).wire["output"]
    return item


@pytest.mark.parametrize("streamed", [False, True])
def test_a_search_for_tools_returns_as_the_item_that_codex_runs(streamed):
    search = {"type": "tool_search", "execution": "client", "parameters": OPEN}
    request = crossed(R, A, {"tools": [search]})
    item = reply_with_call(request, "tool_search", {"n": 1}, streamed=streamed)
    assert (item["type"], item["execution"], item["arguments"]) == (
        "tool_search_call",
        "client",
        {"n": 1},
    )


@pytest.mark.parametrize("streamed", [False, True])
def test_renamed_arguments_are_restored_in_the_reply_and_renamed_again_in_the_history(streamed):
    schema = {"type": "object", "properties": {"$filter": {}}, "required": ["$filter"]}
    tools = {"tools": [{"type": "function", "name": "find", "parameters": schema}]}
    request = crossed(R, A, tools)
    (name,) = request.wire["tools"][0]["input_schema"]["required"]
    item = reply_with_call(request, "find", {name: "new"}, streamed=streamed)
    assert json.decode(item["arguments"]) == {"$filter": "new"}
    later = crossed(R, A, tools | {"input": [*HI, item]})
    assert later.wire["messages"][1]["content"][0]["input"] == {name: "new"}


@pytest.mark.parametrize(
    ("target", "model", "key"),
    [(C, "mistral-large-latest", "messages"), (R, "gpt-5.5", "input"), (G, "gemini-3.8-flash", "contents")],
)  # fmt: skip
def test_each_turn_starts_as_the_one_before_and_has_the_same_cache_key(target, model, key):
    system = [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}]
    messages, wires = [*HI], []
    for _ in range(3):
        call = {"type": "tool_use", "id": "toolu_01", "name": "a.b", "input": {}}
        result = {"type": "tool_result", "tool_use_id": "toolu_01", "content": "ok"}
        messages += [
            {"role": "assistant", "content": [call]},
            {"role": "user", "content": [result]},
        ]
        body = {"system": system, "messages": messages, "max_tokens": 99}
        wires.append(dragoman.lower(target, dragoman.lift_request(A, body), model=model).wire)
    for earlier, later in pairwise(wires):
        assert later | {key: later[key][: len(earlier[key])]} == earlier
    assert target == G or wires[0]["prompt_cache_key"]


def test_the_typed_entry_points_say_which_one_the_input_needs():
    reply = {"id": "m", "content": [], "stop_reason": "end_turn"}
    with pytest.raises(dragoman.InputError, match="lift_response"):
        dragoman.lift_request(A, reply)
    with pytest.raises(dragoman.InputError, match="lift_request"):
        dragoman.lift_response(A, BASES[A])
    with pytest.raises(dragoman.UsageError, match="names a model"):
        dragoman.lower(C, dragoman.lift_request(A, BASES[A])).sdk_arguments()
