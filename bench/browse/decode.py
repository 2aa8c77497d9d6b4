"""decode.py MODULE FOLDER: merely decode every line of every transcript, with msgspec or json."""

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
