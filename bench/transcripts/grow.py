"""Growing a real Claude Code or Codex transcript to any size.

Its records repeat in laps, each with fresh ids, later times and a link to the lap before, so the
result is one long conversation whose calls and results still pair up.
"""

import hashlib
import json
import re
import uuid
from datetime import datetime, timedelta
from functools import cache
from itertools import count

_ID = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?:srvtoolu|toolu|msg|req|call|ctc|fc|rs|ws)_[A-Za-z0-9]{16,}\b"
    r'|(?<=")(?:srvtoolu|toolu|msg|req|call|ctc|fc|rs|ws)_\w*\d\w*(?="[,}])'
)
_TIME = re.compile(r'(?<="timestamp":")\d{4}-[\d\-T:.]+Z')
_VARIABLE = re.compile(f"({_ID.pattern}|{_TIME.pattern})")
_LINK = "00000000-0000-4000-8000-000000000000"


def _dump(records):
    return "".join(json.dumps(r, ensure_ascii=False, separators=(",", ":")) + "\n" for r in records)


def _fresh_id(old, lap):
    digest = hashlib.sha256(f"{lap}:{old}".encode()).digest()
    prefix, underscore, rest = old.partition("_")
    if underscore:
        return f"{prefix}_{digest.hex()[: max(16, len(rest))]}"
    return str(uuid.UUID(bytes=digest[:16], version=4))


def _laps(records):
    yield _dump(records)
    kept = {
        r.get("sessionId") or r.get("payload", {}).get("id")
        for r in records
        if "sessionId" in r or r["type"] == "session_meta"
    }
    times = [datetime.fromisoformat(r["timestamp"]) for r in records if "timestamp" in r]
    period = max(times) - min(times) + timedelta(seconds=1)
    repeated = [dict(r) for r in records if r["type"] != "session_meta"]
    nodes = [r for r in repeated if "uuid" in r and not r.get("isSidechain")]
    if nodes:
        nodes[0]["parentUuid"] = _LINK
    pieces = _VARIABLE.split(_dump(repeated))

    for lap in count(1):

        @cache
        def varied(old, lap=lap):
            if old == _LINK:
                return nodes[-1]["uuid"] if lap == 1 else _fresh_id(nodes[-1]["uuid"], lap - 1)
            if old.endswith("Z") and ":" in old:
                return (datetime.fromisoformat(old) + lap * period).isoformat(
                    timespec="milliseconds"
                )[:-6] + "Z"
            return old if old in kept else _fresh_id(old, lap)

        yield "".join(varied(piece) if index % 2 else piece for index, piece in enumerate(pieces))


def grow(source_path, out_path, megabytes):
    """Write at least that many megabytes. A source without a compaction stays wholly live."""
    with open(source_path, "rb") as source:
        records = [json.loads(line) for line in source if line.strip()]
    with open(out_path, "wb") as out:
        for lap in _laps(records):
            out.write(lap.encode(errors="backslashreplace"))
            if out.tell() >= megabytes * 1e6:
                break
    return out_path
