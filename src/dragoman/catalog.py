"""Finding a conversation among those of every tool on this machine."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.store import SessionRef
from dragoman.errors import InputError, RefusedError, UsageError
from dragoman.formats import agents, agents_in_use, codec_for, codec_of, detect, tool_names
from dragoman.wire.codec import Codec
from dragoman.wire.source import Source

_CANDIDATES_SHOWN = 5


def tool(name: str) -> TranscriptCodec:
    is_known = any(name in (agent.name, *agent.aliases) for agent in agents())
    codec = codec_for(name) if is_known else None
    if not isinstance(codec, TranscriptCodec):
        raise UsageError(f"unknown tool {name!r}; choose from {', '.join(tool_names())}")
    return codec


def conversations(cwd: str | None = None, *, without: str | None = None) -> Iterator[SessionRef]:
    """The main conversations of one folder or of all, in every tool but `without`."""
    for name in agents_in_use():
        if name != without:
            yield from tool(name).store().conversations(cwd)


def newest(cwd: str, *, without: str | None = None) -> SessionRef:
    found = max(conversations(cwd, without=without), key=lambda each: each.modified, default=None)
    if found is None:
        raise RefusedError(f"no other tool has a conversation in {cwd}; name an id or a file")
    return found


def by_id(prefix: str) -> SessionRef:
    """The conversation with this id, or the only one whose id starts so."""
    homes = [tool(name).store() for name in agents_in_use()] if prefix else []
    matches = [each for home in homes for each in home.with_id(prefix)]
    matches = [each for each in matches if each.id == prefix] or matches
    matches.sort(key=lambda each: -each.modified)
    if not matches:
        raise RefusedError(f"no conversation has an id that starts with {prefix!r}")
    if len({(each.tool, each.id) for each in matches}) > 1:
        shown = ", ".join(f"{each.id} ({each.tool})" for each in matches[:_CANDIDATES_SHOWN])
        raise UsageError(f"{len(matches)} ids start with {prefix!r}: {shown}")
    return matches[0]


def is_file_name(reference: str) -> bool:
    """Whether ID|FILE means a file. No tool has a dot or a slash in its ids."""
    return os.path.lexists(reference) or any(mark in reference for mark in (".", "/", os.sep))


def resolve(reference: str) -> SessionRef:
    """The conversation that ID|FILE means. A file's `tool` is its format, and it has no id yet."""
    if not is_file_name(reference):
        return by_id(reference)
    if os.path.exists(reference) and not os.path.isfile(reference):
        raise InputError(f"{reference} is not a regular file")
    with Source.open(reference) as source:
        return SessionRef(
            detect(source).name, "", os.path.abspath(reference), os.path.getmtime(reference)
        )


def open_stored(stored: SessionRef) -> Source:
    if stored.id:
        return tool(stored.tool).store().open(stored)
    source = Source.open(stored.path)
    codec_of(source, stored.tool)
    return source


def opened(reference: str, format: str | None = None) -> tuple[Codec, SessionRef | None, Source]:
    """What ID|FILE means to a command that only reads, and so can take a pipe or `-`."""
    if reference != "-" and not is_file_name(reference):
        stored = by_id(reference)
        return codec_for(stored.tool), stored, open_stored(stored)
    source = Source.piped(sys.stdin.buffer) if reference == "-" else Source.open(reference)
    return codec_of(source, format), None, source
