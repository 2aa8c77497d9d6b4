"""Finding and opening a conversation, among the sessions of every agent on this machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.store import SessionRef
from dragoman.agents.summary import Activity
from dragoman.errors import InputError, RefusedError, UsageError, did_you_mean
from dragoman.files import is_same_file
from dragoman.formats import agents, agents_in_use, codec_for, codec_of, tool_names
from dragoman.ir.transcript import Transcript
from dragoman.wire.source import Source

_CANDIDATES_SHOWN: Final = 5


def tool(name: str) -> TranscriptCodec:
    """The codec of the agent that has this name, or whose program has."""
    name = next((agent.name for agent in agents() if name == agent.program), name)
    is_known = any(name in (agent.name, *agent.aliases) for agent in agents())
    codec = codec_for(name) if is_known else None
    if not isinstance(codec, TranscriptCodec):
        guess, choices = did_you_mean(name, tool_names()), ", ".join(tool_names())
        raise UsageError(f"unknown tool {name!r}{guess}; choose from {choices}")
    return codec


def conversations(cwd: str | None = None, *, without: str | None = None) -> Iterator[SessionRef]:
    """The main sessions of one folder or of all, in every agent but `without`."""
    for name in agents_in_use():
        if name != without:
            yield from tool(name).store().conversations(cwd)


def by_id(prefix: str, agent: str | None = None) -> SessionRef:
    """The session with this id, or the only one whose id starts so, in one agent or in any."""
    names = agents_in_use() if agent is None else [agent]
    stores = [tool(name).store() for name in names] if prefix else []
    matches = [each for store in stores for each in store.with_id(prefix)]
    matches = [each for each in matches if each.id == prefix] or matches
    matches.sort(key=lambda each: -each.modified)
    if not matches:
        raise RefusedError(f"no conversation has an id that starts with {prefix!r}")
    if len({(each.tool, each.id) for each in matches}) > 1:
        shown = ", ".join(f"{each.id} ({each.tool})" for each in matches[:_CANDIDATES_SHOWN])
        raise UsageError(f"{len(matches)} ids start with {prefix!r}: {shown}")
    return matches[0]


def find_session(agent: str, session_id: str) -> SessionRef | None:
    """Where an agent now keeps a session, if it does."""
    if not session_id or agent not in agents_in_use():
        return None
    matches = tool(agent).store().with_id(session_id)
    return next((each for each in matches if each.id == session_id), None)


def activity(session: SessionRef) -> Activity:
    """What last happened in a session. Nothing is known of a mere file, or an unreadable one."""
    with suppress(InputError, OSError):
        if session.id:
            return tool(session.tool).store().activity(session)
    return Activity()


def is_file_name(reference: str) -> bool:
    """Whether ID|FILE means a file. No agent has a dot or a slash in its ids."""
    return os.path.lexists(reference) or any(mark in reference for mark in (".", "/", os.sep))


def resolve(reference: str | os.PathLike[str], format: str | None = None) -> SessionRef:
    """The session that ID|FILE means. A file's `tool` is its format, and it has no id yet."""
    if isinstance(reference, str) and not is_file_name(reference):
        return by_id(reference, format)
    path = os.fspath(reference)
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path} is not a regular file")
    with Source.open(path) as source:
        name = codec_of(source, format).name
        return SessionRef(name, "", os.path.abspath(path), os.path.getmtime(path))


def open_stored(session: SessionRef) -> Source:
    """A session's transcript, or the file that it stands for."""
    if session.id:
        return tool(session.tool).store().open(session)
    source = Source.open(session.path)
    codec_of(source, session.tool)
    return source


def open_whole(session: SessionRef) -> tuple[SessionRef, Source]:
    """The session that a reference turns out to be, and a source that needs no other file.

    A file in an agent's folder is that agent's session, and an `ir` file is the transcript in it.
    """
    source, codec = open_stored(session), codec_for(session.tool)
    if not isinstance(codec, TranscriptCodec):
        value = codec.read(source)
        if not isinstance(value, Transcript):
            return session, source
        codec = tool(value.format)
        return replace(session, tool=codec.name), codec.spool(value)
    if not session.id:
        path, sessions = session.path, codec.store().conversations()
        session = next((each for each in sessions if is_same_file(each.path, path)), session)
    return session, codec.self_contained(source)
