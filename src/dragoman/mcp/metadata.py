"""What a stateless revision adds to every request and result, in place of a session."""

from __future__ import annotations

from typing import Final

from dragoman.ir.json import Json, JsonDict

_PREFIX: Final = "io.modelcontextprotocol/"
VERSION: Final = _PREFIX + "protocolVersion"
CAPABILITIES: Final = _PREFIX + "clientCapabilities"
CLIENT_INFO: Final = _PREFIX + "clientInfo"
LOG_LEVEL: Final = _PREFIX + "logLevel"
SERVER_INFO: Final = _PREFIX + "serverInfo"
SUBSCRIPTION_ID: Final = _PREFIX + "subscriptionId"
RELATED_TASK: Final = _PREFIX + "related-task"
TASKS_EXTENSION: Final = _PREFIX + "tasks"

STATELESS_KEYS: Final = frozenset(
    {VERSION, CAPABILITIES, CLIENT_INFO, LOG_LEVEL, SERVER_INFO, SUBSCRIPTION_ID}
)
BRIDGED_KEYS: Final = STATELESS_KEYS | {RELATED_TASK}
"""What the bridge stands in for, and so keeps from a peer of another revision."""
COMPLETE: Final[JsonDict] = {"resultType": "complete"}
UNCACHED: Final[JsonDict] = {"ttlMs": 0, "cacheScope": "private"}

_NO_META: Final[JsonDict] = {}


def meta_of(body: Json) -> JsonDict:
    """The `_meta` of params or a result, to be read only."""
    meta = body.get("_meta") if type(body) is dict else None
    return meta if type(meta) is dict else _NO_META


def with_meta(body: JsonDict | None, added: JsonDict) -> JsonDict:
    if not body:
        return {"_meta": dict(added)}
    return body | {"_meta": meta_of(body) | added}


def without_meta(body: JsonDict, keys: frozenset[str]) -> JsonDict:
    """The body without these keys of its `_meta`, and without a `_meta` that they leave empty."""
    meta = meta_of(body)
    if keys.isdisjoint(meta):
        return body
    rest = body.copy()
    if keys.issuperset(meta):
        del rest["_meta"]
    else:
        rest["_meta"] = {key: member for key, member in meta.items() if key not in keys}
    return rest


def without(body: JsonDict, *keys: str) -> JsonDict:
    rest = body.copy()
    for key in keys:
        rest.pop(key, None)
    return rest
