"""OpenCode's database, built from the rows that the real program wrote."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.recordings import RECORDINGS, SHOP, moved, recording


def build_database(home, *scenarios, project=SHOP):
    """Put recordings into a home's database, as if made in `project`. Gives their main ids.

    Without `scenarios`, it takes them all.
    """
    scenarios = scenarios or sorted(folder.name for folder in (RECORDINGS / "opencode").iterdir())
    path = database_in(home)
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        for scenario in scenarios:
            text = (RECORDINGS / "opencode" / scenario / "rows.json").read_text("utf-8")
            for table, rows in json.loads(moved(text, project)).items():
                insert_rows(db, table, rows)
    return [recording("opencode", scenario).id for scenario in scenarios]


def database_in(home):
    return Path(home) / ".local/share/opencode/opencode.db"


def insert_rows(db, table, rows):
    for row in rows:
        db.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)}, PRIMARY KEY (id))")
        marks = ", ".join(f":{column}" for column in row)
        db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", row)
