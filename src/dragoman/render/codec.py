"""The write-only formats. Detection imports this module, so the rest loads only to write."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from dragoman.errors import UsageError
from dragoman.ir.extensions import Value
from dragoman.ir.json import Json
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.target import Target
from dragoman.render import rules as rules  # `dragoman.rules()` lists what the codecs import.
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source


class ExportCodec(Codec):
    """A page for people to read: `html` or `markdown`. It masks secrets unless told not to."""

    def __init__(
        self, name: str, suffix: str, *, redacts: bool = True, patterns: Sequence[str] = ()
    ) -> None:
        self.target = Target(name, features=-1, origin=name)
        self.suffix, self._redacts, self._patterns = suffix, redacts, patterns

    def with_masking(self, redact: bool, patterns: Sequence[str]) -> Codec:
        return ExportCodec(self.name, self.suffix, redacts=redact, patterns=patterns)

    def keeps_records_of(self, format: str) -> bool:
        """A reader wants the whole history, not what the tool would replay of it."""
        return True

    def lift(self, wire: Json, method: str | None = None) -> Value:
        raise UsageError(f"{self.name} can be written, but not read")

    def read(self, source: Source) -> Value:
        return self.lift(None)

    def lower(self, value: Value, lowering: Lowering) -> Json:
        return b"".join(self.write(value, lowering)).decode()

    def write(self, value: Value, lowering: Lowering) -> Iterator[bytes]:
        from dragoman.render import html, markdown
        from dragoman.render.outline import outline_of
        from dragoman.render.sharing import outline_for_sharing
        from dragoman.render.threads import thread_of

        if self._redacts:
            outline = outline_for_sharing(value, lowering, patterns=self._patterns)
        else:
            outline = outline_of(thread_of(value, lowering), lowering)
        document = html.document if self.name == "html" else markdown.document
        return map(str.encode, document(outline))


MARKDOWN: Final = ExportCodec("markdown", ".md")
HTML: Final = ExportCodec("html", ".html")
