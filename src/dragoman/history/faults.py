"""Every kind of fault that a history can have, with the rule that repairs it."""

from __future__ import annotations

from typing import Final

from dragoman.ir.extensions import Frozen
from dragoman.lowering import rules as r
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.rules import DegradeRule
from dragoman.lowering.target import Target


class Fault(Frozen, frozen=True):
    """One reason to refuse a history. `path` is a JSON Pointer into its source."""

    rule: str
    reason: str
    path: str

    def __str__(self) -> str:
        place = f"{self.path}: " if self.path else ""
        return f"{place}{self.reason} ({self.rule})"


class FaultLog(Lowering):
    """The lowering that a check runs: it allows every repair, and lists the faults."""

    __slots__ = ("faults",)

    def __init__(self, target: Target) -> None:
        super().__init__(target, DegradePolicy.permissive(), repair=True)
        self.faults: list[Fault] = []


class FaultKind(Frozen, frozen=True):
    """A fault as `check` names it. `reason` has a `{}` for the detail of one case.

    `repair` is None where the repair is a lowering rule that reports itself.
    """

    name: str
    reason: str
    repair: DegradeRule | None

    def report(self, lowering: Lowering, path: str, detail: str = "") -> None:
        """Announces a fault that is about to be repaired. Raises if the policy forbids that."""
        if type(lowering) is FaultLog:
            lowering.faults.append(Fault(self.name, self.reason.format(detail), path))
        elif self.repair is not None:
            lowering.step(self.repair, path, detail)


# Calls and their results.
UNANSWERED_CALL: Final = FaultKind(
    "unanswered-call", "no result follows the call {}", r.ANSWER_OPEN_CALL
)
ORPHAN_RESULT: Final = FaultKind(
    "orphan-result", "no call is waiting for the result of {}", r.ORPHAN_RESULT_TO_TEXT
)
MISPLACED_RESULT: Final = FaultKind(
    "misplaced-result", "another message lies between the result and its call", r.MOVE_RESULT
)
SPLIT_RESULTS: Final = FaultKind(
    "split-results", "the results of one reply must share a message", r.MOVE_RESULT
)
EMPTY_FAILURE: Final = FaultKind(
    "bad-failure", "a failed result must hold some text", r.FAILURE_TO_TEXT
)
MEDIA_IN_FAILURE: Final = FaultKind(
    "bad-failure", "a failed result may hold only text", r.MOVE_MEDIA
)

# Tools that the provider runs itself.
UNANSWERED_HOSTED_CALL: Final = FaultKind(
    "unanswered-call", "no result follows the provider-run call {}", r.HOSTED_TOOL_TO_TEXT
)
ORPHAN_HOSTED_RESULT: Final = FaultKind(
    "orphan-result", "no provider-run call precedes the result of {}", r.HOSTED_TOOL_TO_TEXT
)
MISPLACED_HOSTED_RESULT: Final = FaultKind(
    "misplaced-result",
    "another message lies between the provider-run call {} and its result",
    r.HOSTED_TOOL_TO_TEXT,
)
BAD_HOSTED_CALL_ID: Final = FaultKind(
    "bad-call-id", "the API refuses the id {} for a provider-run call", r.HOSTED_TOOL_TO_TEXT
)

# Ids and names.
MISSING_CALL_ID: Final = FaultKind("missing-call-id", "the call has no id", r.MINT_CALL_ID)
MISSING_RESULT_ID: Final = FaultKind(
    "missing-call-id", "the result lacks the id of its call, {}", r.MINT_CALL_ID
)
BAD_CALL_ID: Final = FaultKind("bad-call-id", "the API refuses the call id {}", r.REWRITE_CALL_ID)
REPEATED_CALL_ID: Final = FaultKind(
    "repeated-call-id", "an earlier call has the id {}", r.REWRITE_REPEATED_ID
)
BAD_ITEM_ID: Final = FaultKind(
    "bad-item-id", "the API refuses the id {} for an item of this type", r.WITHHOLD_REFUSED_FIELD
)
BAD_TOOL_NAME: Final = FaultKind("bad-tool-name", "the API refuses the tool name {}", None)

# Reasoning and signatures.
UNSIGNED_THINKING: Final = FaultKind(
    "unsigned-thinking", "the reasoning has no signature", r.WITHHOLD_THINKING
)
FOREIGN_THINKING: Final = FaultKind(
    "foreign-signature", "another vendor signed the reasoning", r.WITHHOLD_THINKING
)
FOREIGN_SIGNATURE: Final = FaultKind(
    "foreign-signature", "the signature is another vendor's", r.WITHHOLD_SIGNATURE
)
UNSIGNED_CALL: Final = FaultKind(
    "unsigned-call",
    "the first call of this reply is unsigned",
    r.MARK_UNSIGNED_CALL,
)

# Blocks.
EMPTY_TEXT: Final = FaultKind("empty-text", "a text block is empty or blank", r.OMIT_EMPTY_CONTENT)
EMPTY_MESSAGE: Final = FaultKind("empty-message", "the message is empty", r.OMIT_EMPTY_CONTENT)
HALF_SURROGATE: Final = FaultKind(
    "half-surrogate", "text holds half of a surrogate pair", r.REPLACE_HALF_SURROGATE
)
MALFORMED_BLOCK: Final = FaultKind("malformed", "not a well-formed block", r.UNKNOWN_TO_TEXT)
MALFORMED_MESSAGE: Final = FaultKind(
    "malformed", "not a message of any role that the API has", r.UNKNOWN_TO_TEXT
)
EMPTY_CALL_LIST: Final = FaultKind("malformed", "the list of calls is empty", r.OMIT_EMPTY_FIELD)
UNKNOWN_BLOCK: Final = FaultKind(
    "unsupported-block", "the API has no block of type {}", r.UNKNOWN_TO_TEXT
)
UNKNOWN_REASONING: Final = FaultKind(
    "unsupported-block", "the API has no block of type {}", r.WITHHOLD_THINKING
)
UNSUPPORTED_BLOCK: Final = FaultKind("unsupported-block", "the API refuses {} here", None)
REFUSED_FIELD: Final = FaultKind("refused-field", "the API refuses {}", r.WITHHOLD_REFUSED_FIELD)

# Media.
EMPTY_MEDIA: Final = FaultKind("bad-media", "the {} is empty", r.OMIT_EMPTY_CONTENT)
DAMAGED_MEDIA: Final = FaultKind("bad-media", "{}", r.OMIT_DAMAGED_MEDIA)
MISLABELLED_MEDIA: Final = FaultKind("bad-media", "its true type is {}", r.SET_MEDIA_TYPE)
DATA_URL_AS_DATA: Final = FaultKind(
    "bad-media", "a data: URL stands where bare Base64 belongs", r.RESPELL_BASE64
)
OVERSIZED_IMAGE: Final = FaultKind("bad-media", "{}", r.SHRINK_IMAGE)
UNSUPPORTED_IMAGE: Final = FaultKind("bad-media", "the API reads no image of type {}", r.DROP_IMAGE)
FOREIGN_FILE: Final = FaultKind(
    "foreign-file", "only {} can read this file id", r.DROP_PROVIDER_STATE
)

# The order of turns.
EMPTY_HISTORY: Final = FaultKind("empty-history", "there is no message", r.ADD_OPENING)
OPENS_WITH_CALL: Final = FaultKind(
    "opens-with-call", "a call comes before any turn of the user", r.ADD_OPENING
)
MISPLACED_SYSTEM: Final = FaultKind(
    "misplaced-system", "the API takes no system message here", r.SYSTEM_TO_USER
)
SYSTEM_AMONG_MESSAGES: Final = FaultKind(
    "misplaced-system", "opening system text must stand outside the messages", r.MOVE_SYSTEM
)
USER_AFTER_RESULT: Final = FaultKind(
    "user-after-result", "a reply must come between a result and the user's turn", r.ADD_REPLY
)
TRAILING_WHITESPACE: Final = FaultKind(
    "trailing-whitespace", "the closing reply ends in whitespace", r.TRIM_LAST_REPLY
)
