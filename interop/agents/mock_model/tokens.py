"""How much a model takes, and how much a request holds."""

import re

LIMITS = (
    # The start of a model's name, its input tokens, and its output tokens. The first match counts.
    (r"claude-(haiku|sonnet|opus)-4[-.]5|claude-sonnet-4(-0|-2025|$)", 200_000, 64_000),
    (r"claude-opus-4(-0|-1|-2025|$)", 200_000, 32_000),
    (r"claude-3", 200_000, 64_000),
    (r"claude", 1_000_000, 128_000),
    (r"gpt-4o", 128_000, 16_384),
    (r"gpt-4\.1", 1_047_576, 32_768),
    (r"gpt-[5-9]", 272_000, 128_000),
    (r"o\d", 200_000, 100_000),
    (r"gemini", 1_048_576, 65_536),
    (r"deepseek-v4", 1_048_576, 393_216),
    (r"deepseek", 131_072, 65_536),
    (r"", 262_144, 262_144),
)

_IMAGE_TOKENS = 1_000
_OPAQUE_KEYS = {"signature", "encrypted_content", "thoughtSignature", "thought_signature"}
_BASE64_MEDIA = re.compile(r"data:[\w/.+-]+;base64,")
_TOKEN = re.compile(
    r"[^\w\n]?[A-Z]?[a-z]{1,9}| ?[A-Z]{1,3}|\d{1,3}| ?[!-/:-@\[-`{-~]{1,3}\n*|\s+|."
)


def count(value, key=None):
    """An estimate of the tokens in a JSON value: its texts, cut much as a tokenizer cuts them."""
    if isinstance(value, dict):
        return sum(count(member, name) for name, member in value.items())
    if isinstance(value, list):
        return sum(map(count, value))
    if not isinstance(value, str) or key in _OPAQUE_KEYS:
        return 0
    if _BASE64_MEDIA.match(value) or (key == "data" and " " not in value):
        return _IMAGE_TOKENS
    return _TOKEN.subn("", value)[1]
