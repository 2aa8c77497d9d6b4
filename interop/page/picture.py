"""python -m interop.isolation .venv/bin/python -m interop.page.picture

Draws docs/page.png.
"""

import tempfile
from pathlib import Path

import dragoman
from interop.page import example, visit
from interop.toolbox import ROOT

with tempfile.TemporaryDirectory() as folder:
    page = Path(folder, "page.html")
    page.write_bytes(dragoman.convert(example.transcript(), target="html").data)
    visit({"path": page, "click": "summary:has(ins)", "picture": ROOT / "docs/page.png"})
