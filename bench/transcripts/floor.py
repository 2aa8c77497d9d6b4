"""floor.py IN OUT: merely decode and encode a file with msgspec, by the line unless it is .json."""

import sys

from msgspec.json import decode, encode

with open(sys.argv[1], "rb", 1 << 18) as source, open(sys.argv[2], "wb", 1 << 18) as out:
    parts = [source.read()] if sys.argv[1].endswith(".json") else source
    out.writelines(encode(decode(part)) + b"\n" for part in parts)
