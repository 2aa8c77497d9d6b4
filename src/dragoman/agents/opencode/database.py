"""Reading OpenCode's SQLite database, without changing it or any file beside it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Final, TypeVar

from dragoman.agents.opencode import document
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict

T = TypeVar("T")

_ATTEMPTS: Final = 3

_SESSION: Final[JsonDict] = {
    "id": "id",
    "slug": "slug",
    "projectID": "project_id",
    "workspaceID": "workspace_id",
    "directory": "directory",
    "path": "path",
    "parentID": "parent_id",
    "title": "title",
    "agent": "agent",
    "model": "model",
    "version": "version",
    "summary": {key: f"summary_{key}" for key in ("additions", "deletions", "files", "diffs")},
    "cost": "cost",
    "tokens": {
        **{key: f"tokens_{key}" for key in ("input", "output", "reasoning")},
        "cache": {"read": "tokens_cache_read", "write": "tokens_cache_write"},
    },
    "share": {"url": "share_url"},
    "metadata": "metadata",
    "revert": "revert",
    "permission": "permission",
    "time": {key: f"time_{key}" for key in ("created", "updated", "compacting", "archived")},
}
"""An export's `info`, with the column that fills each member. Older versions lack some."""

_JSON_COLUMNS: Final = ("model", "summary_diffs", "metadata", "revert", "permission")


def read(path: Path, query: Callable[[sqlite3.Connection], T]) -> T:
    """What `query` finds in one snapshot of the database."""
    problem: object = "it keeps changing"
    for _ in range(_ATTEMPTS):
        try:
            before, options = _version(path), _options(path)
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro{options}", uri=True)) as db:
                db.text_factory = lambda data: data.decode(errors="replace")
                db.execute("BEGIN")
                found = query(db)
            if "immutable" not in options or _version(path) == before:
                return found
        except (sqlite3.Error, OSError) as error:
            problem = error
    raise InputError(f"cannot read {path}: {problem}")


def _options(path: Path) -> str:
    """Even a read-only connection would create a missing log, and write to the log's index.

    Without a log nobody has the database open, so it is read unlocked and checked afterwards.
    """
    real = os.path.realpath(path)
    if not os.path.exists(f"{real}-wal"):
        return "&immutable=1"
    return "&readonly_shm=1" if os.path.exists(f"{real}-shm") else ""


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


def sessions(db: sqlite3.Connection, condition: str, *values: str) -> list[JsonDict]:
    """The `info` of each session that meets an SQL condition, oldest first."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'session'").fetchone():
        return []
    rows = db.execute(f"SELECT * FROM session WHERE {condition} ORDER BY time_created, id", values)
    names = [column[0] for column in rows.description]
    found = (dict(zip(names, row, strict=True)) for row in rows)
    return [_filled(_SESSION, _sound(row)) for row in found if type(row.get("id")) is str]


def _sound(row: JsonDict) -> JsonDict:
    """SQLite keeps any value in any column. Those that place a session must be of their type."""
    folder, time = row.get("directory"), row.get("time_updated")
    is_folder = type(folder) is str and "\0" not in folder
    return row | {
        "directory": folder if is_folder else "",
        "time_updated": time if type(time) in (int, float) else 0,
    }


def _filled(template: JsonDict, row: JsonDict) -> JsonDict:
    members = {}
    for key, column in template.items():
        value: Json = (_filled(column, row) or None) if type(column) is dict else row.get(column)
        if type(value) is float and value.is_integer():
            value = int(value)  # as JavaScript writes it
        if value is not None:
            members[key] = _json_or_text(value) if column in _JSON_COLUMNS else value
    return members


def export(db: sqlite3.Connection, session_id: str) -> bytes | None:
    """What `opencode export` would write, or None if there is no such session."""
    for info in sessions(db, "id = ?", session_id):
        head = {"info": info, "messages": []}
        return b"".join(document.encode(chain([head], messages_of(db, session_id))))
    return None


def messages_of(db: sqlite3.Connection, session_id: str) -> Iterator[JsonDict]:
    messages = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
    parts = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
    for message_id, data in db.execute(messages, (session_id,)):
        owner = {"sessionID": session_id, "messageID": message_id}
        yield {
            "info": _row(data, {"id": message_id, "sessionID": session_id}),
            "parts": [
                _row(part, {"id": part_id, **owner})
                for part_id, part in db.execute(parts, (message_id,))
            ],
        }


def _row(data: str, ids: JsonDict) -> JsonDict:
    """A damaged row costs only itself: its text stays under `data`, and it has no type."""
    value = _json_or_text(data)
    return value | ids if type(value) is dict else {"data": value, **ids}


def _json_or_text(data: Json) -> Json:
    try:
        return json.decode(data) if isinstance(data, str | bytes) else data
    except json.JsonError:
        return data


def calls_by_child(db: sqlite3.Connection, session_id: str) -> dict[str, str]:
    """For each sub-agent's session, the first `task` call that names it."""
    query = """
        SELECT json_extract(data, '$.state.metadata.sessionId'), json_extract(data, '$.callID')
        FROM part WHERE session_id = ? AND json_valid(data)
        AND json_extract(data, '$.tool') = 'task' ORDER BY id DESC
    """
    return dict(db.execute(query, (session_id,)))
