"""decode.py MODULE FOLDER: merely decode every conversation's records, with msgspec or json."""

import sys
from pathlib import Path

if sys.argv[1] == "json":
    from json import loads as decode
else:
    from msgspec.json import decode

for path in Path(sys.argv[2]).rglob("*.jsonl"):
    with open(path, "rb", 1 << 18) as file:
        for line in file:
            decode(line)

for path in Path(sys.argv[2]).rglob("opencode.db"):
    import sqlite3

    db = sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)
    for table in ("message", "part"):
        for (data,) in db.execute(f"SELECT CAST(data AS BLOB) FROM {table}"):
            decode(data)
