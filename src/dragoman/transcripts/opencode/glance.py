"""OpenCode's conversations, from a few rows each."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final

from dragoman.ir import json
from dragoman.transcripts.glance import Finder, Glance, Glancer, Said
from dragoman.transcripts.home import Stored
from dragoman.transcripts.opencode import database
from dragoman.transcripts.opencode.home import OpenCodeHome
from dragoman.transcripts.opencode.reader import UNTITLED, voice_of
from dragoman.transcripts.opencode.session import Entry
from dragoman.transcripts.replay import text_or_none

_PARTS: Final = "SELECT CAST(data AS BLOB) FROM part WHERE session_id = ?"


class OpenCodeGlancer(Glancer):
    home: OpenCodeHome
    models_give_names = True
    _sessions: list[Stored]
    _holding: dict[Finder, set[str]]

    def glances(self, cwd: str | None) -> Iterator[Glance]:
        self._sessions, self._holding = list(self.home.conversations(cwd)), {}
        if self._sessions:
            yield from database.read(
                self.home.database, lambda db: [_glance(db, each) for each in self._sessions]
            )

    def said(self, stored: Stored, find: Finder) -> Iterator[Said]:
        """One look at the database tells which of the sessions are worth a replay."""
        if find not in self._holding:
            self._holding[find] = database.read(self.home.database, partial(self._scan, find))
        return super().said(stored, find) if stored.id in self._holding[find] else iter(())

    def _scan(self, find: Finder, db: sqlite3.Connection) -> set[str]:
        return {
            stored.id
            for stored in self._sessions
            if any(find(data or b"", 0) >= 0 for (data,) in db.execute(_PARTS, (stored.id,)))
        }


def _glance(db: sqlite3.Connection, stored: Stored) -> Glance:
    query = "SELECT directory, title FROM session WHERE id = ?"
    folder, title = map(text_or_none, db.execute(query, (stored.id,)).fetchone() or (None, None))
    name = None if re.fullmatch(UNTITLED, title or "") else title
    return Glance(stored, folder, name, next(_prompts(db, stored.id), None))


def _prompts(db: sqlite3.Connection, session_id: str) -> Iterator[str]:
    for wire in database.messages_of(db, session_id):
        with suppress(json.JsonError):
            entry: Entry = json.from_builtins(wire, Entry)
            for part in entry.parts if entry.info.role == "user" else ():
                if voice_of(part) == "person" and not part.ignored and part.text.strip():
                    yield part.text
