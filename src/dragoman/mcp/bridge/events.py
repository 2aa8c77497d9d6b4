"""Where a server's notifications and requests go."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import ID_TYPES, IrNotification, IrRequest, IrResult
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.listens import CHANGES, LISTEN
from dragoman.mcp.bridge.messages import failure, json_of, member
from dragoman.mcp.bridge.peers import known_level
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.bridge.questions import Question

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call
    from dragoman.mcp.bridge.caller import Caller
    from dragoman.mcp.bridge.upstream import Pending, Upstream


def route(upstream: Upstream, message: IrRequest | IrNotification, stream: Pending | None) -> None:
    """`stream` is the request that the transport says this belongs to."""
    params = json_of(message.params)
    call = stream.call if stream else _call_of_task(upstream, params)
    caller = call.caller if call else upstream.callers[0] if len(upstream.callers) == 1 else None
    if isinstance(message, IrRequest):
        _ask(upstream, message, caller, call)
        return
    if message.method == "notifications/tools/list_changed":
        upstream.catalog.clear()
    listen = frames.meta_of(params).get(frames.SUBSCRIPTION_ID)
    if message.method == "notifications/progress":
        _progress(upstream, message)
    elif message.method == "notifications/cancelled":
        _cancelled(upstream, message)
    elif type(listen) is int:
        pending = upstream.pending.get(listen)
        if pending is not None and pending.on_event is not None:
            pending.on_event(message)
    elif message.method in CHANGES:
        upstream.subscriptions.announce(message)
    elif message.method == "notifications/message":
        _log(upstream, message, caller, call)
    elif call is not None:
        call.notify(message)
    elif caller is None or not caller.notify(message):
        upstream.host.report(r.DROP_NOTIFICATION, message.method)


def _call_of_task(upstream: Upstream, params: json.Json) -> Call | None:
    task = member(frames.meta_of(params).get(frames.RELATED_TASK), "taskId")
    calls = upstream.task_calls.values() if task is not None else ()
    return next((call for call in calls if call.task_id == task and call.is_open), None)


def _progress(upstream: Upstream, message: IrNotification) -> None:
    token = member(json_of(message.params), "progressToken")
    if type(token) is int:
        pending = upstream.pending.get(token)
        call = pending.call if pending else upstream.task_calls.get(token)
        if call is not None:
            call.progress(message)


def _cancelled(upstream: Upstream, message: IrNotification) -> None:
    params = json_of(message.params)
    id = member(params, "requestId")
    if type(id) not in ID_TYPES:
        return
    if id in upstream.questions:
        upstream.questions[id].withdraw(member(params, "reason"))
    elif (pending := upstream.pending.get(id)) and pending.on_event is not None:
        upstream.forget(id)
        pending.on_answer(IrResult(id, IrParams(frames.COMPLETE)))


def _log(
    upstream: Upstream, message: IrNotification, caller: Caller | None, call: Call | None
) -> None:
    """A stateless client hears only what one of its open requests asked for."""
    params = json_of(message.params)
    server = upstream.server
    if caller is not None and server is not None:
        if caller.session:
            (call or caller).notify(message)
            return
        level = known_level(member(params, "level"))
        for each in (call,) if call else () if upstream.is_exact else reversed(caller.calls):
            wanted = each.method != LISTEN and each.client.log_level
            if each.channel is not None and level is not None and wanted and level >= wanted:
                each.notify(message)
                return
    upstream.host.observer.note(f"server log: {json.encode_text(params)}")


def _ask(upstream: Upstream, request: IrRequest, caller: Caller | None, call: Call | None) -> None:
    def answer(answer: Answer) -> None:
        upstream.port.send(replace(answer, id=request.id))

    server = upstream.server
    session = caller and caller.session
    if request.method == "ping" and not (
        server and session and session.revision is server.revision
    ):
        answer(IrResult(request.id, IrParams({})))
    elif server is None or caller is None:
        upstream.host.report(r.REFUSE_QUESTION, request.method)
        answer(failure(f"no one client can be asked {request.method} now"))
    elif len(upstream.questions) >= upstream.host.options.max_open_requests:
        answer(failure("too many requests to the client are open"))
    else:
        Question(caller, server.revision, request, answer, upstream.questions).put(call)
