"""`lift`, `lower` and `convert`."""

from __future__ import annotations

import os
from collections.abc import Iterator

from msgspec.structs import replace

from dragoman.errors import InputError
from dragoman.formats import codec_for, detect
from dragoman.ir import json
from dragoman.ir.conversation import Conversation
from dragoman.ir.extensions import Frozen, Value
from dragoman.ir.json import Json
from dragoman.ir.transcript import Transcript
from dragoman.lowering.history import without_half_surrogates
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.names import Renames
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.lowering.rules import REPLACE_HALF_SURROGATE
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source


class Lowered(Frozen, frozen=True):
    """Parsed JSON for the target; for a format of lines, the list of them."""

    wire: Json
    report: TranslationReport
    renames: Renames


class Converted(Frozen, frozen=True):
    data: bytes
    report: TranslationReport
    renames: Renames


def lift(format: str, wire: Json, *, method: str | None = None) -> Value:
    """The IR of parsed JSON. An MCP result needs the `method` that it answers."""
    return codec_for(format).lift(wire, method)


def lower(
    format: str, value: Value, *, policy: DegradePolicy = DEFAULT_POLICY, model: str | None = None
) -> Lowered:
    """Express a value in a format. Raises `LowerError` at a loss that `policy` forbids."""
    codec = codec_for(format)
    lowering = Lowering(codec.target, policy, model=model)
    wire = codec.lower(_crossed(value, codec, lowering), lowering)
    return Lowered(wire, lowering.report, lowering.renames)


def convert(
    data: bytes | str | os.PathLike[str],
    *,
    source: str | None = None,
    target: str,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
) -> Converted:
    """Convert bytes, text or the file at a `Path`. Without `source`, its format is detected."""
    codec = codec_for(target)
    lowering = Lowering(codec.target, policy, model=model)
    with Source.open(data) if isinstance(data, os.PathLike) else Source.of(data) as opened:
        output = b"".join(write(read(opened, source), codec, lowering))
    return Converted(output, lowering.report, lowering.renames)


def read(source: Source, format: str | None = None) -> Value:
    """The value that a source holds. A transcript reads from it for as long as it is used."""
    return (detect(source) if format is None else codec_for(format)).read(source)


def write(value: Value, codec: Codec, lowering: Lowering) -> Iterator[bytes]:
    """A value's bytes in a format, in pieces, so that a transcript is never whole in memory."""
    return codec.write(_crossed(value, codec, lowering), lowering)


def _crossed(value: Value, codec: Codec, lowering: Lowering) -> Value:
    """The part of a value that crosses to a format."""
    if not isinstance(value, Value):
        raise InputError(f"expected a lifted value, not {type(value).__name__}")
    if isinstance(value, Transcript):
        if codec.keeps_records_of(value.format):
            return value
        from dragoman.transcripts.codec import TranscriptCodec

        reader = codec_for(value.format)
        if not isinstance(reader, TranscriptCodec):
            raise InputError(f"{value.format} is not a transcript format")
        replay = reader.replay(value, lowering)
        return replay if codec.streams else replay.collected()
    if isinstance(value, Conversation) and not codec.keeps_records_of(value.origin or ""):
        return _well_formed(value, lowering)
    return value


def _well_formed(conversation: Conversation, lowering: Lowering) -> Conversation:
    if not json.holds_half_surrogate(conversation):
        return conversation
    messages = tuple(without_half_surrogates(conversation.messages, lowering))
    rest = replace(conversation, messages=())
    if json.holds_half_surrogate(rest):
        lowering.step(REPLACE_HALF_SURROGATE)
        rest = json.replace_half_surrogates(rest)
    return replace(rest, messages=messages)
