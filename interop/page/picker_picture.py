"""python -m interop.isolation .venv/bin/python -m interop.page.picker_picture

Draws docs/picker.png: the real picker under tmux, over made-up conversations.
"""

import io
import os
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import DIMMED_MONOKAI
from rich.text import Text

import dragoman
from interop.agents.screen import Screen
from interop.page import visit
from interop.toolbox import ROOT
from tests.support.sharing import claude_lines

COLUMNS, LINES = 92, 17
CONVERSATIONS = [
    ("claude-code", 0.1, "Round the cart total to cents"),
    ("codex", 3, "Why does the checkout test time out in CI?"),
    ("gemini-cli", 26, "Add a coupon field to the order form"),
    ("pi", 50, "Move the price list from CSV to SQLite"),
    ("codex", 100, "Upgrade the payment library"),
]
"""The agent, the age in hours, and the first prompt."""
LATER = [
    ("assistant", "total() summed floats. It now sums Decimals and rounds once, at the end."),
    ("user", "Does that change the tax on old orders?"),
    ("assistant", "No. Old orders keep their stored totals; only new carts go through total()."),
]

project = Path.home() / "shop"
project.mkdir()
for tool, hours, prompt in CONVERSATIONS:
    source = Path(tempfile.mkdtemp(), "talk.jsonl")
    source.write_text(claude_lines([("user", prompt), *LATER], cwd=str(project)))
    changed = time.time() - hours * 3600
    os.utime(dragoman.handoff(source, to=tool).path, (changed, changed))

screen = Screen(Path.home() / "tmux.sock", dict(os.environ), None)
size = ("-x", str(COLUMNS), "-y", str(LINES))
screen.tmux("new-session", "-d", *size, "-c", project, f"{sys.executable} -m dragoman")
screen.wait_for("stored totals")
captured = screen.tmux("capture-pane", "-p", "-e", "-N")
screen.close()

console = Console(record=True, width=COLUMNS, file=io.StringIO())
console.print(Text.from_ansi(captured.rstrip("\n")))
style = "<style>body {margin: 14px} pre {font-size: 15px; line-height: 20px}</style></head>"
page = Path.home() / "picker.html"
page.write_text(console.export_html(theme=DIMMED_MONOKAI).replace("</head>", style))
visit({"path": page, "width": 860, "height": 370, "picture": ROOT / "docs/picker.png"})
