"""Blocks that an API would refuse even from its own history: bad media and bad signatures."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Callable
from typing import Final

from msgspec.structs import replace

from dragoman.agents.replay import unheeded
from dragoman.ir import content as c
from dragoman.ir.content import Content, ImageContent, Media, TextContent, ThinkingContent
from dragoman.ir.conversation import Message, ToolResultMessage, UnknownMessage
from dragoman.ir.extensions import Frozen, Raw
from dragoman.lowering.contents import is_blank
from dragoman.lowering.media import media_fault, sniffed_type, tidied
from dragoman.lowering.rewrites import Blocks
from dragoman.lowering.signatures import looks_foreign
from dragoman.lowering.target import HistoryRules

_SNIFFED: Final = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Screening(Frozen, frozen=True):
    """Takes such blocks out of messages. `report` hears the path, rule and reason of each."""

    rules: HistoryRules
    report: Callable[[str, str, str], None]
    max_image_characters: int | None = None
    signs_each_thought: bool = True

    def screened(self, message: Message, needs_signatures: bool = False) -> Message | None:
        """The message itself if it is sound, and None if nothing is left of it."""
        if isinstance(message, UnknownMessage):
            return message
        is_result = type(message) is ToolResultMessage
        blocks: list[Content] = []
        covered = False
        for index, block in enumerate(message.content):
            path = message.place.block(0 if is_result else index)
            if type(block) is ThinkingContent and needs_signatures and not _is_signed(block):
                if not covered and not is_blank(block):
                    self.report(path, "unsigned-thinking", "reasoning has no signature")
                if not covered and (not is_blank(block) or block.signature is not None):
                    continue
            sound = self._block(block, path)
            if type(block) is ThinkingContent and not self.signs_each_thought:
                if not sound:
                    return None
                covered = covered or _is_signed(block)
            blocks += sound
        if blocks == list(message.content):
            return message
        if isinstance(message, ToolResultMessage):
            return replace(message, result=replace(message.result, content=tuple(blocks)))
        return replace(message, content=tuple(blocks)) if blocks else None

    def _block(self, block: Content, path: str) -> Blocks:
        if isinstance(block, Media):
            return (self._media(block, path),)
        if isinstance(block, Raw):
            self.report(path, "malformed", "not a well-formed block")
            return (TextContent(replace(block, value=c.readable(block.value)).as_text() or "?"),)
        if isinstance(block, c.UnknownContent):
            return (block,)
        sealed = block.data if type(block) is c.RedactedThinkingContent else block.signature
        if sealed is None or not looks_foreign(sealed):
            return (block,)
        self.report(path, "foreign-signature", f"the signature is not one of {sealed.issuer}'s")
        is_thought = isinstance(block, ThinkingContent | c.RedactedThinkingContent)
        return () if is_thought else (replace(block, signature=None),)

    def _media(self, block: Media, path: str) -> Content:
        assert isinstance(block, Content)
        if (reason := self._media_fault(block)) is None:
            return block
        self.report(path, "bad-media", reason)
        bare = replace(block, data=block.data and block.data.rpartition(";base64,")[2])
        cured = tidied(bare, self.rules, unheeded(), path)
        if isinstance(cured, Content) and self._media_fault(cured) is None:
            return cured
        return TextContent(f"[Removed: {reason}]")

    def _media_fault(self, block: Media) -> str | None:
        reason = media_fault(block, self.rules)
        if reason or type(block) is not ImageContent or block.data is None:
            return reason
        limit = self.max_image_characters
        if limit is not None and len(block.data) > limit:
            return f"the image is over the limit of {limit >> 20} MiB in Base64"
        return _image_fault(block.data, block.mime_type)


def _is_signed(block: ThinkingContent) -> bool:
    return block.signature is not None and block.signature.value != ""


def _image_fault(data: str, mime_type: str | None) -> str | None:
    kind = sniffed_type(data[:16].replace("_", "/").replace("-", "+"))
    if kind not in _SNIFFED and mime_type in _SNIFFED:
        return f"the image's bytes are not {mime_type}"
    try:
        decoded = b64decode(f"{data}==", altchars=b"-_")
    except ValueError:
        return "the image is cut short"
    return "the image is cut short" if kind == "image/png" and b"IEND" not in decoded else None
