"""The one pass that makes a history valid for a target: content, pairing, order, ids and names.

It reads messages as they come and holds back only those that arrive while a call is open.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Final, TypeVar

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.content import (
    Content,
    Media,
    TextContent,
    ThinkingContent,
    ToolResult,
    ToolUseContent,
)
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.ir.features import BOUND
from dragoman.lowering import rules as r
from dragoman.lowering.lowering import FAILURE_MARK, Lowering, prefixed
from dragoman.lowering.names import matcher, respell
from dragoman.lowering.rewrites import Blocks

LOOKAHEAD: Final = 64
"""How many other messages may come between a call and its result."""

INJECTED_LABEL: Final = "[Added by the agent's harness, not typed by the user]\n"
SYSTEM_LABEL: Final = "[System]\n"
NO_RESULT: Final = "The call was interrupted; no result was recorded."

_Spoken = TypeVar("_Spoken", UserMessage, AssistantMessage, SystemMessage)
_OpenCall = tuple[ToolUseContent, str, AssistantMessage]
"""The call as it came, its tool's name at the target, and the message that made it."""


def lower_history(messages: Iterable[Message], lowering: Lowering) -> Iterator[Message]:
    """The history as the target accepts it.

    Each call is followed, after the rest of its reply, by exactly one result that bears its id
    and its tool's name. Messages lifted from the target's own format keep their content.
    """
    return _Pass(lowering).run(iter(messages))


def without_half_surrogates(messages: Iterable[Message], lowering: Lowering) -> Iterator[Message]:
    """The messages, with U+FFFD for each half of a surrogate pair in those of another format."""
    for message in messages:
        foreign = message.extensions.origin != lowering.target.origin
        if foreign and json.holds_half_surrogate(message):
            lowering.step(r.REPLACE_HALF_SURROGATE, message.place.pointer)
            yield json.replace_half_surrogates(message)
        else:
            yield message


class _Pass:
    def __init__(self, lowering: Lowering) -> None:
        rules = lowering.target.history
        assert rules is not None, "the target holds no histories"
        self.lowering = lowering
        self.rules = rules
        self.is_valid_id = matcher(rules.call_id)
        self.used_ids: set[str] = set()
        self.names: dict[str, str] = {}
        self.open: dict[str, _OpenCall] = {}
        self.moved: list[Content] = []
        self.has_spoken = False

    def run(self, source: Iterator[Message]) -> Iterator[Message]:
        open_calls = self.open
        again: deque[Message] = deque()
        held: list[Message] = []
        answering = False
        while (message := again.popleft() if again else next(source, None)) or open_calls:
            if not open_calls or (type(message) is AssistantMessage and not answering):
                assert message is not None
                if self.moved and type(message) is not AssistantMessage:
                    yield self._moved_media()
                if (lowered := self._message(message)) is not None:
                    yield lowered
                continue
            answering = True
            if type(message) is ToolResultMessage and (key := self._call_for(message, held)):
                if held:
                    self.lowering.step(r.MOVE_RESULT, message.place.block(0))
                yield self._result(message, key)
            elif message is not None:
                held.append(message)
            if message is None or (held and self._waited_enough(held)):
                yield from self._answer_open_calls()
            if not open_calls:
                answering = False
                if self.moved:
                    yield self._moved_media()
                if held:
                    again.extendleft(reversed(held))
                    held.clear()
        if self.moved:
            yield self._moved_media()

    def _message(self, message: Message) -> Message | None:
        if type(message) is AssistantMessage:
            self.has_spoken = True
            return self._spoken(message, self.rules.assistant)
        if type(message) is SystemMessage:
            return self._system(message)
        self.has_spoken = True
        if type(message) is UserMessage:
            if message.injected is not None:
                message = self._labelled(message)
            return self._spoken(message, self.rules.user)
        if type(message) is ToolResultMessage:
            return self._orphan(message)
        assert type(message) is UnknownMessage
        if message.raw.origin == self.lowering.target.origin:
            return message
        place = replace(message.place, inner="", first=None)
        return self._spoken(UserMessage(message.content, place=place), self.rules.user)

    def _spoken(self, message: _Spoken, offered: int) -> _Spoken | None:
        """The message with its blocks lowered and its calls opened, or None if it is empty."""
        lowering = self.lowering
        own = message.extensions.origin == lowering.target.origin
        if own:
            offered = lowering.target.features
        elif message.extensions.fields:
            lowering.withhold(message.extensions, message.place.pointer)
        content = message.content
        lowered: list[Content] = []
        for index, block in enumerate(content):
            missing = block.needs() & ~offered
            if not missing:
                blocks: Blocks = (block,)
            elif isinstance(block, Media) and self._fits_user(block, missing):
                self._move(block, message.place.block(index))
                continue
            else:
                blocks = lowering.block(block, offered, message.place.block(index))
            for each in blocks:
                if type(each) is ToolUseContent and type(message) is AssistantMessage:
                    lowered.append(self._open_call(each, message, index))
                elif own or not _is_blank(each):
                    lowered.append(each)
                else:
                    lowering.step(r.OMIT_EMPTY_CONTENT, message.place.block(index))
        if lowered or own:
            return replace(message, content=tuple(lowered))
        if not content:
            lowering.step(r.OMIT_EMPTY_CONTENT, message.place.pointer)
        return None

    def _system(self, message: SystemMessage) -> Message | None:
        rules = self.rules
        own = message.extensions.origin == self.lowering.target.origin
        if own or (rules.has_system_role and (rules.has_late_system or not self.has_spoken)):
            return self._spoken(message, rules.system)
        lowered = self._spoken(message, rules.user)
        if lowered is None:
            return None
        self.lowering.step(r.SYSTEM_TO_USER, message.place.pointer)
        content = prefixed(SYSTEM_LABEL, lowered.content)
        return UserMessage(content, "notice", timestamp=message.timestamp, place=message.place)

    def _labelled(self, message: UserMessage) -> UserMessage:
        first = message.content[0].as_text() if message.content else None
        if first is None or first.startswith((INJECTED_LABEL, SYSTEM_LABEL)):
            return message
        self.lowering.step(r.LABEL_INJECTED, message.place.pointer)
        return replace(message, content=prefixed(INJECTED_LABEL, message.content))

    def _open_call(self, call: ToolUseContent, message: AssistantMessage, index: int) -> Content:
        key = call.id
        if key is None or key in self.used_ids or not self.is_valid_id(key):
            key = self._new_id(call, message.place.block(index))
        self.used_ids.add(key)
        name = self.names.get(call.name) or self._new_name(call.name, message.place.block(index))
        self.open[key] = (call, name, message)
        return call if key == call.id and name == call.name else replace(call, id=key, name=name)

    def _new_id(self, call: ToolUseContent, path: str) -> str:
        old, used = call.id, self.used_ids
        key = respell(old or "call", self.rules.call_id, used, salt=len(used))
        if old:
            self.lowering.step(
                r.REWRITE_REPEATED_ID if old in used else r.REWRITE_CALL_ID, path, old
            )
            self.lowering.renames.call_ids[key] = old
        else:
            self.lowering.step(r.MINT_CALL_ID, path)
        return key

    def _new_name(self, old: str, path: str) -> str:
        name = self.names[old] = lower_tool_name(old, self.lowering, path)
        return name

    def _call_for(self, result: ToolResultMessage, held: list[Message]) -> str | None:
        """The open call that a result answers: by id, or else by name and order."""
        wanted = result.tool_call_id
        if wanted in self.open and self.open[wanted][0].id == wanted:
            return wanted
        if wanted:
            for key, (call, _, _) in self.open.items():
                if call.id == wanted:
                    return key
        if any(type(message) is AssistantMessage for message in held):
            return None
        for key, (call, _, _) in self.open.items():
            if not (call.id and wanted) and result.tool_name in (None, call.name):
                return key
        return None

    def _waited_enough(self, held: list[Message]) -> bool:
        """Whether a result that comes now could no longer be told to be an open call's."""
        if len(held) > LOOKAHEAD:
            return True
        ids = {block.id for block in held[-1].content if type(block) is ToolUseContent}
        return bool(ids) and any(call.id in ids for call, _, _ in self.open.values())

    def _result(self, message: ToolResultMessage, key: str) -> ToolResultMessage:
        lowering = self.lowering
        _, name, _ = self.open.pop(key)
        own = message.extensions.origin == lowering.target.origin
        offered = lowering.target.features if own else self.rules.result
        result = message.result
        if message.extensions.fields:
            lowering.withhold(message.extensions, message.place.pointer)
        if result.needs() & ~offered:
            path = message.place.block(0)
            result = lowering.result(self._without_misplaced(result, offered, path), offered, path)
        if len(result.content) > 1 and not own and any(map(_is_blank, result.content)):
            lowering.step(r.OMIT_EMPTY_CONTENT, message.place.block(0))
            result = replace(result, content=tuple(b for b in result.content if not _is_blank(b)))
        return replace(message, tool_call_id=key, result=result, tool_name=name)

    def _without_misplaced(self, result: ToolResult, offered: int, path: str) -> ToolResult:
        kept: list[Content] = []
        for block in result.content:
            if isinstance(block, Media) and self._fits_user(block, block.needs() & ~offered):
                self._move(block, path)
                kept.append(TextContent(f"[The {block.tag} follows in the next message]"))
            else:
                kept.append(block)
        return replace(result, content=tuple(kept))

    def _fits_user(self, block: Media, missing: int) -> bool:
        return bool(missing & ~BOUND & self.rules.user)

    def _move(self, block: Content, path: str) -> None:
        self.lowering.step(r.MOVE_MEDIA, path)
        self.moved += self.lowering.block(block, self.rules.user, path)

    def _moved_media(self) -> UserMessage:
        label = TextContent(f"{INJECTED_LABEL}Media from the turn above:")
        message = UserMessage((label, *self.moved), "notice")
        self.moved.clear()
        return message

    def _answer_open_calls(self) -> Iterator[ToolResultMessage]:
        for key, (call, _, message) in list(self.open.items()):
            self.lowering.step(r.ANSWER_OPEN_CALL, message.place.pointer, call.id or call.name)
            result = ToolResult((TextContent(NO_RESULT),), is_error=True)
            place = replace(message.place, inner="", first=None)
            answer = ToolResultMessage(key, result, timestamp=message.timestamp, place=place)
            yield self._result(answer, key)

    def _orphan(self, message: ToolResultMessage) -> UserMessage | None:
        path = message.place.block(0)
        self.lowering.step(r.ORPHAN_RESULT_TO_TEXT, path, message.tool_call_id or "")
        call = message.tool_name or message.tool_call_id or "a tool"
        label = f"{INJECTED_LABEL}Result of {call}, whose call is not in this history:\n"
        label += FAILURE_MARK if message.is_error else ""
        content = prefixed(label, message.result.with_text_copy().content)
        place = replace(message.place, inner=path[len(message.place.pointer) :], first=None)
        text = UserMessage(content, "notice", timestamp=message.timestamp, place=place)
        return self._spoken(text, self.rules.user)


def lower_tool_name(name: str, lowering: Lowering, path: str) -> str:
    """The tool's name at the target: the same for its definition and for every call."""
    history = lowering.target.history
    syntax = None if history is None else history.tool_name
    renamed = lowering.renames.tools
    if matcher(syntax)(name) and renamed.get(name, name) == name:
        return name
    spelling = respell(name, syntax, {new for new, old in renamed.items() if old != name})
    if spelling not in renamed:
        lowering.step(r.REWRITE_TOOL_NAME, path, name)
        renamed[spelling] = name
    return spelling


def _is_blank(block: Content) -> bool:
    if type(block) is TextContent or (type(block) is ThinkingContent and block.signature is None):
        return not block.text or block.text.isspace()
    return False
