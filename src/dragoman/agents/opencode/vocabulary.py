"""What OpenCode's words mean, for its records and for their replay alike."""

from __future__ import annotations

from typing import Final

from dragoman.ir.conversation import StopReason
from dragoman.ir.extensions import Opaque
from dragoman.ir.json import Json
from dragoman.lowering.rules import flagged, lossless
from dragoman.wire.spellings import codes

WITHHOLD_PRUNED_OUTPUT: Final = flagged(
    "withhold-pruned-output", "Output that the tool has cleared from its context is withheld"
)
SKIP_MALFORMED_VALUE: Final = flagged(
    "skip-malformed-value", "A value of a type that the tool would refuse is skipped"
)
SKIP_REPEATED_PART: Final = flagged("skip-repeated-part", "A part whose id is taken is skipped")
RESTORE_ORDER: Final = lossless("restore-order", "Records take the order of their times and ids")
LEAVE_MODEL_OPEN: Final = flagged(
    "leave-model-open", "No PROVIDER/MODEL is named, so one must be chosen on resuming"
)

REMINDER: Final = "<system-reminder>"
SUMMARY_MARK: Final = {"injected": "summary"}
"""The metadata of a text that holds another agent's summary."""

BOOKKEEPING_PARTS: Final = (
    "step-start",
    "step-finish",
    "patch",
    "snapshot",
    "agent",
    "retry",
    "compaction",
    "subtask",
)

FINISHES: Final = codes(
    {
        "stop": StopReason.COMPLETED,
        "tool-calls": StopReason.TOOL_USE,
        "length": StopReason.LENGTH,
        "content-filter": StopReason.REFUSAL,
        "error": StopReason.ERROR,
    }
)

SIGNATURES: Final = {
    "anthropic": ("anthropic", "signature"),
    "openai-responses": ("openai", "reasoningEncryptedContent"),
    "gemini": ("google", "thoughtSignature"),
}
"""For each issuer, the way to its signature in a part's `metadata`."""

REDACTIONS: Final = {"anthropic": ("anthropic", "redactedData")}


def opaque_in(metadata: Json, ways: dict[str, tuple[str, str]] = SIGNATURES) -> Opaque | None:
    if type(metadata) is dict:
        for issuer, (provider, key) in ways.items():
            options = metadata.get(provider)
            if type(options) is dict and type(value := options.get(key)) is str and value:
                return Opaque(issuer, value)
    return None
