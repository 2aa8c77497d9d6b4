"""floor.py IN OUT: merely decode and encode a file with msgspec, by the line if it has lines."""

import sys

from msgspec.json import decode, encode

with open(sys.argv[1], "rb") as source, open(sys.argv[2], "wb") as out:
    out.writelines(encode(decode(line)) + b"\n" for line in source)
