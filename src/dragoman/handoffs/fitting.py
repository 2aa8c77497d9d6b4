"""Deciding what to shorten and what to leave out, so that a history fits a budget.

The plan is made from the messages' sizes alone. `cutting` then carries it out.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Final

from dragoman.handoffs.sizes import TOKENS_PER_ITEM, Kind, MessageSize, Size

# At most what the two markers take, which say that something was cut and how to read it.
_SHORTENED_MARKER_TOKENS: Final = 42
_LEFT_OUT_MARKER_TOKENS: Final = 50

_EXCERPT_TOKENS: Final = 60
_NOTE_TOKENS: Final = 500


@dataclass(slots=True)
class Piece:
    """The dialogue or the work of one message, and what the plan does with it."""

    index: int
    tokens: int
    items: int
    limit: int | None = None
    """How many tokens of its content are kept, if it is shortened."""
    is_left_out: bool = False


@dataclass(slots=True, eq=False)
class _Turn:
    """A prompt and all that follows it. One marker stands for whatever is left out of a turn."""

    previous: _Turn | None
    prompt: Piece | None
    replies: list[Piece] = field(default_factory=list)
    steps: list[list[Piece]] = field(default_factory=list)
    """Each step holds calls with their results, which can only be left out together."""
    has_marker: bool = False


class FitPlan:
    """What becomes of each message's dialogue and work, both of which are listed by its index.

    With `last_prompts`, all that comes before so many of the user's last prompts is left out first.
    """

    def __init__(
        self, sizes: Sequence[MessageSize], budget: Size, last_prompts: int | None = None
    ) -> None:
        self._budget = budget
        self.kinds = [size.kind for size in sizes]
        self.dialogue = [Piece(n, s.dialogue.tokens, s.dialogue.items) for n, s in enumerate(sizes)]
        self.work = [Piece(n, s.work.tokens, s.work.items) for n, s in enumerate(sizes)]
        self._excess_tokens = sum(piece.tokens for piece in self._pieces()) - budget.tokens
        self._excess_items = sum(piece.items for piece in self._pieces()) - budget.items
        prompts = [index for index, size in enumerate(sizes) if size.is_typed_by_user]
        start = prompts[-last_prompts] if last_prompts and last_prompts < len(prompts) else 0
        if start:
            self._discard([*self.dialogue[:start], *self.work[:start]])
            self._add_markers(1)
        self.is_over_budget = not self._fits()
        if self.is_over_budget:
            # The note to the model needs room too.
            self._excess_tokens += min(_NOTE_TOKENS, budget.tokens // 10)
            self._excess_items += 1
            self._turns = self._split_into_turns(start)
            self._make_room(budget)

    @property
    def tokens(self) -> int:
        """What the history takes once the plan is carried out."""
        return self._budget.tokens + self._excess_tokens

    def _make_room(self, budget: Size) -> None:
        """Each stage begins with the oldest message, and stops as soon as the history fits."""
        oversized = [piece for piece in self._pieces() if piece.tokens > budget.tokens * 0.9]
        self._shorten(oversized, to=budget.tokens // 4)

        # The model needs its latest work to carry on, so that goes only after older dialogue.
        recent, latest = self._start_of_last(1 / 3, budget), self._start_of_last(1 / 10, budget)
        self._trim_work(before=recent)
        self._trim_work(before=latest)
        self._trim_dialogue(before=latest)

        # The budget is hardly more than one turn.
        last = len(self.kinds) - 1
        self._shorten(self.work, to=_EXCERPT_TOKENS)
        self._trim_work(before=last)
        self._trim_dialogue(before=last)
        self._trim_work(before=last + 1)
        self._shorten(sorted(self.dialogue, key=lambda piece: -piece.tokens), to=1)

    def _trim_work(self, before: int) -> None:
        """Shorten output, then the arguments of calls, and then leave out calls with results."""
        older = self.work[:before]
        for kind in (Kind.OUTPUT, Kind.REPLY):
            self._shorten((p for p in older if self.kinds[p.index] is kind), to=_EXCERPT_TOKENS)
        for turn in self._turns:
            for step in turn.steps:
                if step[-1].index < before:
                    self._leave_out(step, turn)

    def _trim_dialogue(self, before: int) -> None:
        """Keep only each turn's answer, then shorten that, and then leave out whole turns.

        So no prompt stands without its answer. The first and the last prompt always stay.
        """
        for turn in self._turns:
            for remark in turn.replies[:-1]:
                if remark.index < before:
                    self._leave_out([remark], turn)
        answers = (turn.replies[-1] for turn in self._turns if turn.replies)
        self._shorten((answer for answer in answers if answer.index < before), to=_EXCERPT_TOKENS)
        prompted = [turn for turn in self._turns if turn.prompt]
        for turn in prompted[1:-1]:
            pieces = [*filter(None, [turn.prompt]), *turn.replies, *chain(*turn.steps)]
            if max(piece.index for piece in pieces) < before:
                self._leave_out(pieces, turn)

    def _shorten(self, pieces: Iterable[Piece], to: int) -> None:
        """Shorten pieces to that many tokens of content, but the last one no more than needed."""
        for piece in pieces:
            if self._excess_tokens <= 0:
                return
            overhead = (_SHORTENED_MARKER_TOKENS + TOKENS_PER_ITEM) * piece.items
            tokens = max(to + overhead, piece.tokens - self._excess_tokens)
            if not piece.is_left_out and tokens < piece.tokens:
                self._excess_tokens -= piece.tokens - tokens
                piece.tokens, piece.limit = tokens, tokens - overhead

    def _leave_out(self, pieces: list[Piece], turn: _Turn) -> None:
        if self._fits() or pieces[0].is_left_out:
            return
        self._discard(pieces)
        # A turn that is left out whole shares the marker of the turn before it.
        shares_marker = pieces[0] is turn.prompt and turn.previous and turn.previous.has_marker
        self._add_markers(int(not shares_marker) - int(turn.has_marker))
        turn.has_marker = True

    def _discard(self, pieces: list[Piece]) -> None:
        for piece in pieces:
            if not piece.is_left_out:
                piece.is_left_out = True
                self._excess_tokens -= piece.tokens
                self._excess_items -= piece.items

    def _add_markers(self, count: int) -> None:
        self._excess_tokens += count * (_LEFT_OUT_MARKER_TOKENS + TOKENS_PER_ITEM)
        self._excess_items += count

    def _fits(self) -> bool:
        return self._excess_tokens <= 0 and self._excess_items <= 0

    def _pieces(self) -> Iterable[Piece]:
        return chain(self.dialogue, self.work)

    def _start_of_last(self, share: float, budget: Size) -> int:
        """The index from which the remaining messages take no more than a share of the budget."""
        tokens, items = budget.tokens * share, budget.items * share
        for dialogue, work in zip(reversed(self.dialogue), reversed(self.work), strict=True):
            tokens -= dialogue.tokens + work.tokens
            items -= dialogue.items + work.items
            if tokens < 0 or items < 0:
                return work.index + 1
        return 0

    def _split_into_turns(self, start: int) -> list[_Turn]:
        turns, previous_kind = [_Turn(None, None)], Kind.PROMPT
        messages = zip(self.kinds, self.dialogue, self.work, strict=True)
        for kind, dialogue, work in islice(messages, start, None):
            turn = turns[-1]
            if kind is Kind.PROMPT:
                turns.append(_Turn(turn, dialogue))
            elif dialogue.items:
                turn.replies.append(dialogue)
            # A reply with nothing to send, such as reasoning for the screen, goes with its step.
            if work.items or not dialogue.items:
                follows_output = kind is Kind.REPLY and previous_kind is Kind.OUTPUT
                if follows_output or not turn.steps:
                    turn.steps.append([])
                turn.steps[-1].append(work)
                previous_kind = kind
        return turns
