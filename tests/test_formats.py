import subprocess
import sys

import pytest

import dragoman
from tests.support.command import dragoman as run
from tests.support.plugins import install_format
from tests.support.recordings import recording

LISTS_EVERY_RULE = """
import importlib, pkgutil, dragoman
listed = set(dragoman.rules())
for module in pkgutil.walk_packages(dragoman.__path__, "dragoman."):
    if not module.name.endswith(("__main__", ".windows", ".posix")):
        importlib.import_module(module.name)
print(*set(dragoman.DegradeRule.declared()) - listed, end="")
"""

PLUGIN = """
import dragoman


class Lines(dragoman.Codec):
    target = dragoman.Target("lines", features=0, origin="lines")

    def recognises(self, first):
        return isinstance(first, dict) and "lines" in first

    def lift(self, wire, method=None):
        said = [dragoman.UserMessage((dragoman.TextContent(line),)) for line in wire["lines"]]
        return dragoman.Conversation(tuple(said))

    def lower(self, value, lowering):
        blocks = (lowering.blocks(m.content, 0, m.place.pointer) for m in value.messages)
        return {"lines": [block.text for each in blocks for block in each]}


CODEC = Lines()
"""


def test_the_rules_are_all_listed():
    done = subprocess.run([sys.executable, "-c", LISTS_EVERY_RULE], capture_output=True, check=True)
    assert done.stdout == b""


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(dragoman.UsageError, match="claude-code, codex"):
        dragoman.lift("clod", [])


def test_another_package_adds_a_format_by_an_entry_point(tmp_path, monkeypatch):
    install_format("lines", PLUGIN, tmp_path, monkeypatch)
    there = run("convert", recording("claude-code", "branch").path, "--to", "lines").stdout
    assert there.startswith(b'{"lines":["Pick a colour.","Red."')
    assert b"Pick a colour." in run("convert", "-", "--to", "gemini", stdin=there).stdout
