"""A home with thousands of conversations, all copies of real ones under new ids."""

import json
import os
import re
import uuid
from itertools import cycle, islice

import dragoman
from bench.browse.opencode import write_sessions
from bench.transcripts.grow import grow
from tests.support.recordings import recording
from tests.support.samples import SHARED

RARE = "Zeppelin Mästerskap"
"""Said once, at the end of every hundredth conversation."""

_REMARK = f"Remember the {RARE}."
_PUBLIC = SHARED / "transcripts/public"
_SIZES = (0.05, 0.1, 0.2, 0.3, 1.0)
_PROJECTS = 50
_PATTERNS = {
    "claude-code": ["claude-code/claude-code-log/*/????????-*.jsonl"],
    "codex": ["codex/agentcmd/*.jsonl", "codex/toolpath/sample-*.jsonl"],
}


def _seeds(tool, folder):
    """Public transcripts where they are at hand, else a recording, grown to several sizes."""
    paths = sorted(path for pattern in _PATTERNS[tool] for path in _PUBLIC.glob(pattern))
    paths = paths or [recording(tool, "tools").path]
    sizes = zip(cycle(paths), _SIZES * 3)
    return [grow(path, folder / "seed", size).read_bytes() for path, size in sizes]


def _claude(home, project, new_id, data):
    return home / ".claude/projects" / project.replace("/", "-") / f"{new_id}.jsonl", data


def _codex(home, project, new_id, data):
    day = f"2026/{int(new_id[:2], 16) % 12 + 1:02}/{int(new_id[2:4], 16) % 28 + 1:02}"
    name = f"rollout-{day.replace('/', '-')}T10-00-00-{new_id}.jsonl"
    return home / ".codex/sessions" / day / name, data


def _pi(home, project, new_id, data):
    folder = home / ".pi/agent/sessions" / f"-{project.replace('/', '-')}--"
    return folder / f"2026_{new_id}.jsonl", re.sub(
        rb'(?<="id":")[^"]*', new_id.encode(), data, count=1
    )


def _gemini(home, project, new_id, data):
    folder = home / ".gemini/tmp" / os.path.basename(project) / "chats"
    data = re.sub(rb'(?<="sessionId":")[^"]*', new_id.encode(), data, count=1)
    return folder / f"session-2026-{new_id[:8]}.jsonl", data


_PLACES = {"claude-code": _claude, "codex": _codex, "pi": _pi, "gemini-cli": _gemini}


def _saying(tool, text):
    user = {
        "role": "user",
        "content": [{"type": "input_text" if tool == "codex" else "text", "text": text}],
    }
    record = {
        "claude-code": {"type": "user", "uuid": "rare", "message": user},
        "codex": {"type": "response_item", "payload": {"type": "message", **user}},
        "pi": {"type": "message", "id": "rare", "message": user},
        "gemini-cli": {"type": "user", "id": "rare", "content": text},
    }[tool]
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def build(home, tools, count, size):
    """Writes `count` conversations of `size` bytes in all. Gives the ids of those with `RARE`."""
    rare = set()
    for tool in tools:
        native = tool in ("claude-code", "codex")
        seeds = _seeds(tool if native else "claude-code", home)
        if not native:
            seeds = [dragoman.convert(seed, target=tool).data for seed in seeds]
        turn = enumerate(_weighted(seeds, count // len(tools), size / count))
        copies = [
            (f"/code/project{number % _PROJECTS}", _id_of(tool, number), seed, number % 100 == 0)
            for number, seed in turn
        ]
        rare |= {new_id for _, new_id, _, says_rare in copies if says_rare}
        if tool == "opencode":
            write_sessions(home, copies, _REMARK)
            continue
        for project, new_id, seed, says_rare in copies:
            path, data = _PLACES[tool](home, project, new_id, seed)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data + _saying(tool, _REMARK) * says_rare)
    (home / "seed").unlink()
    return rare


def _id_of(tool, number):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{tool}/{number}"))


def _weighted(seeds, count, mean):
    """The seeds in turn, passing over those that would take the total far from its course."""
    total, turn = 0, cycle(seeds)
    for number in range(count):
        wants_large = total < mean * number
        fitting = (seed for seed in islice(turn, len(seeds)) if (len(seed) > mean) == wants_large)
        total += len(seed := next(fitting, seeds[0]))
        yield seed
