"""What each message of a history may hold at a target, whatever comes before and after it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Final, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import features as f
from dragoman.ir.content import (
    Content,
    Media,
    TextContent,
    ThinkingContent,
    ToolResult,
    ToolUseContent,
)
from dragoman.ir.conversation import AssistantMessage, SystemMessage, ToolResultMessage, UserMessage
from dragoman.lowering import rules as r
from dragoman.lowering.lowering import FAILURE_MARK, Lowering
from dragoman.lowering.media import MEDIA, refused_features, tidied
from dragoman.lowering.rewrites import Blocks
from dragoman.lowering.signatures import refiled
from dragoman.lowering.target import HistoryRules

_Spoken = TypeVar("_Spoken", UserMessage, AssistantMessage, SystemMessage)

_NOT_MEDIA: Final = ~MEDIA
_ARGUMENTS: Final = (dict, str)


class Contents(ABC):
    """Lowers the blocks of messages. Media that fits only a user's message gathers in `moved`.

    Each public method is one decision, which a pass that repairs may make more leniently.
    """

    __slots__ = ("lowering", "moved", "origin", "rules")

    lowering: Lowering
    rules: HistoryRules
    origin: str
    moved: list[Content]

    @abstractmethod
    def call(self, call: ToolUseContent, message: AssistantMessage, index: int) -> Content:
        """Takes note of a call, at `index` in the message, and gives what stands for it."""

    def spoken(self, message: _Spoken, offered: int) -> _Spoken | None:
        """The message with its blocks lowered, or None if nothing is left of it."""
        if message.extensions.fields:
            self.lowering.withhold(message.extensions, message.place.pointer)
        content = message.content
        if len(content) == 1 and content[0].is_plain():
            return message
        if own := message.extensions.origin == self.origin:
            offered = self._offered_to_own(offered)
        lowered: list[Content] = []
        for index, block in enumerate(content):
            if type(block) is ToolUseContent and type(message) is AssistantMessage:
                needs = block.needs()
                if needs & offered != needs or type(block.input) not in _ARGUMENTS:
                    block = self._call_block(block, offered, own, message.place.block(index))
                lowered.append(
                    self.call(block, message, index) if type(block) is ToolUseContent else block
                )
            elif block.is_plain():
                lowered.append(block)
            else:
                lowered += self.block(block, offered, own, message.place.block(index))
        if lowered or (own and not content and self.keeps_empty(message)):
            return replace(message, content=tuple(lowered))
        if not content:
            self.lowering.step(r.OMIT_EMPTY_CONTENT, message.place.pointer)
        return None

    def keeps_empty(self, message: _Spoken) -> bool:
        """An empty reply can be received, but not every API takes it back."""
        return type(message) is SystemMessage or not self.rules.refuses_empty_messages

    def _offered_to_own(self, offered: int) -> int:
        """Arguments that were cut off stay text only where the target takes them back so."""
        features = self.lowering.target.features & (offered | ~f.TEXT_ARGUMENTS)
        return features & (offered | ~f.UNSIGNED_THINKING) if self.lowering.repair else features

    def _call_block(self, call: ToolUseContent, offered: int, own: bool, path: str) -> Content:
        if type(call.input) not in _ARGUMENTS and not own:
            absent = call.input is UNSET or call.input is None
            self.lowering.step(r.ARGUMENTS_TO_OBJECT if absent else r.WRAP_INPUT, path)
            call = replace(call, input={} if absent else {"input": call.input}, freeform=False)
        (lowered,) = self.lowering.lacking(call, call.needs(), offered, path)
        return lowered

    def block(self, block: Content, offered: int, own: bool, path: str) -> Blocks:
        """What stands for a block that is neither plain text nor a reply's call."""
        if own:
            blocks = self.lowering.block(block, offered, path)
        elif isinstance(block, Media):
            blocks = self.media(block, offered, path)
        else:
            block = refiled(block, self.lowering.target.issuers)
            blocks = self.lowering.block(block, offered & ~f.TOOL_USE, path)
        if not blocks:
            return blocks
        keeps_blank = own and not self.lowering.repair and not self.rules.refuses_empty_text
        if keeps_blank or not any(map(is_blank, blocks)):
            return blocks
        if own and not self.lowering.repair and blocks[0].as_text():
            return blocks
        self.lowering.step(r.OMIT_EMPTY_CONTENT, path)
        return tuple([each for each in blocks if not is_blank(each)])

    def media(self, block: Media, offered: int, path: str) -> Blocks:
        """The media as it may stand here; nothing if it is empty or has moved."""
        lowering = self.lowering
        media = tidied(block, self.rules, lowering, path)
        if media is None:
            return ()
        assert isinstance(media, Content)
        accepted = ~refused_features(media, self.rules)
        in_user = self.rules.user & accepted
        if not media.needs() & ~(offered & accepted) & in_user:
            return lowering.block(media, offered & accepted, path)
        lowering.step(r.MOVE_MEDIA, path)
        self.moved += lowering.block(media, in_user, path)
        return ()

    def result(self, message: ToolResultMessage) -> ToolResult:
        """The message's result, as the target accepts it."""
        result = message.result
        if message.extensions.fields:
            self.lowering.withhold(message.extensions, message.place.pointer)
        content = result.content
        if len(content) == 1 and content[0].is_plain() and not result.own_needs():
            return result
        lowering, own = self.lowering, message.extensions.origin == self.origin
        path = message.place.block(0)
        if own and not lowering.repair:
            return lowering.result(result, lowering.target.features, path)
        text_only = result.is_error and self.rules.failures_are_text
        offered = lowering.target.features if own else self.rules.result
        offered = offered & _NOT_MEDIA & ~f.TOOL_REFERENCE if text_only else offered
        blocks = self._result_blocks(content, offered, path)
        result = lowering.outcome(replace(result, content=blocks), offered, path)
        if text_only and all(map(is_blank, result.content)):
            lowering.step(r.FAILURE_TO_TEXT, path)
            result = replace(result, content=(TextContent(FAILURE_MARK.rstrip()),))
        keeps_blank = own and not self.rules.refuses_empty_text
        if len(result.content) > 1 and not keeps_blank and any(map(is_blank, result.content)):
            lowering.step(r.OMIT_EMPTY_CONTENT, path)
            result = replace(result, content=tuple(b for b in result.content if not is_blank(b)))
        return result

    def _result_blocks(self, content: Blocks, offered: int, path: str) -> Blocks:
        blocks: list[Content] = []
        for block in content:
            if not isinstance(block, Media):
                blocks += self.lowering.block(block, offered & ~f.TOOL_USE, path)
                continue
            waiting = len(self.moved)
            blocks += self.media(block, offered, path)
            if len(self.moved) > waiting:
                blocks.append(TextContent(f"[The {block.tag} follows in the next message]"))
        return tuple(blocks)


def is_blank(block: Content) -> bool:
    """Whether the block is text or reasoning with nothing in it, not even a signature."""
    if type(block) is TextContent or type(block) is ThinkingContent:
        return block.signature is None and (not block.text or block.text.isspace())
    return False
