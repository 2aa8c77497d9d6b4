"""The write-only formats. Detection imports this module, so the rest loads only to write."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import Final

from dragoman.errors import UsageError
from dragoman.ir.extensions import Value
from dragoman.ir.json import Json
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import flagged
from dragoman.lowering.target import Target
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source

NAME_MEDIA: Final = flagged("name-media", "Media that cannot be shown is only named")
SKIP_SUBAGENT: Final = flagged("skip-subagent", "A sub-agent that cannot be read is left out")


class ExportCodec(Codec):
    """`name` is also that of the module here whose `document` spells an outline."""

    def __init__(self, name: str, suffix: str, *, redacts: bool = True) -> None:
        self.target = Target(name, features=-1, origin=name)
        self.suffix, self._redacts = suffix, redacts

    def unmasked(self) -> Codec:
        return ExportCodec(self.name, self.suffix, redacts=False)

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
        from dragoman.render.outline import outline_of
        from dragoman.render.threads import masked_thread_of, thread_of

        thread = (masked_thread_of if self._redacts else thread_of)(value, lowering)
        document = import_module(f"dragoman.render.{self.name}").document
        return map(str.encode, document(outline_of(thread, lowering)))


MARKDOWN: Final = ExportCodec("markdown", ".md")
HTML: Final = ExportCodec("html", ".html")
