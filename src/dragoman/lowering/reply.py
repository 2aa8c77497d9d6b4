"""A response as another API would have given it, ready to be spelled."""

from __future__ import annotations

from typing import Final
from zlib import crc32

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, StopReason, Usage
from dragoman.ir.features import FREEFORM_CALL, TOOL_USE
from dragoman.ir.response import ApiError, Choice, ErrorKind, Response
from dragoman.ir.settings import CANDIDATES
from dragoman.lowering import api_rules as a
from dragoman.lowering import rules as r
from dragoman.lowering.api_rules import ApiRules
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.names import matcher, respell
from dragoman.lowering.request import lower_model
from dragoman.lowering.rewrites import Blocks

_HOSTED_WORK: Final = (c.HostedToolContent, c.CompactionContent)
_STATUSES: Final[dict[str, int]] = {
    ErrorKind.INVALID_REQUEST: 400,
    ErrorKind.AUTHENTICATION: 401,
    ErrorKind.PERMISSION: 403,
    ErrorKind.NOT_FOUND: 404,
    ErrorKind.RATE_LIMIT: 429,
    ErrorKind.SERVER: 500,
    ErrorKind.OVERLOADED: 503,
    ErrorKind.TIMEOUT: 504,
}


class ReplyBlocks:
    """Lowers the blocks of one reply in turn, so that a stream and a whole response agree.

    Ids that must be made up derive from `seed`, which differs from one reply to the next.
    """

    def __init__(self, lowering: Lowering, rules: ApiRules, seed: str) -> None:
        self._lowering, self._rules = lowering, rules.history
        self._salt = crc32(seed.encode(errors="backslashreplace"))
        self._used: set[str] = set()

    def lower(self, block: Content, path: str) -> Blocks:
        if block.is_plain():
            return (block,)
        lowering = self._lowering
        if isinstance(block, _HOSTED_WORK):
            lowering.step(a.WITHHOLD_HOSTED_WORK, path)
            return ()
        offered = self._rules.assistant
        if type(block) is not ToolUseContent:
            offered &= ~TOOL_USE
        elif (block := self._call(block, path)).freeform and lowering.restore is not None:
            offered |= lowering.target.features & FREEFORM_CALL  # The request declared it so.
        lowered = lowering.block(block, offered, path)
        return tuple(filter(_says_something, lowered))

    def _call(self, call: ToolUseContent, path: str) -> ToolUseContent:
        key, syntax = call.id, self._rules.call_id
        if not key or key in self._used or not matcher(syntax)(key):
            self._lowering.step(r.REWRITE_CALL_ID if key else r.MINT_CALL_ID, path, key or "")
            salt = (
                self._salt if key else crc32(json.encode([call.name, call.input or ""]), self._salt)
            )
            key = respell(key or "call", syntax, self._used, salt)
            if call.id:
                self._lowering.renames.call_ids[key] = call.id
        if not self._used and self._rules.unsigned_call and call.signature is None:
            self._lowering.step(r.MARK_UNSIGNED_CALL, path)
            call = replace(call, signature=self._rules.unsigned_call)
        self._used.add(key)
        absent = call.input is UNSET or call.input is None
        return self._restored(replace(call, id=key, input={} if absent else call.input), path)

    def _restored(self, call: ToolUseContent, path: str) -> ToolUseContent:
        renames, name = self._lowering.restore, call.name
        if renames is None or (name not in renames.tools and name not in renames.freeform):
            return call
        self._lowering.step(a.RESTORE_CALL, path, name)
        text = (call.arguments() or {}).get("input") if name in renames.freeform else None
        if type(text) is str:
            call = replace(call, input=text, freeform=True)
        return replace(
            call, name=renames.tools.get(name, name), namespace=renames.namespaces.get(name)
        )


def _says_something(block: Content) -> bool:
    return type(block) is not TextContent or block.text != ""


def lower_head(response: Response, lowering: Lowering, rules: ApiRules) -> Response:
    """All but the choices. Every API needs an id, a model and a time; an empty name names none."""
    places = response.places
    model = lower_model(response.model, response.origin, lowering, rules, places.of("model"))
    if not response.id:
        lowering.step(a.SUPPLY_DEFAULT, "", "id")
    identity = response.id or f"reply_{crc32(json.encode(response.choices)):08x}"
    usage = _usage(response.usage, lowering, rules, places.of("usage"))
    return Response((), None, identity, model or "", usage, int(response.created or 0))


def lower_response(response: Response, lowering: Lowering, rules: ApiRules) -> Response:
    """Each choice becomes one message. A response that failed becomes only its error."""
    base = response.places.of("")
    lowering.withhold_each(response.extensions, base)
    if response.error is not None:
        if response.content:
            lowering.step(a.WITHHOLD_CHOICE, response.choice.place.pointer, "the response failed")
        return Response(error=lower_error(response.error, lowering, response.places.of("error")))
    room = len(response.choices) if lowering.target.features & CANDIDATES else 1
    choices: list[Choice] = []
    for choice in response.choices or (Choice(),):
        if type(choice) is Choice and len(choices) < max(room, 1):
            blocks = ReplyBlocks(lowering, rules, response.id or "")
            choices.append(_choice(choice, blocks, lowering, rules))
        else:
            lowering.step(
                a.WITHHOLD_CHOICE, choice.place.pointer if type(choice) is Choice else base
            )
    choices = choices or [_choice(Choice(), ReplyBlocks(lowering, rules, ""), lowering, rules)]
    return replace(lower_head(response, lowering, rules), choices=tuple(choices))


def _choice(choice: Choice, blocks: ReplyBlocks, lowering: Lowering, rules: ApiRules) -> Choice:
    path = choice.place.pointer
    lowering.withhold_each(choice.extensions, path)
    content: list[Content] = []
    for message in choice.messages:
        lowering.withhold(message.extensions, message.place.pointer)
        for index, given in enumerate(message.content):
            content += blocks.lower(given, message.place.block(index))
    has_calls = ToolUseContent in map(type, content)
    reason = _stop_reason(choice.stop_reason, has_calls, lowering, rules, path)
    sequence = choice.stop_sequence if reason == StopReason.STOP_SEQUENCE else None
    return Choice((AssistantMessage(joined_text(content), place=choice.place),), reason, sequence)


def joined_text(blocks: list[Content]) -> Blocks:
    """The blocks with each run of text as one."""
    if list(map(type, blocks)).count(TextContent) < 2:
        return tuple(blocks)
    runs: list[Content | list[str]] = []
    for block in blocks:
        if type(block) is not TextContent or block.signature is not None:
            runs.append(block)
        elif runs and type(runs[-1]) is list:
            runs[-1].append(block.text)
        else:
            runs.append([block.text])
    return tuple([TextContent("".join(run)) if isinstance(run, list) else run for run in runs])


def _stop_reason(
    reason: str | None, has_calls: bool, lowering: Lowering, rules: ApiRules, path: str
) -> str | None:
    """A reason that the target lacks becomes "out of room", unless the reply is surely whole."""
    if reason not in rules.stop_reasons:
        lowering.step(a.NEAREST_STOP_REASON, path, reason or "none")
        reason = StopReason.COMPLETED if reason == StopReason.STOP_SEQUENCE else StopReason.LENGTH
    return StopReason.TOOL_USE if has_calls and reason == StopReason.COMPLETED else reason


def _usage(usage: Usage | None, lowering: Lowering, rules: ApiRules, path: str) -> Usage | None:
    if usage is None and not rules.needs_usage:
        return None
    if usage is None:
        lowering.step(a.SUPPLY_DEFAULT, "", "usage")
        return Usage(0, 0)
    lowering.withhold_each(usage.extensions, path)
    if getattr(usage, rules.uncounted):
        lowering.step(a.FOLD_USAGE, path, rules.uncounted)
    return replace(
        usage, input_tokens=usage.input_tokens or 0, output_tokens=usage.output_tokens or 0
    )


def lower_error(error: ApiError, lowering: Lowering, path: str) -> ApiError:
    lowering.withhold_each(error.extensions, path)
    kind = error.kind
    if kind not in _STATUSES:
        lowering.step(a.NEAREST_ERROR, path, kind or "none")
        by_status = (name for name, status in _STATUSES.items() if status == error.status)
        is_callers = (error.status or 500) < 500
        kind = next(by_status, ErrorKind.INVALID_REQUEST if is_callers else ErrorKind.SERVER)
    return ApiError(error.message, kind, error.status or _STATUSES[kind])
