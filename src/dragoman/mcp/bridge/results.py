"""What a server's answer means for a call that crosses revisions."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from dragoman.ir.content import ToolResult
from dragoman.ir.json import JsonDict
from dragoman.ir.lifecycle import COMPLETIONS_CAPABILITY
from dragoman.ir.offerings import ToolList
from dragoman.ir.rpc import Body, IrError, IrErrorCode, IrResult
from dragoman.ir.tool import ANY_OUTPUT_SCHEMA, ToolDefinition
from dragoman.mcp import frames
from dragoman.mcp.bridge import rounds
from dragoman.mcp.bridge.messages import crossed, failure, json_of, member
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.bridge.tasks import TaskPoller, await_task
from dragoman.mcp.errors import URL_ELICITATION_REQUIRED
from dragoman.mcp.fitting import wrap_structured, wraps_schemas
from dragoman.mcp.methods import lift_result, spell

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call


def follow(call: Call, answer: Answer) -> None:
    """Finish the call, or take its next step."""
    in_task, call.task_id = call.task_id is not None, None
    if isinstance(answer, IrError):
        _follow_error(call, answer, in_task=in_task)
        return
    result = json_of(answer.result)
    if type(result) is not dict:
        call.finish(failure("the server's result is not an object"))
        return
    stateless = call.server.revision.stateless
    kind = result.get("resultType", "complete") if stateless else "complete"
    if kind == "input_required":
        rounds.next_round(call, result)
    elif kind == "task":
        TaskPoller(call, result)
    elif kind != "complete":
        call.finish(failure(f"the server's result is of the unknown type {kind!r}"))
    elif "task" in result and call.method == "tools/call" and "content" not in result:
        await_task(call, result["task"])
    else:
        _deliver(call, _unframed(result), answer)


def _unframed(result: JsonDict) -> JsonDict:
    """Hints that forbid caching say what a session assumes anyway, so they are no loss."""
    bare = frames.without(result, "resultType")
    if "ttlMs" in bare and frames.UNCACHED.items() <= bare.items():
        bare = frames.without(bare, *frames.UNCACHED)
    return frames.without_meta(bare, frames.BRIDGED_KEYS)


def _follow_error(call: Call, error: IrError, *, in_task: bool) -> None:
    wants_pages = error.code == URL_ELICITATION_REQUIRED and not in_task
    if wants_pages and call.client.revision.stateless and call.may_ask:
        rounds.visit_pages(call, error)
    elif (
        call.method == "completion/complete"
        and error.code == IrErrorCode.METHOD_NOT_FOUND
        and not call.server.revision.has(COMPLETIONS_CAPABILITY)
    ):
        call.succeed({"completion": {"values": []}})
    else:
        call.reject(error)


def _deliver(call: Call, result: JsonDict, answer: IrResult) -> None:
    typed = lift_result(call.method, result)
    if type(typed) is ToolList:
        call.upstream.catalog.learn(typed)
    elif (
        type(typed) is ToolResult
        and type(typed.structured_content) is dict
        and call.server.revision.has(ANY_OUTPUT_SCHEMA)
        and wraps_schemas(call.client.revision.features)
    ):
        found = partial(call.guarded, partial(_deliver_structured, call, result, typed, answer))
        call.upstream.catalog.find(str(member(call.params, "name")), call.client, found)
        return
    _succeed(call, result, typed, answer)


def _deliver_structured(
    call: Call, result: JsonDict, typed: ToolResult, answer: IrResult, tool: ToolDefinition | None
) -> None:
    """Even an object is wrapped, if its tool's schema was."""
    if tool is not None and tool.needs() & ANY_OUTPUT_SCHEMA:
        lowering = call.upstream.host.lowerings[call.client.revision.name]
        typed = wrap_structured(typed, lowering, "/result")
        result = spell(typed)
    _succeed(call, result, typed, answer)


def _succeed(call: Call, result: JsonDict, typed: Body, answer: IrResult) -> None:
    lowering = call.upstream.host.lowerings[call.client.revision.name]
    call.succeed(crossed(result, typed, lowering, "/result"), answer)
