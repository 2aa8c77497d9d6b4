"""Fitting a history into a budget. Every cut leaves a marker that says how to read what it took."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, pairwise
from typing import Final

from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.handoffs.weights import (
    BYTES_PER_TOKEN,
    REPLY,
    RESULT,
    TOKENS_PER_ITEM,
    WORDS,
    Size,
    Weights,
    tokens_of,
)
from dragoman.ir import json
from dragoman.ir.content import (
    Content,
    RedactedThinkingContent,
    TextContent,
    ThinkingContent,
    ToolUseContent,
    text_of,
)
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.lowering.lowering import Lowering

_MARKER_TOKENS: Final = 70
_EXCERPT_TOKENS: Final = 70
_NOTE_TOKENS: Final = 500

_KEEP, _CUT = -1, 0


class Plan:
    """What becomes of each message: kept, cut, or shortened to a number of tokens.

    The stages run only while the history is over budget, and each starts from the oldest message.
    The latest messages, up to a third of the budget, are spared until nothing else is left.
    """

    def __init__(self, weights: Weights, budget: Size) -> None:
        self._kinds, self._costs, self._counts = weights.kinds, weights.tokens[:], weights.items
        self._fates = array("q", [_KEEP]) * len(self._kinds)
        self._excess_tokens = sum(self._costs) - budget.tokens
        self._excess_items = sum(self._counts) - budget.items
        if self._fits():
            return
        self._excess_tokens += min(_NOTE_TOKENS, budget.tokens // 5)
        self._excess_items += 1
        everything = range(len(self._kinds))
        self._shorten(
            (i for i in everything if self._costs[i] > budget.tokens * 0.9), budget.tokens // 4
        )
        recent = self._recent(budget)
        self._shorten((i for i in range(recent) if self._kinds[i] == RESULT), _EXCERPT_TOKENS)
        units = self._units()
        words = [unit for unit in units if self._kinds[unit[0]] == WORDS]
        spared = {*words[:1], *words[-1:], *units[-1:]}
        older = [unit for unit in units if unit[-1] < recent and unit not in spared]
        self._cut(
            unit for unit in older if self._kinds[unit[0]] != WORDS and self._is_worth_cutting(unit)
        )
        self._cut(older)
        self._shorten((i for i in everything if self._kinds[i] == RESULT), _EXCERPT_TOKENS)
        self._cut(unit for unit in units if unit not in spared)
        left = [i for i in everything if self._fates[i] != _CUT]
        share = budget.tokens // (2 * len(left) or 1) - _MARKER_TOKENS
        self._shorten(sorted(left, key=lambda i: -self._costs[i]), max(share, 1))
        self._cut(units[-1:] if units[-1:] != words[-1:] else ())

    def _fits(self) -> bool:
        return self._excess_tokens <= 0 and self._excess_items <= 0

    def _recent(self, budget: Size) -> int:
        index, tokens, items = len(self._kinds), budget.tokens // 3, budget.items // 3
        while (
            index
            and (tokens := tokens - self._costs[index - 1]) >= 0
            and (items := items - self._counts[index - 1]) >= 0
        ):
            index -= 1
        return index

    def _units(self) -> list[range]:
        """What is cut whole: a person's message, or a reply with its results."""
        kinds = self._kinds
        starts = [
            index
            for index, kind in enumerate(kinds)
            if index == 0 or WORDS in (kind, kinds[index - 1]) or kind == REPLY != kinds[index - 1]
        ]
        return [range(*bounds) for bounds in pairwise([*starts, len(kinds)])]

    def _shorten(self, indexes: Iterable[int], tokens: int) -> None:
        for index in indexes:
            if self._excess_tokens <= 0:
                return
            cost = tokens + (_MARKER_TOKENS + TOKENS_PER_ITEM) * self._counts[index]
            if self._fates[index] != _CUT and cost < self._costs[index]:
                self._excess_tokens -= self._costs[index] - cost
                self._fates[index], self._costs[index] = tokens, cost

    def _new_markers(self, unit: range) -> int:
        """Neighbouring cuts share one marker."""
        beside = [i for i in (unit.start - 1, unit.stop) if 0 <= i < len(self._fates)]
        return 1 - sum(self._fates[i] == _CUT for i in beside)

    def _is_worth_cutting(self, unit: range) -> bool:
        cost = sum(self._costs[unit.start : unit.stop])
        return cost > _MARKER_TOKENS * self._new_markers(unit) or (
            self._excess_items > 0 and len(unit) > 1
        )

    def _cut(self, units: Iterable[range]) -> None:
        for unit in units:
            if self._fits():
                return
            if self._fates[unit.start] != _CUT:
                markers = self._new_markers(unit)
                self._excess_tokens += markers * _MARKER_TOKENS - sum(
                    self._costs[unit.start : unit.stop]
                )
                self._excess_items += markers - sum(self._counts[unit.start : unit.stop])
                self._fates[unit.start : unit.stop] = array("q", [_CUT]) * len(unit)

    def applied(
        self, messages: Iterable[Message], command: Callable[[int, int], str], lowering: Lowering
    ) -> Iterator[tuple[int, Message]]:
        """What is left, each with its index. `command` prints the messages between two indexes."""
        for is_cut, run in groupby(enumerate(messages), lambda each: self._fates[each[0]] == _CUT):
            if is_cut:
                start, first = next(run)
                count = 1 + sum(1 for _ in run)
                lowering.step(r.CUT_TO_FIT, first.place.pointer, "from here on", count)
                reading = command(start, start + count - 1)
                text = f"[Cut to fit: {count} messages. To read them: {reading}]"
                yield (
                    start,
                    UserMessage(
                        (TextContent(text),), "notice", timestamp=first.timestamp, place=first.place
                    ),
                )
                continue
            for index, message in run:
                if self._fates[index] == _KEEP:
                    yield index, message
                else:
                    lowering.step(r.SHORTEN_TO_FIT, message.place.pointer)
                    marker = f"\n[Shortened to fit. To read it whole: {command(index, index)}]"
                    yield index, _shortened(message, self._fates[index] * BYTES_PER_TOKEN, marker)


def _shortened(message: Message, size: int, marker: str) -> Message:
    if type(message) is AssistantMessage:
        share = size // len(message.content)
        said = [
            b
            for b in message.content
            if not isinstance(b, ThinkingContent | RedactedThinkingContent)
        ]
        blocks = [_shortened_block(block, share, marker) for block in said]
        return replace(message, content=tuple(blocks) or (TextContent(marker.strip()),))
    excerpt = (TextContent((_head(text_of(message.content), size) + marker).strip()),)
    if type(message) is ToolResultMessage:
        return replace(message, result=replace(message.result, content=excerpt))
    if isinstance(message, UnknownMessage):
        return UserMessage(excerpt, "notice", place=message.place)
    return replace(message, content=excerpt)


def _shortened_block(block: Content, size: int, marker: str) -> Content:
    if tokens_of(block) * BYTES_PER_TOKEN <= size + len(marker):
        return block
    if type(block) is not ToolUseContent:
        return TextContent(_head(block.as_text() or "", size) + marker)
    text = block.input if type(block.input) is str else json.encode_text(block.input)
    # Escaping can double the excerpt's size.
    return replace(block, input={"input": _head(text, size // 2) + marker}, freeform=False)


def _head(text: str, size: int) -> str:
    return text[:size].encode(errors="replace")[:size].decode(errors="ignore")
