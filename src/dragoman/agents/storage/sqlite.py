"""Stores that keep all their sessions in one SQLite database."""

from __future__ import annotations

import io
import os
import sqlite3
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import ClassVar, Final, TypeVar

from dragoman.agents.store import SessionRef, SessionStore, UnknownVersionError
from dragoman.errors import InputError, RefusedError
from dragoman.ir import json
from dragoman.ir.conversation import Message
from dragoman.ir.json import Json, JsonDict
from dragoman.wire.source import Source

T = TypeVar("T")

_ATTEMPTS: Final = 3
_SECONDS_TO_WAIT: Final = 30


class SqliteStore(SessionStore):
    """A session's `path` is that of its database, and its transcript is made from its rows."""

    tested_schemas: ClassVar[tuple[int, ...]] = ()
    """The versions that `transaction` may write to. A later one than these is not even read."""

    _snapshot: tuple[Path, sqlite3.Connection] | None = None

    @property
    @abstractmethod
    def database(self) -> Path: ...

    @abstractmethod
    def records(self, db: sqlite3.Connection, session_id: str) -> Iterable[Json]:
        """A session as the records of a transcript. There are none if there is no such session."""

    def schema_version(self, db: sqlite3.Connection) -> int | None:
        """The version of the tables, if the database tells."""
        return None

    def query(self, work: Callable[[sqlite3.Connection], T], path: Path | None = None) -> T:
        """What `work` finds in one snapshot of the database, or of another one at `path`."""
        path = path or self.database
        if self._snapshot is not None and self._snapshot[0] == path:
            return work(self._snapshot[1])

        def checked(db: sqlite3.Connection) -> T:
            self._refuse_newer(db, path)
            outer, self._snapshot = self._snapshot, (path, db)
            try:
                return work(db)
            finally:
                self._snapshot = outer

        return read(path, checked)

    def reading(self, work: Callable[[], T]) -> T:
        return self.query(lambda _: work()) if self.database.is_file() else work()

    def messages_in(self, records: Iterable[Json]) -> Iterator[Message]:
        """The messages of some records, each read alone."""
        for wire in records:
            yield from self.codec.messages_in(json.replace_half_surrogates(wire), 0, self.lowering)

    def open(self, session: SessionRef) -> Source:
        if not session.id:  # It is a file that the person named.
            return super().open(session)

        def exported(db: sqlite3.Connection) -> bytes:
            records = list(self.records(db, session.id))
            if not records:
                raise InputError(f"{session.path} has no session {session.id}")
            return b"".join(self.codec.encode(records))

        data = self.query(exported, Path(session.path))
        return Source(io.BytesIO(data), f"{self.agent.title}'s session {session.id}")

    def exists(self, session: SessionRef) -> bool:
        if not session.id:
            return super().exists(session)
        return any(each.id == session.id for each in self.with_id(session.id))

    def unknown_version(self) -> str | None:
        try:
            self.reading(lambda: None)
        except UnknownVersionError as error:
            return str(error)
        return None

    def _refuse_newer(self, db: sqlite3.Connection, path: Path) -> None:
        version, newest = self.schema_version(db), max(self.tested_schemas, default=None)
        if version is not None and newest is not None and version > newest:
            raise UnknownVersionError(
                f"{path} has version {version} of {self.agent.title}'s tables, and dragoman knows"
                f" them up to {newest}; upgrade dragoman"
            )

    @contextmanager
    def transaction(self, path: Path | None = None) -> Iterator[sqlite3.Connection]:
        """For the `install` of an agent that has no import command. All is written, or nothing."""
        path, title = path or self.database, self.agent.title
        if not path.is_file():
            raise RefusedError(f"{path} does not exist; start {title} once, so that it makes it")
        try:
            with closing(sqlite3.connect(path, _SECONDS_TO_WAIT, isolation_level=None)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("BEGIN IMMEDIATE")  # No migration can now come between check and write.
                if (version := self.schema_version(db)) not in self.tested_schemas:
                    tested = ", ".join(map(str, self.tested_schemas))
                    raise RefusedError(
                        f"{path} has version {version} of {title}'s tables, and dragoman writes"
                        f" only to those that it was tested with ({tested})"
                    )
                yield db
                db.execute("COMMIT")  # Closing without this rolls back.
        except sqlite3.Error as error:
            raise RefusedError(f"cannot write to {path}: {error}") from None


def read(path: Path, work: Callable[[sqlite3.Connection], T]) -> T:
    """What `work` finds in one snapshot. Neither the database nor a file beside it is changed."""
    problem: object = "it keeps changing"
    for _ in range(_ATTEMPTS):
        try:
            before, options = _last_change(path), _options(path)
            with closing(sqlite3.connect(f"{_uri(path)}?mode=ro{options}", uri=True)) as db:
                db.text_factory = lambda data: data.decode(errors="replace")
                db.execute("BEGIN")
                found = work(db)
            if "immutable" not in options or _last_change(path) == before:
                return found
        except (sqlite3.Error, OSError) as error:
            problem = error
    raise InputError(f"cannot read {path}: {problem}")


def _uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so the server of a network path must be part of the path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


def _options(path: Path) -> str:
    """Even a read-only connection would create a missing log, and write to the log's index.

    Without a log the database is read unlocked, and checked for changes afterwards.
    """
    real = os.path.realpath(path)
    if not os.path.exists(f"{real}-wal"):
        return "&immutable=1"
    return "&readonly_shm=1" if os.path.exists(f"{real}-shm") else ""


def _last_change(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def has_table(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone() is not None


def rows(db: sqlite3.Connection, query: str, *values: object) -> Iterator[JsonDict]:
    """The rows that a query finds, each by the names of its columns."""
    cursor = db.execute(query, values)
    names = [column[0] for column in cursor.description]
    return (dict(zip(names, row, strict=True)) for row in cursor)


def json_or_text(value: Json) -> Json:
    """A column that should hold JSON. A damaged one stays as it is."""
    try:
        return json.decode(value) if isinstance(value, str | bytes) else value
    except json.JsonError:
        return value
