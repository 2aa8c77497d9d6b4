"""What must be known of a whole history to judge one of its messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from dragoman.history import faults
from dragoman.history.faults import FaultKind
from dragoman.history.images import size_of
from dragoman.ir.content import HostedToolContent, ImageContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage
from dragoman.lowering.target import HistoryRules, ImageLimits


class Overview(Struct):
    """Facts about a history that its later messages decide.

    A conversion that streams has none of them. A repair gets them from `survey`.
    """

    messages: Sequence[Message] | None = None
    """The history, if it is all in memory."""
    has_many_images: bool | None = None
    """Whether the lower limit on an image's side applies. None if that is not known."""
    hosted_faults: dict[str | None, FaultKind] = {}
    """By call id, what is wrong with a provider-run call or its result."""
    running_calls: set[str | None] = set()
    """The calls with a result that says that more results will follow."""

    def is_last(self, message: Message) -> bool:
        return self.messages is not None and self.messages[-1] is message

    def max_image_side(self, limits: ImageLimits) -> int:
        """The longest side that an image may have. A history of unknown length may have many."""
        if self.has_many_images is None and self.messages is not None:
            images = (image for message in self.messages for image in _images_in(message))
            self.has_many_images = any(islice(images, limits.many, None))
        return limits.max_side if self.has_many_images is False else limits.max_side_among_many

    def survey(self, messages: Iterable[Message], rules: HistoryRules, origin: str) -> None:
        survey = Survey(rules, origin)
        for message in messages:
            survey.read(message)
        survey.fill(self)


class Survey:
    """Gathers an `Overview` from messages as they pass."""

    def __init__(self, rules: HistoryRules, origin: str) -> None:
        self._rules, self._origin = rules, origin
        self._id_prefixes = dict(rules.hosted_call_ids)
        self._image_count = 0
        self._has_large_image = False
        self._open_hosted_calls: set[str | None] = set()
        self._hosted_faults: dict[str | None, FaultKind] = {}
        self._running_calls: set[str | None] = set()

    def read(self, message: Message) -> None:
        if self._rules.images is not None:
            self._count_images(message, self._rules.images)
        if type(message) is ToolResultMessage:
            if message.result.extensions.get("status") == "running":
                self._running_calls.add(message.tool_call_id)
        elif type(message) is AssistantMessage:
            for block in message.content if self._id_prefixes else ():
                if type(block) is HostedToolContent and block.origin == self._origin:
                    self._read_hosted(block)
        else:
            # A provider-run call may wait for the results of the client's calls, but no longer.
            for call_id in self._open_hosted_calls:
                self._hosted_faults.setdefault(call_id, faults.UNANSWERED_HOSTED_CALL)
            self._open_hosted_calls.clear()

    def _count_images(self, message: Message, limits: ImageLimits) -> None:
        for image in _images_in(message):
            self._image_count += 1
            if not self._has_large_image and (size := size_of(image)):
                self._has_large_image = max(size) > limits.max_side_among_many

    def _read_hosted(self, block: HostedToolContent) -> None:
        call_id, found = block.call_id, self._hosted_faults
        if block.kind in self._id_prefixes:
            self._open_hosted_calls.add(call_id)
            if not (call_id and call_id.startswith(self._id_prefixes[block.kind])):
                found[call_id] = faults.BAD_HOSTED_CALL_ID
        elif call_id in self._open_hosted_calls:
            self._open_hosted_calls.remove(call_id)
        elif found.get(call_id) is faults.UNANSWERED_HOSTED_CALL:
            found[call_id] = faults.MISPLACED_HOSTED_RESULT
        else:
            found.setdefault(call_id, faults.ORPHAN_HOSTED_RESULT)

    def fill(self, overview: Overview) -> bool:
        """Puts what was found into `overview`, and tells whether it bears on any message."""
        limits = self._rules.images
        overview.has_many_images = limits is not None and self._image_count > limits.many
        overview.hosted_faults, overview.running_calls = self._hosted_faults, self._running_calls
        has_too_large_image = overview.has_many_images and self._has_large_image
        return bool(has_too_large_image or self._hosted_faults or self._running_calls)


def _images_in(message: Message) -> Iterator[ImageContent]:
    return (block for block in message.content if type(block) is ImageContent)
