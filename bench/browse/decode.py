"""decode.py FOLDER: merely decode every line of every transcript below it, with msgspec."""

import sys
from pathlib import Path

from msgspec.json import Decoder

decode = Decoder().decode
for path in Path(sys.argv[1]).rglob("*.jsonl"):
    with open(path, "rb", 1 << 18) as file:
        for line in file:
            decode(line)
