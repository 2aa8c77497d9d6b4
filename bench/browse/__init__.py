"""`list` and `search` over 5,000 conversations (2 GB), beside decoding them and ripgrep.

dragoman keeps no cache, so every run is a first one. The files are in the system's page cache.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from bench.browse.corpus import RARE, build
from bench.measure import DRAGOMAN, Row, interleaved, process_cost
from interop.toolbox import node_bin

_COUNT, _BYTES, _ROUNDS = 5000, 2e9, 3
_MIXES = {
    "Claude Code and Codex": ("claude-code", "codex"),
    "four tools": ("claude-code", "codex", "gemini-cli", "pi"),
}
_DECODE = Path(__file__).with_name("decode.py")


def install():
    node_bin()


def run():
    for mix, tools in _MIXES.items():
        with tempfile.TemporaryDirectory(prefix="browse-") as folder:
            home = Path(folder, "home")
            home.mkdir()
            rare = build(home, tools, _COUNT, _BYTES)
            yield from _rows(mix, partial(_cost, home), home, rare)


def _cost(home, *command):
    with open(home.with_name("output"), "wb") as output:
        return process_cost(command, env={"HOME": str(home)}, stdout=output)


def _rows(mix, cost, home, rare):
    def printed():
        return json.loads(home.with_name("output").read_bytes())

    contenders = {
        "msgspec": partial(cost, sys.executable, _DECODE, "msgspec", home),
        "json": partial(cost, sys.executable, _DECODE, "json", home),
        "list": partial(cost, DRAGOMAN, "list", "--all", "--json"),
    }
    costs = interleaved(contenders, _ROUNDS)
    assert len({row["id"] for row in printed()}) == _COUNT
    assert sum(bool(row["title"]) for row in printed()) > _COUNT * 0.9
    for module in ("msgspec", "json"):
        against = f"decoding with {module}"
        yield Row(f"list --all, {mix}", "CPU s", costs["list"].cpu, against, costs[module].cpu, 0.1)

    ripgrep = (node_bin() / "rg", "--hidden", "--no-ignore", "--ignore-case", "--fixed-strings")
    for kind, text in (("a rare phrase", RARE.upper()), ("a common word", "error")):
        costs = interleaved(
            {
                "rg": partial(cost, *ripgrep, "--count", text, home),
                "search": partial(cost, DRAGOMAN, "search", "--all", "--json", text),
            },
            _ROUNDS,
        )
        found = {row["id"] for row in printed()}
        assert found == rare if text != "error" else len(found) > _COUNT / 2
        for unit, ours, theirs in zip(
            ("CPU s", "wall s"), *map(costs.get, ("search", "rg")), strict=False
        ):
            yield Row(f"search, {kind}, {mix}", unit, ours, "ripgrep", theirs, 5)
