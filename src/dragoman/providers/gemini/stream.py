"""Gemini's stream: partial responses, in which text comes in pieces and other parts come whole."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, TextContent
from dragoman.ir.json import GAP, JsonDict
from dragoman.ir.stream import BlockDone, StreamEvent, TextDelta
from dragoman.providers.framing import frame
from dragoman.providers.gemini.contents import CONTENTS
from dragoman.providers.gemini.partial_calls import CALL, PartialCall, is_partial
from dragoman.providers.gemini.reply import is_blocked, is_response
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.streaming import (
    Reader,
    StreamCodec,
    Writer,
    choice_index,
    extend,
    settled,
    update,
)

_CRLF: Final = b"\r\n"
_TEXT_KEYS: Final = frozenset({"text", "thought", "thoughtSignature"})


def _joins(last: JsonDict, part: JsonDict) -> bool:
    """Pieces of one text join, as long as at most one of them is signed."""
    if "text" not in last or "text" not in part:
        return False
    if len(last) == 1 == len(part):
        return True
    both_signed = "thoughtSignature" in last and "thoughtSignature" in part
    is_alike = last.get("thought") == part.get("thought")
    return is_alike and not both_signed and last.keys() | part.keys() <= _TEXT_KEYS


class PartReader(Reader):
    """Only the first candidate is told as it arrives."""

    def __init__(self, codec: ReplyCodec) -> None:
        super().__init__(codec)
        self._candidates: dict[int, JsonDict] = {}
        self._partial: dict[int, PartialCall] = {}
        self._count = 0
        self._candidate_head: JsonDict | None = None
        """What the last candidate said beside its content. Most repeat it."""

    def feed(self, event: JsonDict) -> Sequence[StreamEvent]:
        if "error" in event:
            self.failure = event
            return ()
        if not is_response(event):
            return ()
        self.body |= event
        told: list[StreamEvent] = []
        for news in event.get("candidates") or ():
            content = news.pop("content", None) or {}
            if news != self._candidate_head:
                self._take_candidate_head(news)
            for part in content.get("parts") or ():
                if CALL in part and (self._index in self._partial or is_partial(part[CALL])):
                    self._add_to_call(part, told)
                    continue
                if not self._index:
                    self._tell(part, told)
                self._add(part)
        if not self._candidates:
            self.ended = is_blocked(event)
        return told

    def _take_candidate_head(self, head: JsonDict) -> None:
        self._candidate_head, self._index = head, choice_index(head)
        opening = {"content": {"role": "model", "parts": []}}
        candidate = self._candidates.setdefault(self._index, opening)
        self._parts: list[JsonDict] = candidate["content"]["parts"]
        update(candidate, head)
        self.ended = all(each.get("finishReason") for each in self._candidates.values())

    def _add(self, part: JsonDict) -> None:
        parts = self._parts
        if parts and _joins(parts[-1], part):
            extend(parts[-1], "text", part["text"])
            if len(part) > 1:
                update(parts[-1], part, "text")
        elif part != {"text": ""}:
            parts.append(dict(part))

    def _add_to_call(self, part: JsonDict, told: list[StreamEvent]) -> None:
        call = self._partial.get(self._index)
        if call is None:
            call = self._partial[self._index] = PartialCall()
            self._parts.append(call.part)
        if call.add(part):
            del self._partial[self._index]
            if not self._index:
                self._tell(settled(call.part), told)

    def _tell(self, part: JsonDict, told: list[StreamEvent]) -> None:
        (block,) = CONTENTS.parts.lift_all([part])
        if type(block) is TextContent:
            told.append(TextDelta(self._count, block.text))
        else:
            told += BlockDone(self._count), BlockDone(self._count + 1, block)
            self._count += 2

    def whole(self) -> JsonDict:
        candidates = [settled(self._candidates[index]) for index in sorted(self._candidates)]
        return self.body | {"candidates": candidates}


class PartWriter(Writer):
    _head: JsonDict

    def _chunk(self, part: JsonDict) -> bytes:
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0}
        return frame({"candidates": [candidate], **self._head}, end=_CRLF)

    def start(self, head: JsonDict) -> None:
        self._head = {key: head[key] for key in ("modelVersion", "responseId") if key in head}

    def open_text(self) -> None:
        self.template = json.template(self._chunk({"text": GAP}))

    def block(self, block: Content) -> None:
        self.output.append(self._chunk(CONTENTS.parts.lower(block)))

    def finish(self, body: JsonDict) -> None:
        last = body["candidates"][0] | {"content": {"role": "model", "parts": [{"text": ""}]}}
        self.output.append(frame(body | {"candidates": [last], **self._head}, end=_CRLF))

    def fail(self, body: JsonDict) -> None:
        self.output.append(frame(body, end=_CRLF))


STREAMS: Final = StreamCodec(PartReader, PartWriter)
