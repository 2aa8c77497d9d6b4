"""OpenCode's conversations, from a few rows each."""

from __future__ import annotations

import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final, TypeVar

from dragoman.agents.glance import Glancer, Said
from dragoman.agents.home import SessionRef
from dragoman.agents.memo import Glance
from dragoman.agents.opencode import database
from dragoman.agents.opencode.home import OpenCodeHome
from dragoman.agents.opencode.reader import UNTITLED, replay, voice_of
from dragoman.agents.opencode.session import Part
from dragoman.agents.peek import Finder
from dragoman.agents.replay import text_or_none
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.wire.source import Source

T = TypeVar("T")

_SESSION: Final = "SELECT directory, title FROM session WHERE id = ?"
_ROLE_IN_DATA: Final = "CASE WHEN json_valid(data) THEN json_extract(data, '$.role') END"
_MESSAGES: Final = f"""
    SELECT id, {_ROLE_IN_DATA} FROM message WHERE session_id = ? ORDER BY time_created, id
"""
"""Not only the user's: a cursor looks one row ahead, and the next prompt may be far."""
_MESSAGE_PARTS: Final = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_SESSION_PARTS: Final = """
    SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ? AND data NOT NULL
"""
_ROLE: Final = f"SELECT {_ROLE_IN_DATA} FROM message WHERE id = ?"
_EXPORT: Final = b'{"info":{},"messages":[{"info":{"role":%b},"parts":[%b]}]}'
_ROWS_AT_ONCE: Final = 16
_PART: Final = json.TypedDecoder[Part](Part)


class OpenCodeGlancer(Glancer):
    home: OpenCodeHome
    models_give_names = True
    _db: sqlite3.Connection

    def reading(self, work: Callable[[], T]) -> T:
        def in_snapshot(db: sqlite3.Connection) -> T:
            self._db = db
            return work()

        return database.read(self.home.database, in_snapshot)

    def glance(self, stored: SessionRef) -> Glance | None:
        row = self._db.execute(_SESSION, (stored.id,)).fetchone()
        folder, title = map(text_or_none, row or (None, None))
        name = None if re.fullmatch(UNTITLED, title or "") else title
        return Glance(folder, name, self.memo.recall(stored, self.look).prompt)

    def look(self, stored: SessionRef) -> Glance:
        messages = self._db.execute(_MESSAGES, (stored.id,))
        for message_id in (each for each, role in messages if role == "user"):
            for (data,) in self._db.execute(_MESSAGE_PARTS, (message_id,)):
                with suppress(json.JsonError):
                    part = _PART.decode(data or b"")
                    if voice_of(part) == "person" and not part.ignored and part.text.strip():
                        return Glance(prompt=part.text)
        return Glance()

    def said(self, stored: SessionRef, glance: Glance, find: Finder) -> Iterator[Said]:
        """Each part of interest is replayed as a session of its own."""
        for message_id, data in _rows_with(self._db.execute(_SESSION_PARTS, (stored.id,)), find):
            (role,) = self._db.execute(_ROLE, (message_id,)).fetchone() or (None,)
            export = Source(io.BytesIO(_EXPORT % (json.encode(role), data)), stored.id)
            with suppress(InputError):
                yield from ((None, each) for each in replay(export, self.lowering).messages)


def _rows_with(rows: sqlite3.Cursor, find: Finder) -> Iterator[tuple[str, bytes]]:
    """Most rows are so short that starting a scan costs more than the scan."""
    while batch := rows.fetchmany(_ROWS_AT_ONCE):
        if find(b"\n".join([data for _, data in batch]), 0) >= 0:
            yield from (row for row in batch if find(row[1], 0) >= 0)
