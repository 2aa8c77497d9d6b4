"""Every field, stop reason and error of a Converse response in botocore, and how it is handled."""

from __future__ import annotations

from typing import Final

from dragoman.ir.conversation import StopReason
from dragoman.ir.response import ErrorKind
from dragoman.providers.reply_fields import Fields

STOP_REASONS: Final = {
    "end_turn": StopReason.COMPLETED,
    "stop_sequence": StopReason.STOP_SEQUENCE,
    "tool_use": StopReason.TOOL_USE,
    "max_tokens": StopReason.LENGTH,
    "model_context_window_exceeded": StopReason.CONTEXT_FULL,
    "guardrail_intervened": StopReason.REFUSAL,
    "content_filtered": StopReason.REFUSAL,
    "malformed_tool_use": StopReason.ERROR,
    "malformed_model_output": StopReason.ERROR,
}
ERROR_KINDS: Final = {
    "ValidationException": ErrorKind.INVALID_REQUEST,
    "UnrecognizedClientException": ErrorKind.AUTHENTICATION,
    "AccessDeniedException": ErrorKind.PERMISSION,
    "ResourceNotFoundException": ErrorKind.NOT_FOUND,
    "ServiceQuotaExceededException": ErrorKind.QUOTA,
    "ThrottlingException": ErrorKind.RATE_LIMIT,
    "ModelTimeoutException": ErrorKind.TIMEOUT,
    "ModelNotReadyException": ErrorKind.OVERLOADED,
    "ServiceUnavailableException": ErrorKind.OVERLOADED,
    "ModelErrorException": ErrorKind.SERVER,
    "ModelStreamErrorException": ErrorKind.SERVER,
    "InternalServerException": ErrorKind.SERVER,
}
"""Of several names for one kind, the last is written."""

FIELDS: Final = {
    "ConverseResponse": Fields(
        carried="output usage",
        withheld="metrics additionalModelResponseFields trace performanceConfig serviceTier",
        restrictions="stopReason",
    ),
    "ConverseOutput": Fields("message"),
    "TokenUsage": Fields(
        "inputTokens outputTokens totalTokens cacheReadInputTokens cacheWriteInputTokens",
        withheld="cacheDetails",
    ),
    "ToolUseBlock": Fields("toolUseId name input", restrictions="type"),
}
"""A reply's other blocks are those of a request, which `models/requests/bedrock.toml` classes."""
