"""The official examples, each inside a message that can hold it."""

import json

V = {"jsonrpc": "2.0"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
_COMPLETE = {"resultType": "complete"}
_CACHED = _COMPLETE | {"ttlMs": 0, "cacheScope": "private"}
_TEXT = {"type": "text", "text": "hi"}
_SAMPLE = {"messages": [], "maxTokens": 1}

_METHODS = {
    "CallTool": "tools/call",
    "Cancelled": "notifications/cancelled",
    "Complete": "completion/complete",
    "CreateMessage": "sampling/createMessage",
    "Discover": "server/discover",
    "Elicit": "elicitation/create",
    "GetPrompt": "prompts/get",
    "InputRequired": "tools/call",
    "ListPrompts": "prompts/list",
    "ListResourceTemplates": "resources/templates/list",
    "ListResources": "resources/list",
    "ListRoots": "roots/list",
    "ListTools": "tools/list",
    "LoggingMessage": "notifications/message",
    "Paginated": "tools/list",
    "Progress": "notifications/progress",
    "ReadResource": "resources/read",
    "ResourceUpdated": "notifications/resources/updated",
    "SubscriptionsListen": "subscriptions/listen",
}


def _result(method, result):
    return V | {"id": 1, "result": result}, method


def _request(method, params):
    return V | {"id": 1, "method": method, "params": params}, None


def _sampling(**members):
    return _request("sampling/createMessage", _SAMPLE | members)


def _field(field):
    schema = {"type": "object", "properties": {"field": field}}
    return _request("elicitation/create", {"message": "?", "requestedSchema": schema})


_HOLDERS = {
    "ClientCapabilities": lambda v: _request(
        "tools/list", {"_meta": META | {"io.modelcontextprotocol/clientCapabilities": v}}
    ),
    "ServerCapabilities": lambda v: _result(
        "server/discover", _CACHED | {"supportedVersions": [], "capabilities": v}
    ),
    "InputRequests": lambda v: _result(
        "tools/call", {"resultType": "input_required", "inputRequests": v}
    ),
    "InputResponses": lambda v: _request(
        "tools/call", {"name": "t", "inputResponses": v, "_meta": META}
    ),
    "ModelPreferences": lambda v: _sampling(modelPreferences=v),
    "SamplingMessage": lambda v: _sampling(messages=[v]),
    "ToolUseContent": lambda v: _sampling(messages=[{"role": "assistant", "content": v}]),
    "ToolResultContent": lambda v: _sampling(messages=[{"role": "user", "content": [v, _TEXT]}]),
    "ResourceContents": lambda v: _result("resources/read", _CACHED | {"contents": [v]}),
    "EmbeddedResource": lambda v: _result("tools/call", _COMPLETE | {"content": [v]}),
    "ResourceLink": lambda v: _result("tools/call", _COMPLETE | {"content": [v]}),
    "Content": lambda v: _result(
        "prompts/get", _COMPLETE | {"messages": [{"role": "user", "content": v}]}
    ),
    "Resource": lambda v: _result("resources/list", _CACHED | {"resources": [v]}),
    "Root": lambda v: _result("roots/list", {"roots": [v]}),
    "Tool": lambda v: _result("tools/list", _CACHED | {"tools": [v]}),
    "Schema": _field,
}


def in_message(path):
    """The message, and the method that it answers if it is a result."""
    kind, value = path.parent.name, json.loads(path.read_text("utf-8"))
    method = next((m for prefix, m in _METHODS.items() if kind.startswith(prefix)), None)
    if "jsonrpc" in value:
        return value, method
    if kind.endswith("Error"):
        return V | {"id": 1, "error": value}, None
    if kind.endswith("Request"):
        return V | {"id": 1} | value, None
    if kind.endswith("NotificationParams"):
        return V | {"method": method, "params": value}, None
    if kind.endswith("Params"):
        return _request(method, value)
    if kind.endswith("Result"):
        return _result(method, value)
    return next(hold for suffix, hold in _HOLDERS.items() if kind.endswith(suffix))(value)
