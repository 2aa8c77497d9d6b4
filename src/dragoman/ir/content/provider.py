"""Blocks that a provider adds: its own tools' work, summaries, and types not yet known."""

from __future__ import annotations

from typing import ClassVar, Final

from msgspec import UNSET

from dragoman.ir import features as f
from dragoman.ir.content.base import Block
from dragoman.ir.extensions import Value
from dragoman.ir.features import ORIGIN_BOUND
from dragoman.ir.json import Json, JsonDict, encode_text

_ENCRYPTED_KEYS: Final = ("encrypted_", "thoughtSignature", "thought_signature")


class HostedToolContent(Block, frozen=True, tag="hosted_tool"):
    """A call, a result or both, of a tool that the provider ran. `kind` is the block's type."""

    tag = "hosted_tool"

    origin: str
    kind: str
    name: str | None = None
    call_id: str | None = None
    input: Json = UNSET
    output: Json = UNSET

    def needs(self) -> int:
        return ORIGIN_BOUND

    def as_text(self) -> str:
        parts = [readable(part) for part in (self.input, self.output) if part not in (UNSET, None)]
        lines = [part if isinstance(part, str) else encode_text(part) for part in parts]
        return "\n".join([f"[{self.name or self.kind}]", *lines])


class CompactionContent(Block, frozen=True, tag="compaction"):
    """A provider's stand-in for earlier history. Only a summary in `text` is readable."""

    tag = "compaction"

    origin: str
    text: str | None = None

    def needs(self) -> int:
        return ORIGIN_BOUND

    def as_text(self) -> str | None:
        return self.text


class FallbackContent(Block, frozen=True, tag="fallback"):
    """Marks where one model took over from another in the middle of a reply."""

    tag = "fallback"

    from_model: str | None = None
    to_model: str | None = None

    def needs(self) -> int:
        return f.MODEL_FALLBACK | Block.needs(self)

    def as_text(self) -> str:
        return f"[Model fallback: {self.from_model or 'unknown'} -> {self.to_model or 'unknown'}]"


class UnknownContent(Value, frozen=True, tag="unknown"):
    """A block of a type that this version does not know, kept whole."""

    tag: ClassVar[None] = None
    signature: ClassVar[None] = None

    origin: str
    unknown_tag: str
    value: JsonDict

    def needs(self) -> int:
        return ORIGIN_BOUND

    def as_text(self) -> str:
        return encode_text(self.value)


def readable(value: Json) -> Json:
    """Parsed JSON without the members that only a provider can read, and without Base64 files."""
    if type(value) is list:
        return list(map(readable, value))
    if type(value) is not dict:
        return value
    unread = (*_ENCRYPTED_KEYS, "data") if value.get("type") == "base64" else _ENCRYPTED_KEYS
    return {key: readable(member) for key, member in value.items() if not key.startswith(unread)}
