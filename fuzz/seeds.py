"""Where fuzzing starts: the recordings, cut down, and small inputs for what they lack."""

import json

import dragoman
from dragoman.agents.table import AGENTS
from dragoman.formats import format_names
from dragoman.providers.bedrock.event_stream import Frames
from dragoman.providers.codec import ApiCodec
from dragoman.streams import convert_stream
from tests.support import read_only
from tests.support.recordings import RECORDED, agent_of, recordings
from tests.support.transcripts import dumped, parsed

APIS = [name for name in format_names() if isinstance(dragoman.codec_for(name), ApiCodec)]
WRITABLE_AGENTS = [name for name, agent in AGENTS.items() if not agent.read_only]

_UNRECORDED = {
    "aider": [read_only.aider_run("10:00:00", "Add a cart\nnow", "Done.").encode()],
    "chatgpt": [dumped(read_only.chatgpt())],
    "claude-ai": [dumped(read_only.claude_ai())],
    "cursor": [dumped(read_only.cursor_editor()), dumped(read_only.cursor_command_line())],
    "vscode": [dumped(read_only.vscode()), dumped(read_only.vscode_log())],
}

_PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501
_SCHEMA = {
    "type": "object",
    "properties": {"path": {"$ref": "#/$defs/Path"}, "mode": {"anyOf": [{"const": "r"}]}},
    "required": ["path"],
    "$defs": {"Path": {"type": ["string", "null"], "enum": ["a", None]}},
}
_REPLY = [
    {"type": "thinking", "thinking": "Look first.", "signature": "c2lnbmVk"},
    {"type": "text", "text": "Reading."},
    {"type": "tool_use", "id": "toolu_1", "name": "read", "input": {"path": "a"}},
]
_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": _PNG}}
_RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": [_IMAGE]}
_REQUEST = {
    "model": "m",
    "max_tokens": 2000,
    "temperature": 1,
    "stop_sequences": ["end"],
    "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
    "thinking": {"type": "enabled", "budget_tokens": 1024},
    "output_config": {"format": {"type": "json_schema", "schema": _SCHEMA}},
    "tools": [{"name": "read", "description": "Reads.", "input_schema": _SCHEMA}],
    "tool_choice": {"type": "tool", "name": "read"},
    "messages": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": _REPLY},
        {"role": "user", "content": [_RESULT, _IMAGE]},
    ],
}
_RESPONSE = {
    "id": "msg_1",
    "type": "message",
    "role": "assistant",
    "model": "m",
    "content": _REPLY,
    "stop_reason": "tool_use",
    "usage": {"input_tokens": 9, "output_tokens": 4, "cache_read_input_tokens": 2},
}
_DELTAS = (
    [{"type": "thinking_delta", "thinking": "Hm."}, {"type": "signature_delta", "signature": "c2"}],
    [{"type": "text_delta", "text": "Café"}],
    [{"type": "input_json_delta", "partial_json": part} for part in ('{"path":', '"a"}')],
)

_TEXT = {"type": "text", "text": "Hi", "annotations": {"audience": ["user"], "priority": 1}}
_BLOCKS = [
    _TEXT,
    {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
    {"type": "resource_link", "uri": "file:///a", "name": "a"},
    {"type": "resource", "resource": {"uri": "file:///a", "blob": _PNG, "mimeType": "image/png"}},
]
_PEER = {"name": "peer", "version": "1", "icons": [{"src": "data:,"}]}
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"roots": {}, "tools": {}}}
_TOOL = {"name": "read", "title": "Read", "inputSchema": _SCHEMA, "outputSchema": _SCHEMA}
_FORM = {"type": "object", "properties": {"size": {"type": "string", "oneOf": [{"const": "s"}]}}}
_QUESTION = {"message": "Which?", "requestedSchema": _FORM}
_ASKED = {"a": {"method": "elicitation/create", "params": _QUESTION}}
_SAID = [{"role": "user", "content": _TEXT}, {"role": "assistant", "content": _REPLY[2:]}]
_EXCHANGES = (
    ("initialize", _HELLO | {"clientInfo": _PEER}, _HELLO | {"serverInfo": _PEER}),
    ("tools/list", {"cursor": "a"}, {"tools": [_TOOL], "nextCursor": "b"}),
    ("tools/call", {"name": "read", "task": {}}, {"content": _BLOCKS, "structuredContent": {}}),
    ("tools/call", {"name": "read"}, {"resultType": "input_required", "inputRequests": _ASKED}),
    ("prompts/get", {"name": "p", "arguments": {"a": "b"}}, {"messages": _SAID[:1]}),
    ("resources/list", {}, {"resources": [{"uri": "file:///a", "name": "a", "size": 1}]}),
    ("resources/read", {"uri": "file:///a"}, {"contents": [{"uri": "file:///a", "text": "A"}]}),
    ("elicitation/create", _QUESTION, {"action": "accept", "content": {"size": "s"}}),
    (
        "sampling/createMessage",
        {"messages": _SAID, "maxTokens": 9, "tools": [_TOOL]},
        {"role": "assistant", "content": _TEXT, "model": "m"},
    ),
    (
        "completion/complete",
        {"ref": {"type": "ref/prompt", "name": "p"}, "argument": {"name": "a", "value": ""}},
        {"completion": {"values": ["b"]}},
    ),
)

PROSE = (
    b"# Title\n\n- [x] *a* **b** ~~c~~ `d`\n1. [e](https://example.com) ![f](x) <b>g</b>\n\n> h",
    b"| a | b |\n|:-:|--:|\n| 1 | 2 |\n\n[x]: javascript:y\n<div>\n\x1b[31mred\x1b[0m",
    *(
        b"```%b\nf(a, 'b') /* c */ # d\n<e f=\"g\"> $h -i j: 0x1 `k`\n```" % language
        for language in b"py js sh rb json yaml css html sql diff".split()
    ),
)
TOKEN = b"Qm7Zk3Jx9vLp2RtY8wNcB4hD"
SECRETS = (
    b'export API_KEY="k3Jx9QmZ7vLp2RtY8wNc"\npassword: hunter2hunter2',
    b"Authorization: Bearer Zk3Jx9QmZ7vLp2RtY8wNc\npostgres://me:s3cr3tW0rd@db.example.com/x",
)
SCRIPTS = (
    b"*** Begin Patch\n*** Add File: a.py\n+x\n+y\n*** End Patch\n",
    b"*** Begin Patch\n*** Update File: a.py\n@@\n x\n-y\n+z\n*** End Patch",
    b'text(await tools.exec_command({"cmd":"ls"}));',
    b'const r = await tools.shell({"command":["bash","-lc","ls"]}); text(r.output);',
    b"const r = await tools.exec_command({cmd: 'ls', workdir: `.`,}); text(JSON.stringify(r))",
    b'const p = "*** Begin Patch\\n*** Add File: a\\n+x"; text(await tools.apply_patch(p));',
    b'text(await tools.apply_patch("*** Begin Patch\\n*** Add File: a\\n+x\\n*** End Patch"))',
)
FRAME_HEADERS = (b"\x0b:event-type\x07\x00\x0bmessageStop\x01a\x04\xff\xff\xff\xff",)
CONFIGURATION = {
    "models": ["work/coder", "anthropic/claude-haiku-4-5"],
    "routes": {"*haiku*": "ollama/qwen3:4b", "careful": ["gpt-4o", "work/coder"]},
    "providers": {
        "work": {"api": "openai-chat", "base_url": "http://127.0.0.1:9/v1", "key_variables": ["K"]}
    },
    "facts": {"coder": {"input_limit": 65536, "output_limit": 8192}},
}
JSON = (b'{"a":[1,1.0,true,null,"\\ud83d",1e999,123456789012345678901234567890],"a":{"":-0.0}}',)


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(shortened, value))
    return value[:300] if isinstance(value, str) else value


def transcripts(*agents):
    """Short runs of each recording's records, after its first: a whole one is slow to run."""
    agents = agents or AGENTS
    for agent in agents:
        yield from _UNRECORDED.get(agent, ())
    programs = [program for program in RECORDED if agent_of(program) in agents]
    for recording in recordings(*programs) if programs else ():
        if recording.scenario == "fork":
            continue
        wire = shortened(parsed(recording.path.read_bytes()))
        if isinstance(wire, dict):
            key = next(key for key in ("messages", "conversation", "history") if key in wire)
            yield from (dumped(wire | {key: run}) for run in _runs(wire[key], 4))
        else:
            yield from (dumped(wire[:1] + run) for run in _runs(wire[1:], 6))


def _runs(items, length):
    return [
        items[at : at + length] for at in range(0, max(len(items) - length // 2, 1), length - 1)
    ]


def documents(api):
    for wire in (_REQUEST, _RESPONSE):
        yield dragoman.convert(json.dumps(wire), source="anthropic", target=api).data
    for recording in recordings():
        if recording.scenario in ("tools", "thinking", "image"):
            yield dragoman.convert(dumped(shortened(recording.request)), target=api).data


def streams(api):
    events = [{"type": "message_start", "message": _RESPONSE | {"content": []}}]
    for index, (block, deltas) in enumerate(zip(_REPLY, _DELTAS, strict=True)):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {}},
        {"type": "message_stop"},
    ]
    data = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    stream = b"".join(convert_stream(data, source="anthropic", target=api))
    if api == "bedrock":  # Its check frames each line, since a changed frame fails its checksum.
        yield b"\n".join(event for _, event in Frames().feed(stream))
        return
    yield stream
    lines = [line[6:] for line in stream.splitlines() if line.startswith(b"data: {")]
    yield b"[\n%b\n]" % b"\n,\n".join(lines)


def batches():
    """Files of requests, of results, and of examples for fine-tuning, for each API."""
    request = {"custom_id": "a", "params": _REQUEST}
    answered = {"custom_id": "a", "result": {"type": "succeeded", "message": _RESPONSE}}
    expired = {"custom_id": "b", "result": {"type": "expired"}}
    for lines in ([request, request | {"custom_id": "b"}], [answered, expired], [_REQUEST] * 2):
        for api in APIS:
            yield dragoman.convert(dumped(lines), source="anthropic", target=api).data


def trajectories():
    for recording in recordings("pi", "gemini-cli"):
        trajectory = dragoman.convert(recording.path.read_bytes(), target="atif").data
        yield dumped(shortened(json.loads(trajectory)))


def mcp_messages():
    envelope = {"jsonrpc": "2.0", "id": 1}
    progress = {"method": "notifications/progress", "params": {"progressToken": 1, "progress": 1}}
    for method, params, result in _EXCHANGES:
        yield dumped(envelope | {"method": method, "params": params})
        yield dumped(envelope | {"result": result})
    yield dumped(envelope | {"error": {"code": -32002, "message": "No", "data": {"uri": "a"}}})
    yield json.dumps([{"jsonrpc": "2.0"} | progress, envelope | {"method": "ping"}]).encode()


def one_of_each():
    for agent in AGENTS:
        yield next(transcripts(agent))
    for api in APIS:
        yield from list(documents(api))[:2]


def ir_files():
    for data in (*one_of_each(), *list(transcripts())[::12], *mcp_messages()):
        yield dragoman.convert(data, target="ir").data
