"""What is known of each side, and how each is introduced to the other."""

from __future__ import annotations

from typing import Final

from dragoman.ir.extensions import Frozen
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.lifecycle import COMPLETIONS_CAPABILITY, Capabilities
from dragoman.ir.payload import LogLevel
from dragoman.ir.rpc import IrError, IrErrorCode
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.messages import failure, member
from dragoman.mcp.bridge.ports import Host
from dragoman.mcp.errors import UNSUPPORTED_VERSION
from dragoman.mcp.fitting import fit
from dragoman.mcp.methods import IMPLEMENTATION
from dragoman.mcp.revisions import Revision, find

QUESTION_CAPABILITIES: Final = {
    "sampling/createMessage": "sampling",
    "elicitation/create": "elicitation",
    "roots/list": "roots",
}
LIST_KINDS: Final = ("tools", "prompts", "resources")

_NAMELESS: Final = {"name": "unknown", "version": "0"}


class ClientProfile(Frozen, frozen=True):
    """A client as its handshake, whose params are `hello`, or as one request describes it."""

    revision: Revision
    capabilities: JsonDict
    info: Json = None
    log_level: LogLevel | None = None
    hello: JsonDict | None = None

    def lacks(self, method: str, params: Json) -> JsonDict | None:
        """The capability that a server's question needs and this client has not declared."""
        name = QUESTION_CAPABILITIES.get(method)
        if name is None:
            return None
        offers = Capabilities(self.capabilities)
        setting = None
        if name == "sampling" and (member(params, "tools") or member(params, "toolChoice")):
            setting = "tools"
        elif name == "elicitation" and member(params, "mode") == "url":
            setting = "url"
        elif name == "elicitation" and offers.has(name, "url"):
            setting = "form"
        if setting is None:
            return None if offers.has(name) else {name: {}}
        return None if offers.has(name, setting) else {name: {setting: {}}}


class ServerProfile(Frozen, frozen=True):
    """A server as it described itself in `greeting`, its result to the opening request."""

    revision: Revision
    capabilities: Capabilities
    info: Json
    greeting: JsonDict

    def changing_lists(self) -> list[str]:
        return [kind for kind in LIST_KINDS if self.capabilities.has(kind, "listChanged")]


def unsupported(requested: Json, served: tuple[Revision, ...]) -> IrError:
    data = {"supported": [each.name for each in reversed(served)], "requested": str(requested)}
    return failure("Unsupported protocol version", UNSUPPORTED_VERSION, data)


def stateless_client(meta: JsonDict, served: tuple[Revision, ...]) -> ClientProfile | IrError:
    """The client that a request's `_meta` describes."""
    name, capabilities = meta.get(frames.VERSION), meta.get(frames.CAPABILITIES)
    if type(name) is not str:
        text = f"send initialize first, or name a revision in _meta[{frames.VERSION!r}]"
        return failure(text, IrErrorCode.INVALID_PARAMS)
    revision = find(name, served)
    if revision is None or not revision.stateless:
        return unsupported(name, served)
    if type(capabilities) is not dict:
        return failure(f"_meta lacks {frames.CAPABILITIES}", IrErrorCode.INVALID_PARAMS)
    level = meta.get(frames.LOG_LEVEL)
    if level is not None and (level := known_level(level)) is None:
        return failure(f"{frames.LOG_LEVEL} is no log level", IrErrorCode.INVALID_PARAMS)
    return ClientProfile(revision, capabilities, meta.get(frames.CLIENT_INFO), level)


def known_level(name: Json) -> LogLevel | None:
    return LogLevel(name) if name in tuple(LogLevel) else None


def widened(declared: JsonDict, wanted: JsonDict) -> JsonDict:
    """`declared`, with any kind of question that only `wanted` can answer."""
    merged = dict(declared)
    for name in QUESTION_CAPABILITIES.values():
        old, new = (_settings(name, each.get(name)) for each in (declared, wanted))
        if new is not None and (old is None or not new.keys() <= old.keys()):
            merged[name] = wanted[name] if old is None else new | old
    return merged


def askable(capabilities: JsonDict) -> frozenset[str]:
    """The kinds of question that a client can answer, and their settings."""
    names = QUESTION_CAPABILITIES.values()
    declared = ((name, _settings(name, capabilities.get(name))) for name in names)
    return frozenset(f"{name}{sorted(each)}" for name, each in declared if each is not None)


def _settings(name: str, settings: Json) -> JsonDict | None:
    if type(settings) is not dict:
        return None
    return settings or ({"form": {}} if name == "elicitation" else {})


def _fitted_info(info: Json, revision: Revision, host: Host, path: str) -> Json:
    typed = IMPLEMENTATION.lift(info)
    if typed is None:
        return info
    return IMPLEMENTATION.lower(fit(typed, host.lowerings[revision.name], path))


def _named(info: Json, revision: Revision, host: Host, path: str) -> Json:
    if type(info) is dict:
        return _fitted_info(info, revision, host, path)
    host.report(r.INVENT_PEER_NAME, path)
    return _NAMELESS


def _fitted_offers(
    offers: JsonDict, revision: Revision, host: Host, path: str, *, with_extensions: bool
) -> JsonDict:
    """Capabilities for the other side. The bridge runs tasks itself, so it offers none.

    Peers with sessions also use `extensions`; `with_extensions` keeps them for those.
    """
    lowering = host.lowerings[revision.name]
    extensions = offers.get("extensions")
    kept = {}
    if "tasks" in offers or member(extensions, frames.TASKS_EXTENSION) is not None:
        host.report(r.DROP_CAPABILITY, "tasks")
    if type(extensions) is dict and (with_extensions or revision.stateless):
        kept["extensions"] = frames.without(extensions, frames.TASKS_EXTENSION)
    return fit(Capabilities(frames.without(offers, "tasks", *kept)), lowering, path).offers | kept


def hello(client: ClientProfile, revision: Revision, host: Host) -> JsonDict:
    """The params of an `initialize` that offers `revision` on a client's behalf."""
    params = frames.without_meta(client.hello or {}, frames.STATELESS_KEYS)
    offers, info = client.capabilities, client.info
    if client.revision is not revision:
        path, sessions = "/params/capabilities", not client.revision.stateless
        for each in (client.revision, revision):
            offers = _fitted_offers(offers, each, host, path, with_extensions=sessions)
        info = _named(info, revision, host, "/params/clientInfo")
    named = {"capabilities": offers, "clientInfo": info or _NAMELESS}
    return params | {"protocolVersion": revision.name} | named


def request_frame(
    client: ClientProfile, revision: Revision, host: Host, *, tasks: bool
) -> JsonDict:
    """The `_meta` keys that describe a client to a stateless server."""
    offers = client.capabilities
    if client.revision is not revision:
        for each in (client.revision, revision):
            offers = _fitted_offers(
                offers, each, host, "/params/capabilities", with_extensions=True
            )
    if tasks:
        extensions = member(offers, "extensions") or {}
        offers = offers | {"extensions": {**extensions, frames.TASKS_EXTENSION: {}}}
    frame = {frames.VERSION: revision.name, frames.CAPABILITIES: offers}
    if type(client.info) is dict:
        frame[frames.CLIENT_INFO] = _fitted_info(client.info, revision, host, "/params/clientInfo")
    if client.log_level is not None:
        frame[frames.LOG_LEVEL] = client.log_level.value
    return frame


def greeting(server: ServerProfile, client: ClientProfile, host: Host) -> JsonDict:
    """The result of `initialize` or `server/discover`, before any stateless frame."""
    revision = client.revision
    if revision is server.revision:
        return server.greeting
    offers = server.capabilities.offers
    if not server.revision.has(COMPLETIONS_CAPABILITY) and offers.keys() & {"prompts", "resources"}:
        offers = offers | {"completions": {}}
    extended = "extensions" in client.capabilities
    result = frames.without(
        frames.without_meta(server.greeting, frames.STATELESS_KEYS),
        *("protocolVersion", "supportedVersions", "serverInfo", *frames.COMPLETE, *frames.UNCACHED),
    )
    result["capabilities"] = _fitted_offers(
        offers, revision, host, "/result/capabilities", with_extensions=extended
    )
    if revision.stateless:
        return {"supportedVersions": [each.name for each in reversed(host.served)], **result}
    info = _named(server.info, revision, host, "/result/serverInfo")
    return {"protocolVersion": revision.name, **result, "serverInfo": info}
