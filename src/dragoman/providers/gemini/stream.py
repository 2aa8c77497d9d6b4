"""Gemini's stream: partial responses, in which text comes in pieces and other parts come whole."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from dragoman.ir.content import Content, TextContent
from dragoman.ir.json import JsonDict
from dragoman.ir.stream import BlockDone, StreamEvent, TextDelta
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import frame
from dragoman.providers.gemini.codec import CONTENTS, is_response
from dragoman.providers.streaming import Reader, Writer, extend, numbered, settled, update

_CRLF: Final = b"\r\n"
_TEXT_KEYS: Final = frozenset({"text", "thought", "thoughtSignature"})


def _add(parts: list[JsonDict], part: JsonDict) -> None:
    """Pieces of one text join, as long as at most one of them is signed."""
    last = parts[-1] if parts else {}
    both_text = "text" in last and "text" in part and last.keys() | part.keys() <= _TEXT_KEYS
    both_signed = "thoughtSignature" in last and "thoughtSignature" in part
    if both_text and not both_signed and last.get("thought") == part.get("thought"):
        extend(last, "text", part["text"])
        update(last, part, "text")
    elif part != {"text": ""}:
        parts.append(dict(part))


class PartReader(Reader):
    """Only the first candidate is told as it arrives."""

    def __init__(self, codec: ApiCodec) -> None:
        super().__init__(codec)
        self._candidates: dict[int, JsonDict] = {}
        self._count = 0

    def feed(self, event: JsonDict) -> Iterator[StreamEvent]:
        if "error" in event:
            self.failure = event
            return
        if not is_response(event):
            return
        update(self.body, event, "candidates")
        self.body["candidates"] = None
        for news in event.get("candidates") or ():
            index = numbered(news, "index")
            candidate = self._candidates.setdefault(
                index, {"content": {"role": "model", "parts": []}}
            )
            update(candidate, news, "content")
            for part in (news.get("content") or {}).get("parts") or ():
                _add(candidate["content"]["parts"], part)
                if index == 0:
                    yield from self._told(CONTENTS.parts.lift(part))
        reasons = [candidate.get("finishReason") for candidate in self._candidates.values()]
        self.ended = (
            all(reasons) if reasons else "blockReason" in (event.get("promptFeedback") or {})
        )

    def _told(self, block: Content) -> Iterator[StreamEvent]:
        if type(block) is TextContent:
            yield TextDelta(self._count, block.text)
            return
        yield BlockDone(self._count)
        yield BlockDone(self._count + 1, block)
        self._count += 2

    def whole(self) -> JsonDict:
        candidates = [settled(self._candidates[index]) for index in sorted(self._candidates)]
        return self.body | {"candidates": candidates}


class PartWriter(Writer):
    _head: JsonDict

    def _chunk(self, part: JsonDict) -> bytes:
        candidate = {"content": {"role": "model", "parts": [part]}, "index": 0}
        return frame({"candidates": [candidate], **self._head}, end=_CRLF)

    def start(self, head: JsonDict) -> Iterator[bytes]:
        self._head = {key: head[key] for key in ("modelVersion", "responseId") if key in head}
        return iter(())

    def text(self, text: str) -> Iterator[bytes]:
        yield self._chunk({"text": text})

    def block(self, block: Content) -> Iterator[bytes]:
        yield self._chunk(CONTENTS.parts.lower(block))

    def finish(self, body: JsonDict) -> Iterator[bytes]:
        last = body["candidates"][0] | {"content": {"role": "model", "parts": [{"text": ""}]}}
        yield frame(body | {"candidates": [last], **self._head}, end=_CRLF)

    def fail(self, body: JsonDict) -> Iterator[bytes]:
        yield frame(body, end=_CRLF)
