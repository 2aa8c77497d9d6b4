"""Repairing the blocks of a target's own messages. Only what its API refuses is changed."""

from __future__ import annotations

import operator
import re
from typing import Final, TypeVar, cast

from msgspec.structs import replace

from dragoman.history import faults
from dragoman.history.calls import Calls
from dragoman.history.content import FAILURE_TEXT, BlockMessage, is_blank, moved_note, refuses_empty
from dragoman.history.labels import INJECTED_LABEL
from dragoman.history.media import note_for, refused_features, repaired_media
from dragoman.history.overview import Overview
from dragoman.ir import content as c
from dragoman.ir import features as f
from dragoman.ir import json
from dragoman.ir.content import Content, Media, TextContent, ToolResult, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.features import FeatureSet
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import NoRuleForFeature
from dragoman.lowering.rewrites import Blocks, holds_file
from dragoman.lowering.signatures import looks_foreign
from dragoman.lowering.target import HistoryRules

V = TypeVar("V", bound=Value)

_REASONING_TAG: Final = "reason|think|thought"
"""Matches the types that SDKs and gateways give to reasoning."""


class OwnContentRepairer:
    """Holds messages to the rules of what the target accepts. A sound one comes back itself."""

    def __init__(
        self,
        lowering: Lowering,
        rules: HistoryRules,
        calls: Calls,
        overview: Overview,
        moved_media: list[Content],
    ) -> None:
        self._lowering, self._rules = lowering, rules
        self._calls, self._overview, self._moved_media = calls, overview, moved_media
        self._message_rules = rules.message_rules + rules.vendor_rules
        self._reported_hosted_calls: set[str | None] = set()
        self._offered = {
            UserMessage: rules.user,
            AssistantMessage: rules.assistant,
            SystemMessage: rules.system,
        }

    def message(self, message: BlockMessage, offered: int = 0) -> BlockMessage | None:
        """The message put right, or None if nothing is left of it.

        `offered` is what is safe to send, and does not bind the target's own messages.
        """
        is_last = self._overview.is_last(message)
        ruled = cast(BlockMessage | None, self._by_message_rules(message))
        if ruled is None:
            return None
        message = ruled
        if not message.content:
            is_prefill = is_last and type(message) is AssistantMessage
            if is_prefill or not refuses_empty(message, self._rules):
                return message
            faults.EMPTY_MESSAGE.report(self._lowering, message.place.pointer)
            return None
        offered = self._offered[type(message)]
        blocks: list[Content] = []
        for index, block in enumerate(message.content):
            if block.is_plain():
                blocks.append(block)
                continue
            path = message.place.block(index)
            if type(block) is TextContent and self._refuses_text(block, message, is_last):
                faults.EMPTY_TEXT.report(self._lowering, path)
            elif type(block) is ToolUseContent and type(message) is AssistantMessage:
                (call,) = self._block(block, offered, path)
                if type(call) is ToolUseContent:
                    call = self._calls.open(call, message, index, own=True)
                blocks.append(call)
            else:
                blocks += self._block(block, offered & ~f.TOOL_USE, path)
        if _are_same(blocks, message.content):
            return message
        return replace(message, content=tuple(blocks)) if blocks else None

    def unknown_message(self, message: UnknownMessage) -> Message:
        if not self._rules.refuses_unknown_messages:
            return message
        faults.MALFORMED_MESSAGE.report(self._lowering, message.place.pointer)
        text = TextContent(INJECTED_LABEL + _as_text(message.raw).text)
        return UserMessage((text,), "notice", timestamp=message.timestamp, place=message.place)

    def result(self, message: ToolResultMessage) -> ToolResult:
        """The message's result, put right."""
        rules, lowering = self._rules, self._lowering
        result = cast(ToolResultMessage, self._by_message_rules(message)).result
        if not result.is_error and all(block.is_plain() for block in result.content):
            return result
        path = message.place.block(0)
        is_text_only = result.is_error and rules.failures_are_text
        offered = rules.result & ~f.TOOL_USE & ~(f.TOOL_REFERENCE if is_text_only else 0)
        blocks = [new for block in result.content for new in self._block(block, offered, path)]
        if is_text_only:
            blocks = [self._moved_out_of_failure(block, path) for block in blocks]
        if is_text_only and not any(block.as_text() for block in blocks):
            faults.EMPTY_FAILURE.report(lowering, path)
            return replace(result, content=FAILURE_TEXT)
        if len(blocks) > 1 and rules.refuses_empty_text and not rules.tolerates_blank_output:
            filled = [block for block in blocks if block.as_text() != ""]
            if len(filled) < len(blocks):
                faults.EMPTY_TEXT.report(lowering, path)
                blocks = filled
        return (
            result if _are_same(blocks, result.content) else replace(result, content=tuple(blocks))
        )

    def _by_message_rules(self, message: Message) -> Message | None:
        for rule in self._message_rules:
            if (ruled := rule(message, self._rules, self._lowering)) is None:
                return None
            message = ruled
        return message

    def _refuses_text(self, block: TextContent, message: BlockMessage, is_last: bool) -> bool:
        if not (self._rules.refuses_empty_text and is_blank(block)):
            return False
        if type(message) is AssistantMessage:
            if is_last and len(message.content) == 1 and not block.text:
                return False
            # Models put bare line breaks between other blocks, and the API takes those back.
            is_among_blocks = len(message.content) > 1 or self._rules.tolerates_blank_output
            return not (block.text and is_among_blocks)
        if self._rules.tolerates_blank_among_blocks and block.text and len(message.content) > 1:
            return False
        # An empty string in the request's own member for system text means that there is none.
        is_bare_member = message.place.index is None and message.place.first is None
        return not (type(message) is SystemMessage and is_bare_member and not block.text)

    def _moved_out_of_failure(self, block: Content, path: str) -> Content:
        if not isinstance(block, Media):
            return block
        faults.MEDIA_IN_FAILURE.report(self._lowering, path)
        self._moved_media.append(block)
        return moved_note(block)

    def _block(self, block: Content, offered: int, path: str) -> Blocks:
        repaired: Content | None
        if isinstance(block, Raw | c.UnknownContent):
            repaired = self._unknown_block(block, path)
        elif type(block) is c.HostedToolContent:
            repaired = self._hosted_block(block, path)
        else:
            repaired = self._with_valid_signature(block, path)
        if isinstance(repaired, Media):
            repaired = self._media(repaired, offered, path)
        if isinstance(repaired, Media):
            offered &= ~refused_features(repaired, self._rules)
        return () if repaired is None else self._supported(repaired, offered, path)

    def _unknown_block(self, block: Raw | c.UnknownContent, path: str) -> Content | None:
        if isinstance(block, Raw):
            faults.MALFORMED_BLOCK.report(self._lowering, path)
        elif not self._rules.refuses_unknown_blocks:
            return block
        elif re.search(_REASONING_TAG, block.unknown_tag):
            faults.UNKNOWN_REASONING.report(self._lowering, path, block.unknown_tag)
            return None
        else:
            faults.UNKNOWN_BLOCK.report(self._lowering, path, block.unknown_tag)
        return _as_text(block)

    def _hosted_block(self, block: c.HostedToolContent, path: str) -> Content:
        """A faulty call and its result both become text, which is one fault."""
        fault = self._overview.hosted_faults.get(block.call_id)
        if fault is None:
            return block
        if block.call_id not in self._reported_hosted_calls:
            self._reported_hosted_calls.add(block.call_id)
            fault.report(self._lowering, path, block.call_id or "(none)")
        return TextContent(block.as_text())

    def _with_valid_signature(self, block: Content, path: str) -> Content | None:
        assert isinstance(block, c.Block)
        signature = block.data if type(block) is c.RedactedThinkingContent else block.signature
        issuers = self._lowering.signature_issuers
        if signature is None or (signature.issuer in issuers and not looks_foreign(signature)):
            return block
        if isinstance(block, c.ThinkingContent | c.RedactedThinkingContent):
            faults.FOREIGN_THINKING.report(self._lowering, path)
            return None
        faults.FOREIGN_SIGNATURE.report(self._lowering, path)
        return replace(block, signature=None)

    def _media(self, block: Media, offered: int, path: str) -> Content | None:
        lowering = self._lowering
        if block.file is not None and block.file.issuer not in lowering.target.issuers:
            faults.FOREIGN_FILE.report(lowering, path, block.file.issuer)
            return note_for(f"a file that only {block.file.issuer} holds")
        media = repaired_media(block, self._rules, lowering, self._overview, path, own=True)
        if type(media) is c.ImageContent and media.needs() & ~offered & f.UNCOMMON_IMAGE:
            faults.UNSUPPORTED_IMAGE.report(lowering, path, media.mime_type or "")
            return note_for(f"an image of type {media.mime_type}, which the API does not read")
        return media

    def _supported(self, block: Content, offered: int, path: str) -> Blocks:
        """What stands for the block where only the features in `offered` are accepted."""
        lowering = self._lowering
        if type(block) is c.ThinkingContent and not offered & f.UNSIGNED_THINKING:
            if self._rules.tolerates_blank_output and not block.text.strip():
                return (block,)  # Agents store this for reasoning that was not shown.
            if lacks_signature(block):
                faults.UNSIGNED_THINKING.report(lowering, path)
                return ()
        missing = block.needs() & ~offered & ~f.ORIGIN_BOUND
        if not missing:
            return lowering.block(block, offered & ~f.ORIGIN_BOUND, path)
        features = ", ".join(feature.name for feature in FeatureSet((missing,)))
        faults.UNSUPPORTED_BLOCK.report(lowering, path, f"this {block.tag} block ({features})")
        note = note_for(f"a block of type {block.tag}, which the API does not take here")
        if (
            isinstance(block, Media)
            and not block.needs() & ~self._user_features(block) & ~f.ORIGIN_BOUND
        ):
            self._moved_media.append(block)
            return (moved_note(block),)
        try:
            blocks = lowering.block(block, offered & ~f.ORIGIN_BOUND, path)
        except NoRuleForFeature:
            return (note,)
        return (note,) if isinstance(block, Media) and not blocks else blocks

    def _user_features(self, block: Media) -> int:
        return self._rules.user & ~refused_features(block, self._rules)


def as_own(message: Message, origin: str) -> Message:
    """The message as one of the format `origin`, so that it is judged and not translated."""
    if message.extensions.origin == origin:
        return message
    return replace(message, extensions=replace(message.extensions, origin=origin))


def without_half_surrogates(value: V, lowering: Lowering, path: str) -> V:
    if not json.holds_half_surrogate(value):
        return value
    faults.HALF_SURROGATE.report(lowering, path)
    return json.replace_half_surrogates(value)


def lacks_signature(thought: c.ThinkingContent) -> bool:
    return thought.signature is None or not thought.signature.value


def _are_same(blocks: list[Content], original: Blocks) -> bool:
    return len(blocks) == len(original) and all(map(operator.is_, blocks, original))


def _as_text(block: Raw | c.UnknownContent) -> TextContent:
    """The block's JSON as text, without what only a provider could read."""
    if type(block) is Raw and block.data is not None:
        return TextContent(block.as_text())
    value = json.map_text(c.readable(block.value), _without_file)
    return TextContent(value if type(value) is str and value.strip() else json.encode_text(value))


def _without_file(text: str) -> str:
    """As text, Base64 would only cost tokens."""
    return note_for("a file").text if holds_file(text) else text
