"""Telling by its shape that a signature was not issued by the API that it is filed under.

Only a shape that is known to be another's counts: an issuer may change its own at any time.
"""

from __future__ import annotations

import re
from binascii import a2b_base64
from typing import Final

from msgspec.structs import replace

from dragoman.ir.content import Content, RedactedThinkingContent
from dragoman.ir.extensions import Opaque

ANTHROPIC: Final = "anthropic"
GEMINI: Final = "gemini"
OPENAI: Final = "openai-responses"
ISSUERS: Final = frozenset({ANTHROPIC, GEMINI, OPENAI})

_FERNET_TOKEN: Final = "gAAAAA"
_STAND_INS: Final = ("{", "skip_thought_signature", "c2tpcF90aG91Z2h0", "reasoning_content")
_LENGTH: Final = rb"[\x80-\xff]{0,3}[\x00-\x7f]"
_PROTOBUF: Final = rb"\x12%b[\x08\x0a]|\x08[\x01-\x0f]\x12|\x0a%b\x01" % (_LENGTH, _LENGTH)
"""How the signatures of Anthropic and of Gemini open."""


def looks_foreign(signature: Opaque) -> bool:
    issuer, value = signature.issuer, signature.value
    if issuer == OPENAI:
        opening = re.match("[A-Za-z0-9+/]{8}", value)
        return bool(opening and re.match(_PROTOBUF, a2b_base64(opening[0])))
    if issuer == ANTHROPIC:
        return value.startswith((_FERNET_TOKEN, *_STAND_INS))
    return issuer == GEMINI and value.startswith(_FERNET_TOKEN)


def refiled(block: Content, issuers: frozenset[str]) -> Content:
    """The block, with no issuer for a signature that a router filed under one of `issuers`."""
    member = "data" if type(block) is RedactedThinkingContent else "signature"
    sealed = getattr(block, member, None)
    if sealed is None or sealed.issuer not in issuers or not looks_foreign(sealed):
        return block
    return replace(block, **{member: Opaque("", sealed.value)})
