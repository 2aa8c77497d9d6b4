"""Gemini CLI's stored messages as the messages that the model is sent.

A reply's calls lie in its `content` or in its `toolCalls`. A result lies in the next message of the
user's side, beside its call, or both; the first of these wins.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.gemini_cli.injected import FILLERS, is_guarded, source_of, split_at_references
from dragoman.agents.gemini_cli.records import PARTS, parts_of, stored_calls
from dragoman.agents.gemini_cli.tools import SHELL, id_on_wire
from dragoman.agents.injected import TextSource
from dragoman.ir import content as c
from dragoman.ir.content import Content, TextContent, ToolResultContent, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    StopReason,
    ToolResultMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.signatures import UNSIGNED_CALL

_EXIT_FAILURE: Final = re.compile(
    r"\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*"
    r"(?:\n</untrusted_context>)?\Z"
).search
_CALLING, _COMPLETED = StopReason.TOOL_USE.value, StopReason.COMPLETED.value
_TAIL: Final = 300
_COUNTS: Final = ("input", "output", "cached", "thoughts")


def is_spelled_out(blocks: Iterable[Content]) -> bool:
    """Content that holds calls or thoughts is the whole reply; otherwise these lie beside it."""
    return not {ToolUseContent, c.ThinkingContent}.isdisjoint(map(type, blocks))


def stored_blocks(reply: JsonDict) -> list[Content]:
    """What a reply says and calls, with the ids that its calls are stored under."""
    content = reply.get("content")
    blocks = list(PARTS.lift_all(parts_of(content))) if content else []
    if "toolCalls" not in reply or (blocks and is_spelled_out(blocks)):
        return blocks
    for call in stored_calls(reply):
        if type(name := call.get("name")) is str:
            call_id, arguments = call.get("id"), call.get("args")
            call_id = call_id if type(call_id) is str else None
            blocks.append(ToolUseContent(call_id, name, {} if arguments is None else arguments))
    return blocks


def results_beside_calls(reply: JsonDict, answers: Sequence[Json]) -> Iterator[list[Json]]:
    """The parts of each result that only the reply holds, given the `answers_in` later messages.

    An answer without an id goes to the first call of its tool that has none.
    """
    answered: set[str] = set()
    without_id: dict[str, int] = {}
    for call_id, name in answers:
        if call_id:
            answered.add(call_id)
        else:
            without_id[name] = without_id.get(name, 0) + 1
    for call in stored_calls(reply):
        if type(call_id := call.get("id")) is str and call_id in answered:
            continue
        name, result = call.get("name"), call.get("result")
        if type(name) is not str:
            continue
        if without_id.get(name):
            without_id[name] -= 1
        elif type(result) is str and result:
            response = {"id": call_id, "name": name, "response": {"output": result}}
            yield [{"functionResponse": response}]
        elif result:
            yield parts_of(result)


def reply_messages(reply: JsonDict, place: Place, lowering: Lowering) -> list[Message]:
    blocks = stored_blocks(reply)
    for position, block in enumerate(blocks):
        if type(block) is ToolUseContent:
            blocks[position] = _as_sent(block)
    if reply.get("thoughts") and c.ThinkingContent not in map(type, blocks):
        blocks[:0] = _thoughts(reply["thoughts"])
    if len(blocks) == 1 and blocks[0].as_text() in FILLERS:
        lowering.step(r.WITHHOLD_INJECTED, place.pointer)
        return []
    model = reply.get("model")
    message = AssistantMessage(
        tuple(blocks),
        _CALLING if reply.get("toolCalls") else _COMPLETED,
        model if type(model) is str else None,
        _usage(reply.get("tokens")),
        id=reply["id"],
        timestamp=_time_of(reply),
        place=place,
    )
    return [message]


def user_messages(
    parts: list[Json], holder: JsonDict, place: Place, usual: TextSource, lowering: Lowering
) -> list[Message]:
    """The results among the parts of `holder`, and then all else, which is from `usual`.

    Older models take a result's media as the parts after it.
    """
    time = _time_of(holder)
    results: list[ToolResultMessage] = []
    others: list[Content] = []
    for position, block in enumerate(PARTS.lift_all(parts)):
        if type(block) is ToolResultContent:
            at = replace(place, first=position) if position and place.first == 0 else place
            results.append(_result(block, time, at))
        elif results and isinstance(block, c.Media):
            result = replace(results[-1].result, content=(*results[-1].content, block))
            results[-1] = replace(results[-1], result=result)
        else:
            others.append(block)
    if results and not others:
        return [*results]
    place = replace(place, first=None) if results else place
    said = UserMessage(tuple(others), id=holder["id"], timestamp=time, place=place)
    if is_guarded(parts):
        return [*results, replace(said, content=(TextContent(parts[0]["text"]), *others[1:]))]
    return [*results, *split_at_references(said, source_of, usual, lowering)]


def _time_of(message: JsonDict) -> str | None:
    time = message.get("timestamp")
    return time if type(time) is str else None


def _thoughts(wire: Json) -> Iterator[Content]:
    for thought in wire if type(wire) is list else ():
        if type(thought) is dict:
            subject, text = thought.get("subject"), thought.get("description") or ""
            yield c.ThinkingContent(f"**{subject}** {text}" if subject else str(text))


def _as_sent(call: ToolUseContent) -> ToolUseContent:
    if call.signature is not None and call.signature == UNSIGNED_CALL:
        call = replace(call, signature=None)
    return replace(call, id=id_on_wire(call.id, call.name))


def _result(block: ToolResultContent, time: str | None, place: Place) -> ToolResultMessage:
    result, name = block.result, block.tool_name
    if result.is_error:
        result = _with_partial_output(result)
    first = result.content[0] if result.content else None
    # A command's exit code is only in the closing lines of its output.
    if name == SHELL and type(first) is TextContent and _EXIT_FAILURE(first.text[-_TAIL:]):
        result = replace(result, is_error=True)
    call_id = id_on_wire(block.tool_use_id, name)
    return ToolResultMessage(call_id, result, name, timestamp=time, place=place)


def _with_partial_output(result: c.ToolResult) -> c.ToolResult:
    """A cancelled call has its output so far beside the error. Both are text, not data."""
    match result.structured_content:
        case {"output": str(output), "error": str(error), **others} if not others:
            text = TextContent(f"{output}\n{error}" if output else error)
            return c.ToolResult((text, *result.content), True, extensions=result.extensions)
    return result


def _usage(tokens: Json) -> Usage | None:
    if type(tokens) is not dict:
        return None
    given, said, cached, thought = [n if type(n := tokens.get(k)) is int else 0 for k in _COUNTS]
    return Usage(given - cached, said + thought, cached, None, thought)
