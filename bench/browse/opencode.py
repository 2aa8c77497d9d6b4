"""Many sessions in one database, with OpenCode's own columns and indexes."""

import json
import sqlite3
from contextlib import closing
from functools import cache

from tests.support.opencode import database_in

_SCHEMA = """
    CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT,
        time_created INTEGER, time_updated INTEGER);
    CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, data TEXT);
    CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT, data TEXT);
    CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
    CREATE INDEX part_message_id_id_idx ON part (message_id, id);
    CREATE INDEX part_session_idx ON part (session_id);
"""


def write_sessions(home, copies, remark):
    """Each copy is a folder, an id, an export, and whether it ends with `remark`."""
    (path := database_in(home)).parent.mkdir(parents=True, exist_ok=True)
    last = (_data({"role": "user"}), [_data({"type": "text", "text": remark})])
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(_SCHEMA)
        for time, (folder, session, export, has_remark) in enumerate(copies, 1):
            row = (session, folder, "A title", time, time)
            db.execute("INSERT INTO session VALUES (?, NULL, ?, ?, ?, ?)", row)
            for number, (info, parts) in enumerate(_messages(export) + [last] * has_remark):
                message = f"msg_{time:012}{number:014}"
                row = (message, session, number, info)
                db.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
                rows = [(f"{message}{n:04}", message, session, p) for n, p in enumerate(parts)]
                db.executemany("INSERT INTO part VALUES (?, ?, ?, ?)", rows)


@cache
def _messages(export):
    entries = json.loads(export)["messages"]
    return [(_data(entry["info"]), list(map(_data, entry["parts"]))) for entry in entries]


def _data(wire):
    members = {k: v for k, v in wire.items() if k not in ("id", "sessionID", "messageID")}
    return json.dumps(members, ensure_ascii=False, separators=(",", ":"))
