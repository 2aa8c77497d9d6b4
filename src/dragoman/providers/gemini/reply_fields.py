"""Every field and finish reason of a response in Google's SDK, and how it is handled."""

from __future__ import annotations

from typing import Final

from dragoman.ir.content import CallRestriction
from dragoman.ir.conversation import StopReason
from dragoman.providers.gemini.partial_calls import CALL, is_partial
from dragoman.providers.reply_fields import CallChecks, Fields

_REFUSALS: Final = """
    RECITATION BLOCKLIST PROHIBITED_CONTENT SPII LANGUAGE ESCALATION PUP_LIMITED_DISABLED
    MODEL_ARMOR IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION SAFETY
"""
_FAILURES: Final = """
    MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MISSING_THOUGHT_SIGNATURE
    MALFORMED_RESPONSE NO_IMAGE IMAGE_OTHER FINISH_REASON_UNSPECIFIED OTHER
"""
_NUMBERED: Final[dict[int | str, StopReason]] = {
    1: StopReason.COMPLETED,
    2: StopReason.LENGTH,
    **dict.fromkeys((3, 4, 6, 7, 8, 9, 11, 14, 17), StopReason.REFUSAL),
    **dict.fromkeys((5, 10, 12, 13, 15, 16), StopReason.ERROR),
}
"""Google's older clients ask for each enum as its number."""

STOP_REASONS: Final[dict[int | str, StopReason]] = {
    **_NUMBERED,
    "STOP": StopReason.COMPLETED,
    **dict.fromkeys(("CONTINUATION", "MAX_TOKENS"), StopReason.LENGTH),
    **dict.fromkeys(_REFUSALS.split(), StopReason.REFUSAL),
    **dict.fromkeys(_FAILURES.split(), StopReason.ERROR),
}
"""Of several with one meaning, the last is written."""

CALL_CHECKS: Final[CallChecks] = {
    CALL: lambda call: CallRestriction.INCOMPLETE if is_partial(call) else None
}

FIELDS: Final = {
    "GenerateContentResponse": Fields(
        carried="responseId modelVersion candidates usageMetadata",
        withheld="createTime modelStatus sdkHttpResponse automaticFunctionCallingHistory parsed",
        restrictions="promptFeedback",
    ),
    "GenerateContentResponsePromptFeedback": Fields(
        withheld="blockReasonMessage safetyRatings", restrictions="blockReason"
    ),
    "Candidate": Fields(
        carried="index content",
        withheld="""
            avgLogprobs citationMetadata continuationToken finishMessage groundingMetadata
            logprobsResult safetyRatings tokenCount urlContextMetadata
        """,
        restrictions="finishReason",
    ),
    "Content": Fields("role parts"),
    "Part": Fields(
        carried="text thought thoughtSignature functionCall inlineData fileData",
        withheld="""
            executableCode codeExecutionResult toolCall toolResponse functionResponse
            audioMetadata audioTranscription documentMetadata imageMetadata mediaProcessing
            mediaResolution partMetadata speechMetadata spreadsheetMetadata videoMetadata
        """,
    ),
    "FunctionCall": Fields("id name args", restrictions="partialArgs willContinue"),
    "Blob": Fields("mimeType data", withheld="displayName"),
    "FileData": Fields("mimeType fileUri", withheld="displayName"),
    "GenerateContentResponseUsageMetadata": Fields(
        carried="""
            promptTokenCount cachedContentTokenCount toolUsePromptTokenCount candidatesTokenCount
            thoughtsTokenCount totalTokenCount
        """,
        withheld="""
            cacheTokensDetails candidatesTokensDetails promptTokensDetails
            toolUsePromptTokensDetails trafficType serviceTier
        """,
    ),
}
