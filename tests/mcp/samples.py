"""Messages of the newest revision, written for these tests. Each has the method that it answers."""

from tests.mcp.examples import META, V

_TEXT = {"type": "text", "text": "06:12", "annotations": {"audience": ["user"], "priority": 1}}
_IMAGE = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
_RESOURCE = {"uri": "tides://brest", "name": "brest", "title": "Brest", "mimeType": "text/csv"}
_CONTENTS = {"uri": "tides://brest", "text": "06:12"}
_BLOCKS = [
    *(_TEXT, _IMAGE),
    {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"},
    {"type": "resource_link", **_RESOURCE},
    {"type": "resource", "resource": _CONTENTS},
]
_SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
_TOOL = {
    "name": "tides",
    "inputSchema": _SCHEMA,
    "outputSchema": _SCHEMA,
    "annotations": {"readOnlyHint": True},
    "icons": [{"src": "https://example.com/wave.png"}],
}
_FIELDS = {
    "port": {"type": "string", "oneOf": [{"const": "brest", "title": "Brest"}]},
    "days": {"type": "integer", "minimum": 1, "default": 2},
    "metric": {"type": "boolean"},
}
_FORM = {"message": "Where?", "requestedSchema": {"type": "object", "properties": _FIELDS}}
_SAMPLING = {"messages": [{"role": "user", "content": _TEXT}], "maxTokens": 9, "tools": [_TOOL]}
_QUESTIONS = {
    "form": {"method": "elicitation/create", "params": _FORM},
    "model": {"method": "sampling/createMessage", "params": _SAMPLING},
    "roots": {"method": "roots/list"},
}
_ANSWERS = {
    "form": {"action": "accept", "content": {"port": "brest"}},
    "model": {"role": "assistant", "content": _TEXT, "model": "m", "stopReason": "endTurn"},
    "roots": {"roots": [{"uri": "file:///charts"}]},
}
_CACHED = {"ttlMs": 1000, "cacheScope": "public"}
_PROMPT = {"name": "plan", "arguments": [{"name": "port", "required": True}]}

_REQUESTS = {
    "server/discover": {},
    "tools/list": {"cursor": "2"},
    "tools/call": {"name": "tides", "arguments": {}, "inputResponses": _ANSWERS},
    "prompts/get": {"name": "plan", "arguments": {"port": "brest"}},
    "resources/read": {"uri": "tides://brest"},
    "completion/complete": {
        "ref": {"type": "ref/prompt", "name": "plan"},
        "argument": {"name": "port", "value": "b"},
    },
    "subscriptions/listen": {"notifications": {"toolsListChanged": True}},
}
_RESULTS = {
    "server/discover": {"supportedVersions": ["2026-07-28"], "capabilities": {}, **_CACHED},
    "tools/list": {"tools": [_TOOL], "nextCursor": "3", **_CACHED},
    "tools/call": {"content": _BLOCKS, "structuredContent": {"port": "brest"}},
    "prompts/list": {"prompts": [_PROMPT], **_CACHED},
    "prompts/get": {"messages": [{"role": "user", "content": block} for block in _BLOCKS]},
    "resources/list": {"resources": [_RESOURCE], **_CACHED},
    "resources/templates/list": {
        "resourceTemplates": [{"uriTemplate": "tides://{port}", "name": "port"}],
        **_CACHED,
    },
    "resources/read": {"contents": [_CONTENTS, {"uri": "tides://map", "blob": "AAAA"}], **_CACHED},
    "completion/complete": {"completion": {"values": ["brest"], "total": 1, "hasMore": False}},
}
_NOTIFICATIONS = {
    "notifications/progress": {"progressToken": 1, "progress": 0.5, "message": "Half"},
    "notifications/cancelled": {"requestId": 1, "reason": "Too slow"},
    "notifications/message": {"level": "warning", "data": {"wind": 9}},
    "notifications/resources/updated": {"uri": "tides://brest"},
}
_ASKING = {"resultType": "input_required", "inputRequests": _QUESTIONS, "requestState": "s"}

SAMPLES = {
    **{
        f"request {method}": (
            V | {"id": 1, "method": method, "params": params | {"_meta": META}},
            method,
        )
        for method, params in _REQUESTS.items()
    },
    **{
        f"result {method}": (V | {"id": 1, "result": result | {"resultType": "complete"}}, method)
        for method, result in _RESULTS.items()
    },
    **{
        method: (V | {"method": method, "params": params}, method)
        for method, params in _NOTIFICATIONS.items()
    },
    "a result that asks for input": (V | {"id": 1, "result": _ASKING}, "tools/call"),
    "an error": (V | {"id": 1, "error": {"code": -32602, "message": "No port"}}, "tools/call"),
}
