"""Would this API accept this history? The rules that lowering obeys, read as questions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dragoman.ir import content as c
from dragoman.ir import features as f
from dragoman.ir import json
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Conversation,
    Message,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    UserMessage,
)
from dragoman.ir.extensions import Frozen, Raw
from dragoman.ir.features import FeatureSet
from dragoman.ir.tool import ToolDefinition
from dragoman.lowering.contents import is_blank
from dragoman.lowering.media import media_fault, refused_features
from dragoman.lowering.names import matcher
from dragoman.lowering.state import rests_on_provider
from dragoman.lowering.target import HistoryRules, Target


class Fault(Frozen, frozen=True):
    """One reason to refuse a history. `path` is a JSON Pointer into its source."""

    rule: str
    reason: str
    path: str

    def __str__(self) -> str:
        return (
            f"{self.path}: {self.reason} ({self.rule})"
            if self.path
            else f"{self.reason} ({self.rule})"
        )


def history_faults(
    messages: Iterable[Message],
    target: Target,
    rules: HistoryRules | None = None,
    *,
    continues: bool = False,
) -> Iterator[Fault]:
    """Each fault of the messages as they stand, by `rules` or else by the target's own.

    A history that `continues` one held by the provider may answer calls that it does not hold.
    """
    rules = rules or target.history
    assert rules is not None, "the target holds no histories"
    order = _Order(rules, continues)
    previous = None
    for message in messages:
        if previous is not None:
            yield from _content_faults(previous, target, rules, is_last=False)
        yield from order.faults(message)
        previous = message
    if previous is not None:
        yield from _content_faults(previous, target, rules, is_last=True)
    yield from order.final_faults()


def request_faults(
    conversation: Conversation, target: Target, rules: HistoryRules
) -> Iterator[Fault]:
    """The faults of a request's history, and of the names of its tools."""
    for tool in conversation.tools or ():
        if type(tool) is ToolDefinition and not matcher(rules.tool_name, accepted=True)(tool.name):
            yield Fault(
                "bad-tool-name", f"{tool.name!r} is not a tool name here", tool.place.pointer
            )
    continues = rests_on_provider(conversation.settings)
    yield from history_faults(conversation.messages, target, rules, continues=continues)


def _content_faults(
    message: Message, target: Target, rules: HistoryRules, is_last: bool
) -> Iterator[Fault]:
    path = message.place.pointer
    if json.holds_half_surrogate(message):
        yield Fault("half-surrogate", "text holds half of a surrogate pair", path)
    if type(message) is UnknownMessage:
        if rules.results_follow_at_once:  # Otherwise a history is items, of ever more kinds.
            yield Fault("malformed", "not a message of any role that the API has", path)
        return
    if type(message) is ToolResultMessage:
        yield from _result_faults(message, target, rules)
        return
    is_reply = type(message) is AssistantMessage
    refused = (
        rules.refuses_empty_replies and not is_last if is_reply else rules.refuses_empty_messages
    )
    if not message.content and refused and type(message) is not SystemMessage:
        yield Fault("empty-message", "the message has no content", path)
    offered = (
        rules.assistant
        if is_reply
        else rules.user
        if type(message) is UserMessage
        else rules.system
    )
    for index, block in enumerate(message.content):
        path = message.place.block(index)
        yield from _block_faults(block, offered, target, rules, path)
        if rules.refuses_empty_text and type(block) is c.TextContent and is_blank(block):
            tolerated = is_reply and (block.text != "" if len(message.content) > 1 else is_last)
            if not tolerated and not _means_no_system(message):
                yield Fault("empty-text", "a text block is empty or blank", path)


def _means_no_system(message: Message) -> bool:
    """An empty string in the request's own member for system text."""
    is_bare = message.place.index is None and message.place.first is None
    return type(message) is SystemMessage and is_bare and not c.text_of(message.content)


def _result_faults(
    message: ToolResultMessage, target: Target, rules: HistoryRules
) -> Iterator[Fault]:
    path, content = message.place.block(0), message.content
    for block in content:
        yield from _block_faults(block, rules.result, target, rules, path)
    if rules.refuses_empty_text and len(content) > 1 and any(b.as_text() == "" for b in content):
        yield Fault("empty-text", "a text block of the result is empty", path)
    if message.is_error and rules.failures_are_text:
        is_text = all(type(block) is c.TextContent for block in content)
        if not is_text or not message.result.as_text():
            yield Fault("bad-failure", "a failed result must hold some text, and only text", path)


def _block_faults(
    block: Content, offered: int, target: Target, rules: HistoryRules, path: str
) -> Iterator[Fault]:
    if type(block) is Raw:
        yield Fault("malformed", "not a well-formed block", path)
        return
    if type(block) is c.UnknownContent and rules.refuses_unknown_blocks:
        yield Fault("unsupported-block", f"the API has no block of type {block.unknown_tag}", path)
    for attribute in ("signature", "file", "data"):
        issuer = getattr(getattr(block, attribute, None), "issuer", None)
        if issuer is not None and issuer not in target.issuers:
            rule = "foreign-file" if attribute == "file" else "foreign-signature"
            yield Fault(rule, f"only {issuer} can read the {attribute} of this block", path)
    if isinstance(block, c.Media):
        offered &= ~refused_features(block, rules)
        if reason := media_fault(block, rules):
            yield Fault("bad-media", reason, path)
    missing = block.needs() & ~offered & ~f.BOUND
    if missing & f.UNSIGNED_THINKING:
        yield Fault("unsigned-thinking", "reasoning has no signature", path)
    elif missing:
        lacking = ", ".join(feature.name for feature in FeatureSet((missing,)))
        yield Fault("unsupported-block", f"this {block.tag} block needs {lacking} here", path)


def _is_finished_reply(message: Message) -> bool:
    """One that ends in a provider-run tool's work has only paused."""
    last = message.content[-1] if message.content else None
    return type(message) is AssistantMessage and type(last) is not c.HostedToolContent


class _Order:
    """Follows calls and results through a history."""

    def __init__(self, rules: HistoryRules, continues: bool) -> None:
        self.rules, self.continues = rules, continues
        self.open: dict[object, tuple[ToolUseContent, str]] = {}
        self.unkeyed: dict[object, tuple[ToolUseContent, str]] = {}
        """The open calls that a result's id cannot find: those without one, or with another's."""
        self.used: set[str] = set()
        self.interim: set[str | None] = set()
        self.unsigned: list[str] = []
        self.previous: Message | None = None
        self.late_system: str | None = None
        self.user_spoke = continues

    def faults(self, message: Message) -> Iterator[Fault]:
        if type(message) is SystemMessage:
            yield from self._system(message)
            if self.previous is None:
                return
        elif self.late_system is not None:
            if type(message) is not AssistantMessage:
                yield Fault(
                    "misplaced-system", "a reply must follow this message", self.late_system
                )
            self.late_system = None
        if type(message) is ToolResultMessage:
            yield from self._result(message)
        else:
            goes_on = type(message) is type(self.previous) is AssistantMessage
            if self.rules.results_follow_at_once and not (goes_on and self.rules.joins_replies):
                yield from self._unanswered()
            if type(message) is AssistantMessage:
                yield from self._calls(message)
            elif type(message) is UserMessage:
                self.user_spoke = True
                self.unsigned.clear()
        self.previous = message

    def final_faults(self) -> Iterator[Fault]:
        yield from self._unanswered()
        for path in self.unsigned:
            yield Fault("unsigned-call", "the first call of a step in this turn is unsigned", path)
        if self.previous is None and self.rules.needs_a_turn and not self.continues:
            yield Fault("empty-history", "there is no message", "")

    def _system(self, message: SystemMessage) -> Iterator[Fault]:
        rules, path = self.rules, message.place.pointer
        is_late = self.previous is not None
        if not rules.has_system_role or (is_late and not rules.has_late_system):
            yield Fault("misplaced-system", "system text is not accepted here", path)
        elif rules.system_follows_user and (is_late or message.place.index is not None):
            if self.previous is None or _is_finished_reply(self.previous):
                yield Fault("misplaced-system", "a system message must follow the user's", path)
            else:
                self.late_system = path

    def _calls(self, message: AssistantMessage) -> Iterator[Fault]:
        rules = self.rules
        for index, call in enumerate(message.content):
            if type(call) is not ToolUseContent:
                continue
            path = message.place.block(index)
            yield from self._id_faults(call.id, path)
            if not matcher(rules.tool_name, accepted=True)(call.name):
                yield Fault("bad-tool-name", f"{call.name!r} is not a tool name here", path)
            if rules.user_speaks_first and not self.user_spoke:
                self.user_spoke = True
                yield Fault("opens-with-call", "a call comes before any turn of the user", path)
            if rules.needs_signed_calls and not self.open and call.signature is None:
                self.unsigned.append(path)
            if call.id and call.id not in self.open:
                self.open[call.id] = (call, path)
            else:
                key = object()
                self.open[key] = self.unkeyed[key] = (call, path)

    def _id_faults(self, key: str | None, path: str) -> Iterator[Fault]:
        rules = self.rules
        if not key:
            if rules.needs_ids:
                yield Fault("missing-call-id", "the call has no id", path)
            return
        if (key in self.open and rules.needs_ids) or (rules.unique_ids and key in self.used):
            yield Fault("repeated-call-id", f"the id {key} is used twice", path)
        elif not matcher(rules.call_id, accepted=True)(key):
            yield Fault("bad-call-id", f"{key!r} is not a call id here", path)
        self.used.add(key)

    def _result(self, message: ToolResultMessage) -> Iterator[Fault]:
        wanted, path = message.tool_call_id, message.place.block(0)
        key = wanted if wanted in self.open else next(self._fitting(message), None)
        if key is not None:
            del self.open[key]
            self.unkeyed.pop(key, None)
        elif not self.continues and wanted not in self.interim:
            again = wanted in self.used and self.rules.unique_ids
            reason = "its call is not open here" if again else "its call is not in the turn before"
            yield Fault(
                "orphan-result", f"a result for {wanted or message.tool_name}: {reason}", path
            )
        if message.result.extensions.get("status") == "running":
            self.interim.add(wanted)
        previous = self.previous
        follows_result = type(previous) is ToolResultMessage and key is not None
        if follows_result and self.rules.results_share_a_message:
            assert previous is not None
            if previous.place.pointer != message.place.pointer:
                yield Fault("split-results", "the results of one reply must share a message", path)

    def _fitting(self, result: ToolResultMessage) -> Iterator[object]:
        for key, (call, _) in (self.unkeyed if result.tool_call_id else self.open).items():
            by_name = not self.rules.needs_ids and result.tool_name == call.name
            if call.id == result.tool_call_id if call.id and result.tool_call_id else by_name:
                yield key

    def _unanswered(self) -> Iterator[Fault]:
        for call, path in self.open.values():
            yield Fault(
                "unanswered-call", f"no result follows the call {call.id or call.name}", path
            )
        self.open.clear()
        self.unkeyed.clear()
