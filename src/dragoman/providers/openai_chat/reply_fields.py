"""Every field and finish reason of a Chat response in OpenAI's SDK, and how it is handled."""

from __future__ import annotations

from typing import Final

from dragoman.ir.conversation import StopReason
from dragoman.providers.reply_fields import Fields

STOP_REASONS: Final = {
    **dict.fromkeys(("", "eos", "eos_token", "end_turn", "STOP", "stop"), StopReason.COMPLETED),
    **dict.fromkeys(("function_call", "tool_use", "tool_calls"), StopReason.TOOL_USE),
    **dict.fromkeys(
        ("model_length", "max_tokens", "max_output_tokens", "MAX_TOKENS", "length"),
        StopReason.LENGTH,
    ),
    **dict.fromkeys(("sensitive", "refusal", "content_filter"), StopReason.REFUSAL),
    **dict.fromkeys(
        ("insufficient_system_resource", "network_error", "schema_enforcement_failed", "error"),
        StopReason.ERROR,
    ),
}
"""OpenAI's own word for each is the last. The others are those of compatible servers."""

FIELDS: Final = {
    "ChatCompletion": Fields(
        carried="id object created model choices usage",
        withheld="metadata moderation service_tier system_fingerprint",
    ),
    "Choice": Fields("index message", withheld="logprobs", restrictions="finish_reason"),
    "ChatCompletionMessage": Fields(
        carried="role content audio function_call tool_calls",
        withheld="annotations",
        restrictions="refusal",
    ),
    "ChatCompletionAudio": Fields("transcript", withheld="id data expires_at"),
    "FunctionCall": Fields("name arguments"),
    "ChatCompletionMessageFunctionToolCall": Fields("id type function"),
    "Function": Fields("name arguments"),
    "ChatCompletionMessageCustomToolCall": Fields("id type custom"),
    "Custom": Fields("name input"),
    "CompletionUsage": Fields(
        """
        prompt_tokens completion_tokens total_tokens prompt_tokens_details
        completion_tokens_details
        """
    ),
    "PromptTokensDetails": Fields(
        "cached_tokens cache_write_tokens", withheld="audio_tokens image_tokens text_tokens"
    ),
    "CompletionTokensDetails": Fields(
        "reasoning_tokens",
        withheld="accepted_prediction_tokens rejected_prediction_tokens audio_tokens text_tokens",
    ),
}
