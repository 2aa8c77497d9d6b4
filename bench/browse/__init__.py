"""`list` and `search` over 5,000 conversations (2 GB), beside decoding them and ripgrep.

A first `list` reads each file; a later one reads only those that changed, here one in a hundred.
Every `search` is a first run. The files are in the system's page cache. OpenCode's
conversations are rows of one database, which ripgrep reads as one file.
"""

import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bench.browse.corpus import RARE, build
from bench.measure import DRAGOMAN, Cost, Row, interleaved, process_cost
from interop.toolbox import node_bin
from tests.support.opencode import build_database
from tests.support.recordings import SHOP, TOOLS, lay_out, recording
from tests.support.terminal import Terminal

_COUNT, _BYTES, _ROUNDS = 5000, 2e9, 3
_MIXES = {
    "Claude Code and Codex": ("claude-code", "codex"),
    "four tools": ("claude-code", "codex", "gemini-cli", "pi"),
    "OpenCode": ("opencode",),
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
    with tempfile.TemporaryDirectory(prefix="browse-") as folder:
        yield from _tiny_rows(Path(folder, "home"))


def _tiny_rows(home):
    """One short conversation a tool: all of the cost is start-up."""
    for tool in TOOLS:
        if tool != "opencode":
            lay_out(tool, "tools", home, SHOP)
    build_database(home, "tools")
    ids = [recording(tool, "tools").id for tool in TOOLS]
    for words, expected in (
        (("list", "--all"), ids),
        (("search", "--all", "CAFÉ"), [*ids, "Café prices"]),
        (("show", ids[0][:8]), ["Round the cart total to cents.", "+    return round("]),
    ):
        contenders = {
            "floor": partial(_cost, home, sys.executable, _DECODE, "msgspec", home),
            "ours": partial(_cost, home, DRAGOMAN, *words),
        }
        ours, floor = map(interleaved(contenders, 15).get, ("ours", "floor"))
        assert all(text in home.with_name("output").read_text() for text in expected)
        case = f"{words[0]}, a home of five short conversations"
        yield Row(case, "CPU s", ours.cpu, "decoding with msgspec", floor.cpu)


def _cost(home, *command, later=False):
    if later:
        for path in sorted(home.rglob("*.jsonl"))[::100]:
            path.touch()
    else:
        (home / ".local/share/dragoman/titles.json").unlink(missing_ok=True)
    with open(home.with_name("output"), "wb") as output:
        return process_cost(command, env={"HOME": str(home)}, stdout=output)


def _rows(mix, cost, home, rare):
    def printed():
        return json.loads(home.with_name("output").read_bytes())

    contenders = {
        "msgspec": partial(cost, sys.executable, _DECODE, "msgspec", home),
        "json": partial(cost, sys.executable, _DECODE, "json", home),
        "first": partial(cost, DRAGOMAN, "list", "--all", "--json"),
        "later": partial(cost, DRAGOMAN, "list", "--all", "--json", later=True),
    }
    costs = interleaved(contenders, _ROUNDS)
    assert len({row["id"] for row in printed()}) == _COUNT
    assert sum(bool(row["title"]) for row in printed()) > _COUNT * 0.9
    for run, module in (("first", "json"), ("first", "msgspec"), ("later", "msgspec")):
        case, against = f"list --all, {run} run, {mix}", f"decoding with {module}"
        yield Row(case, "CPU s", costs[run].cpu, against, costs[module].cpu, 0.1)

    ripgrep = (node_bin() / "rg", "--hidden", "--no-ignore", "--ignore-case", "--fixed-strings")
    for kind, text in (("a rare phrase", RARE.upper()), ("a common word", "error")):
        costs = interleaved(
            {
                "rg": partial(cost, *ripgrep, "--text", "--count", text, home),
                "search": partial(cost, DRAGOMAN, "search", "--all", "--json", "--phrase", text),
            },
            _ROUNDS,
        )
        found = {row["id"] for row in printed()}
        assert found == rare if text != "error" else len(found) > _COUNT / 2
        for unit, ours, theirs in zip(
            ("CPU s", "wall s"), *map(costs.get, ("search", "rg")), strict=False
        ):
            yield Row(f"search, {kind}, {mix}", unit, ours, "ripgrep", theirs, 5)
    yield from _first_screen_rows(
        mix, cost, home, partial(cost, *ripgrep, "--text", "--count", "error", home)
    )


def _first_screen_rows(mix, cost, home, ripgrep):
    """Start-up is what the same command takes in a home of one conversation."""
    small = home.parent / "small/home"
    lay_out("claude-code", "tools", small, SHOP)
    search = (DRAGOMAN, "search", "--all", "-n", "20", "error")
    contenders = {
        "rg": ripgrep,
        "search": partial(cost, *search),
        "search start-up": partial(_cost, small, *search[:-1], "cart"),
        "picker": partial(_picker_cost, home),
        "picker start-up": partial(_picker_cost, small),
    }
    walls = {name: each.wall for name, each in interleaved(contenders, 5).items()}
    for name, case in (("search", "search for a common word"), ("picker", "the picker")):
        allowed = walls["rg"] + walls[f"{name} start-up"]
        case = f"first screen of {case}, {mix}"
        yield Row(case, "wall s", walls[name], "ripgrep plus start-up", allowed, 1)


def _picker_cost(home):
    """The time until the picker's last line is drawn, with no cache of titles."""
    (home / ".local/share/dragoman/titles.json").unlink(missing_ok=True)
    started = time.perf_counter()
    terminal = Terminal(HOME=str(home))
    terminal.wait_for("Esc")
    wall = time.perf_counter() - started
    assert "Conversations in all folders" in terminal.printed
    terminal.type("\x03")
    terminal.status()
    return Cost(0, wall, 0)
