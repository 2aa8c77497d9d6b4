"""Checking a request to a model API."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from dragoman.checking.blocks import Screening
from dragoman.checking.faults import Finding
from dragoman.checking.history import ScreenedPass, Spoken
from dragoman.checking.pointers import lines_of
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.content import Content
from dragoman.ir.conversation import Conversation, Message, SystemMessage
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.lowering.contents import is_blank
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.rewrites import Blocks
from dragoman.lowering.state import rests_on_provider
from dragoman.providers.codec import ApiCodec
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source


class _RequestPass(ScreenedPass):
    """Changes only what the API refuses. A message without extensions is laid out afresh."""

    paths: dict[str, set[str | None]]
    """Where each rule is broken."""

    def spoken(self, message: Spoken, offered: int) -> Spoken | None:
        parts_calls_from_results = bool(self.open) and not self.rules.joins_replies
        lowered = super().spoken(message, offered)
        if lowered is not None and parts_calls_from_results and self.rules.results_follow_at_once:
            return replace(lowered, extensions=NO_EXTENSIONS)
        return lowered

    def keeps_empty(self, message: Spoken) -> bool:
        return message.place.pointer not in self.paths["empty-message"]

    def block(self, block: Content, offered: int, own: bool, path: str) -> Blocks:
        if is_blank(block) and not any(path in paths for paths in self.paths.values()):
            return (block,)
        return super().block(block, offered, own, path)

    def system(self, message: SystemMessage) -> Message | None:
        if message.place.pointer in self.paths["misplaced-system"]:
            return replace(message, extensions=NO_EXTENSIONS)
        return super().system(message)


class RequestCheck:
    def __init__(self, codec: Codec, source: Source) -> None:
        request = codec.read(source)
        if not isinstance(codec, ApiCodec) or type(request) is not Conversation:
            kinds = "an agent's transcript nor an API request"
            raise InputError(f"{source.name} is {codec.name}, but neither {kinds}")
        self._codec, self._source, self._request = codec, source, request
        self._rules = codec.rules_for(request.model).accepted
        found = {(fault.path, fault.rule): fault.reason for fault in codec.faults(request)}

        def report(path: str, rule: str, reason: str) -> None:
            found.setdefault((path, rule), reason)

        self._messages = list(
            filter(None, map(Screening(self._rules, report).screened, request.messages))
        )
        lines = lines_of(source.read(), [path for path, _ in found])
        faults = [Finding(lines[path], rule, why, path) for (path, rule), why in found.items()]
        self.faults = sorted(faults, key=lambda fault: fault.line)

    def repaired(self) -> Iterator[bytes]:
        if not self.faults:
            return self._source.chunks()
        target, policy = self._codec.target, DegradePolicy.permissive()
        messages = tuple(self._history(Lowering(target, policy, repair=True)))
        request = json.replace_half_surrogates(replace(self._request, messages=messages))
        return iter([json.encode(self._codec.lower(request, Lowering(target, policy))), b"\n"])

    def _history(self, lowering: Lowering) -> Iterator[Message]:
        """It is held to what the API accepts, which is more than a conversion would send it."""
        paths: dict[str, set[str | None]] = defaultdict(set)
        for fault in self.faults:
            paths[fault.rule].add(fault.path)
        rules = self._rules if paths["unsigned-call"] else replace(self._rules, unsigned_call=None)
        settings = self._request.settings
        history = _RequestPass(lowering, rules, bool(settings and rests_on_provider(settings)))
        history.paths = paths
        for message in history.run(self._messages):
            is_split = message.place.block(0) in paths["split-results"]
            yield replace(message, extensions=NO_EXTENSIONS) if is_split else message
