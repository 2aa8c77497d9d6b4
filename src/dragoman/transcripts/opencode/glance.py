"""OpenCode's conversations, from a few rows each."""

from __future__ import annotations

import io
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Final, TypeVar

from dragoman.ir import json
from dragoman.transcripts.glance import Glancer, Said
from dragoman.transcripts.home import Stored
from dragoman.transcripts.lines import first_object, objects_in
from dragoman.transcripts.memo import Glance
from dragoman.transcripts.opencode import database
from dragoman.transcripts.opencode.home import OpenCodeHome
from dragoman.transcripts.opencode.reader import UNTITLED, replay, voice_of
from dragoman.transcripts.opencode.session import Entry
from dragoman.transcripts.peek import Finder
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source

T = TypeVar("T")

_SESSION: Final = "SELECT directory, title FROM session WHERE id = ?"
_SESSION_PARTS: Final = "SELECT message_id, CAST(data AS BLOB) FROM part WHERE session_id = ?"
_MESSAGE: Final = "SELECT CAST(data AS BLOB) FROM message WHERE id = ?"
_MESSAGE_PARTS: Final = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"


class OpenCodeGlancer(Glancer):
    home: OpenCodeHome
    models_give_names = True
    _db: sqlite3.Connection

    def reading(self, work: Callable[[], T]) -> T:
        def in_snapshot(db: sqlite3.Connection) -> T:
            self._db = db
            return work()

        return database.read(self.home.database, in_snapshot)

    def glance(self, stored: Stored) -> Glance | None:
        """It is as quick as the memo."""
        row = self._db.execute(_SESSION, (stored.id,)).fetchone()
        folder, title = map(text_or_none, row or (None, None))
        name = None if re.fullmatch(UNTITLED, title or "") else title
        return Glance(folder, name, next(self._prompts(stored.id), None))

    def _prompts(self, session_id: str) -> Iterator[str]:
        for wire in database.messages_of(self._db, session_id):
            with suppress(json.JsonError):
                entry: Entry = json.from_builtins(wire, Entry)
                for part in entry.parts if entry.info.role == "user" else ():
                    if voice_of(part) == "person" and not part.ignored and part.text.strip():
                        yield part.text

    def said(self, stored: Stored, glance: Glance, find: Finder) -> Iterator[Said]:
        """Each message with a part of interest is replayed as a session of its own."""
        seen = set()
        for message_id, data in self._db.execute(_SESSION_PARTS, (stored.id,)):
            if find(data or b"", 0) >= 0 and message_id not in seen:
                seen.add(message_id)
                info = first_object(self._rows(_MESSAGE, message_id))
                parts = list(objects_in(self._rows(_MESSAGE_PARTS, message_id)))
                export = json.encode({"info": {}, "messages": [{"info": info, "parts": parts}]})
                replayed = replay(Source(io.BytesIO(export), stored.id), self.lowering)
                yield from ((None, message) for message in replayed.messages)

    def _rows(self, query: str, key: str) -> list[bytes]:
        return [data for (data,) in self._db.execute(query, (key,)) if data]
