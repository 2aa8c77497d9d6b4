"""Signatures that the mock can verify with no stored state, in the shape of each vendor's own."""

import hashlib
import json
from base64 import b64encode, urlsafe_b64encode

from interop.agents.mock_model.media import decoded

_OPENINGS = {
    "anthropic": b"\x12\x22\x0a\x20",
    "gemini": b"\x0a\x21\x01",
    "openai": b"\x80\0\0\0\0h",
}
"""A protobuf message for Anthropic and Gemini, and a Fernet token for OpenAI."""

_RECORDED_OPENING = b"mock opaque payload: "
"""Most of `tests/recordings` has signatures of this and the first 12 characters of the text."""

_scripted = set()
"""The (vendor, signature) pairs that scripts have chosen. A later mock must still know them."""


def issue(vendor, *signed):
    """The signature by which a vendor vouches for these JSON values."""
    digest = hashlib.sha256(json.dumps([vendor, signed], sort_keys=True).encode()).digest()
    encode = urlsafe_b64encode if vendor == "openai" else b64encode
    return encode(_OPENINGS[vendor] + digest).decode()


def for_block(vendor, block, *signed):
    """The signature to send with a block of a script: the block's own, or else a new one."""
    if "signature" not in block:
        return issue(vendor, *signed)
    _scripted.add((vendor, block["signature"]))
    return block["signature"]


def verify(vendor, signature, *signed):
    raw = decoded(signature)
    return (
        raw == decoded(issue(vendor, *signed))
        or raw.startswith(_RECORDED_OPENING)
        or (vendor, signature) in _scripted
    )


def is_valid_for_gemini(signature):
    """Google also takes two stand-ins for a call that another model made, plain or in Base64."""
    stand_ins = (b"skip_thought_signature_validator", b"context_engineering_is_the_way_to_go")
    spellings = (signature.encode(), decoded(signature))
    return verify("gemini", signature) or any(each in stand_ins for each in spellings)
