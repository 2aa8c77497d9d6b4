"""The methods that the bridge answers itself, or takes note of, once the server is ready."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from dragoman.ir.lifecycle import Subscription
from dragoman.ir.rpc import IrError, IrErrorCode
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp.bridge.listens import LISTEN, Listen, Watch
from dragoman.mcp.bridge.messages import failure, member, not_found
from dragoman.mcp.bridge.peers import greeting, known_level
from dragoman.mcp.methods import lift_params

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call


def start(call: Call, error: IrError | None) -> None:
    """The server is ready, or this is why not."""
    if error is None:
        call.guarded(_serve, call)
    elif call.is_open:
        call.finish(failure(f"cannot reach the server: {error.message}", data=error.data))


def _serve(call: Call) -> None:
    server = call.upstream.server
    assert server is not None
    call.server, client = server, call.client
    call.is_relayed = server.revision is client.revision
    if not call.is_relayed:
        if not client.revision.has_method(call.method):
            call.finish(not_found(call.method))
            return
        if client.log_level is not None and not server.revision.stateless:
            call.upstream.want_logs(client.log_level)
    _SERVICES.get(call.method, _forward)(call)


def _forward(call: Call) -> None:
    if call.is_relayed or call.server.revision.has_method(call.method):
        call.forward()
    else:
        call.finish(not_found(call.method))


def _invalid(call: Call, text: str) -> None:
    call.finish(failure(text, IrErrorCode.INVALID_PARAMS))


def _initialize(call: Call) -> None:
    call.succeed(greeting(call.server, call.client, call.upstream.host))
    if call.server.revision.stateless and (kinds := call.server.changing_lists()):
        call.caller.watch(None, Watch(call.caller, kinds, []))


def _discover(call: Call) -> None:
    if call.is_relayed:
        call.forward()
    else:
        call.succeed(greeting(call.server, call.client, call.upstream.host))


def _ping(call: Call) -> None:
    """A server that is at work may not be reading, and is no less alive for that."""
    if call.is_relayed and (call.client.revision.stateless or not call.upstream.pending):
        call.forward()
    else:
        call.succeed({})


def _call_tool(call: Call) -> None:
    call.upstream.has_run_tools = True
    vet, has_tasks = call.caller.vet, "tasks" in call.server.capabilities.offers
    may_be_task = has_tasks and not call.is_relayed
    if vet is None and not may_be_task:
        call.forward()
        return

    def found(tool: ToolDefinition | None) -> None:
        if call.upstream.server is None:
            call.finish(failure("the server ended before the tool was called"))
        elif vet is not None and tool is not None and (refusal := vet(call, tool)):
            call.finish(refusal)
        else:
            is_task = may_be_task and tool is not None and tool.task_support == "required"
            call.forward({"task": {}} if is_task else None)

    name = str(member(call.params, "name"))
    call.upstream.catalog.find(name, call.client, partial(call.guarded, found))


def _set_level(call: Call) -> None:
    caller, level = call.caller, known_level(member(call.params, "level"))
    if caller.session is None or not call.server.revision.stateless:
        call.on_success = lambda: setattr(call.upstream, "log_level", level)
        call.forward()
    elif level is None:
        _invalid(call, "level is no log level")
    else:
        caller.session = replace(caller.session, log_level=level)
        call.succeed({})


def _subscribe(call: Call) -> None:
    caller, uri = call.caller, member(call.params, "uri")

    def settled(error: IrError | None) -> None:
        if error is None:
            call.guarded(call.succeed, {})
        else:
            caller.unwatch(uri)
            call.reject(error)

    if caller.session is None or type(uri) is not str:
        _forward(call)
    elif not call.server.revision.stateless:
        call.on_success = partial(call.upstream.subscriptions.hold, uri, caller)
        call.forward()
    elif uri in caller.watches:
        call.succeed({})
    else:
        caller.watch(uri, Watch(caller, [], [uri], settled))


def _unsubscribe(call: Call) -> None:
    caller, uri = call.caller, member(call.params, "uri")
    if caller.session is None or type(uri) is not str:
        _forward(call)
    elif not call.server.revision.stateless and call.upstream.subscriptions.leave(uri, caller):
        call.forward()
    else:
        caller.unwatch(uri)
        call.succeed({})


def _listen(call: Call) -> None:
    asked = lift_params(call.method, call.params)
    if call.is_relayed or call.server.revision.stateless:
        call.forward()
    elif isinstance(asked, Subscription):
        Listen(call, asked).open()
    else:
        _invalid(call, "params.notifications is missing")


_SERVICES: Final[dict[str, Callable[[Call], None]]] = {
    "initialize": _initialize,
    "server/discover": _discover,
    "ping": _ping,
    "tools/call": _call_tool,
    "logging/setLevel": _set_level,
    "resources/subscribe": _subscribe,
    "resources/unsubscribe": _unsubscribe,
    LISTEN: _listen,
}
