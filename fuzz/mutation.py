"""Changing JSON so that it stays JSON, and so gets past the decoder."""

import ast
import copy
import json
import random
from collections import defaultdict
from pathlib import Path

import atheris

import dragoman

_EDGE_VALUES = (
    *(None, True, False, 0, -1, 1, 2, 1.5, 1e308, 2**31, 2**63, -(10**30), 10**400),
    *("", " ", "\n", "\0", "\ud83d", "é价🛒", "/", "../x", "{", "{}", "[]", '"\\ud83d"', "a" * 300),
    *("data:,", "data:image/png;base64,AAAA", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59"),
    *([], {}, [None], [[]], [{}], [""], {"": None}, {"type": []}, {"\ud83d": 1}),
)
_REPEATED_BYTES = 40_000
_EVENT = b"data: "


class Mutator:
    """Works on one document, on JSON Lines and on server-sent events; on other text, by words."""

    def __init__(self, seeds, sources):
        self._seeds, self._words = seeds, _strings_in(sources)
        self._seen = defaultdict(list)
        """The values that the seeds have under each key."""
        for seed in seeds:
            for container, key in _places([v for head, v in _split(seed) if head is not None]):
                self._seen[key if isinstance(key, str) else ""].append(container[key])
        self._keys = list(self._seen) or self._words

    def __call__(self, data, max_size, seed):
        self._random = chance = random.Random(seed)
        if len(data) > _REPEATED_BYTES:  # It has shown what it could, and is slow to run.
            data = chance.choice(self._seeds)
        lines = _split(data)
        if chance.random() < 0.05 or _is_binary(data):
            return atheris.Mutate(data, max_size)
        if not any(head is not None for head, _ in lines):
            return self._text(data.decode(errors="replace")).encode(errors="replace")[:max_size]
        if len(lines) > 1 and chance.random() < 0.2:
            self._reorder(lines)
        else:
            at = chance.choice([at for at, (head, _) in enumerate(lines) if head is not None])
            holder = [lines[at][1]]
            self._change(*self._place_in(holder))
            lines[at : at + 1] = [(lines[at][0], value) for value in holder]
        joined = b"".join(map(_joined, lines))
        return joined if len(joined) <= max_size else data

    def _place_in(self, container):
        """Found by a walk downwards, so that a large schema does not draw most changes."""
        while True:
            keys = list(container) if isinstance(container, dict) else range(len(container))
            inner = [key for key in keys if container[key] and type(container[key]) in (dict, list)]
            if not inner or self._random.random() < (0.3 if len(keys) > 1 else 0.1):
                return container, self._random.choice(keys)
            container = container[self._random.choice(inner)]

    def _reorder(self, items):
        at, to = (self._random.randrange(len(items)) for _ in range(2))
        match self._random.randrange(4):
            case 0:
                items.insert(to, items.pop(at))
            case 1:
                items.insert(to, copy.deepcopy(items[at]))
            case 2:
                del items[at]
            case 3:
                del items[at:to]

    def _change(self, container, key):
        chance, old = self._random, container[key]
        match chance.randrange(8):
            case 0:
                del container[key]
            case 1 | 2:
                container[key] = chance.choice(_EDGE_VALUES)
            case 3:
                container[key] = self._value_for(key)
            case _ if isinstance(old, dict):
                added = chance.choice(chance.choice([self._keys, self._words]))
                old[added] = self._value_for(added)
            case 4 | 5 if isinstance(old, list) and old:
                self._reorder(old)
            case _ if isinstance(old, list):
                old += chance.choice([[self._value_for("")], old[:1] * 3])
            case 4 | 5 if isinstance(old, str):
                container[key] = self._text(old)
            case 6:
                container[key] = chance.choice([[old], json.dumps(old), self._value_for("")])
            case _:
                container[key] = chance.choice(self._words)

    def _value_for(self, key):
        pool = self._seen.get(key) or self._random.choice(
            [_EDGE_VALUES, self._words, self._seen[""]]
        )
        return self._random.choice(pool or _EDGE_VALUES)

    def _text(self, text):
        """Repeating a short piece is what shows that a regular expression is quadratic."""
        chance = self._random
        start = chance.randint(0, len(text))
        end = start + chance.choice([0, 1, 2, 5, 30])
        word = chance.choice(chance.choice([self._words, "\n \"'\\`*_[]()<>{}|#-\0\x1bé\ud83d"]))
        piece = chance.choice([word, word, "", text[start:end] + word])
        if chance.random() < 0.01:
            piece = (unit := piece or text[start:end] or " ") * (_REPEATED_BYTES // len(unit) + 1)
        return text[:start] + piece + text[end:]


def _is_binary(data):
    return b"\0" in data[:16]


def _split(data):
    """Each line as what precedes its JSON and that JSON, or as None and its bytes."""
    lines = []
    for line in data.splitlines():
        head = _EVENT if line.startswith(_EVENT) else b""
        try:
            lines.append((head, json.loads(line.removeprefix(head))))
        except (ValueError, RecursionError):
            lines.append((None, line))
    return lines


def _joined(line):
    head, value = line
    return (value if head is None else head + json.dumps(value).encode()) + b"\n"


def _places(value):
    pending = [value]
    for container in pending:
        for key in container if isinstance(container, dict) else range(len(container)):
            yield container, key
            if isinstance(container[key], dict | list):
                pending.append(container[key])


def _strings_in(sources):
    """The short strings in these modules: the keys, tags and marks that their code looks for."""
    package = Path(dragoman.__file__).parent
    return sorted(
        {
            node.value
            for pattern in sources
            for path in package.glob(f"{pattern}.py")
            for node in ast.walk(ast.parse(path.read_bytes()))
            if isinstance(node, ast.Constant) and isinstance(node.value, str)
            if 0 < len(node.value) < 40
        }
    )
