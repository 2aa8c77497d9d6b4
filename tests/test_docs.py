"""The manual is true: its examples run, its commands parse, its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from dragoman.cli.main import COMMANDS, build_parser
from tests.support.samples import ROOT

PAGES = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def pages_with(language):
    pages = [page for page in PAGES.args[1] if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_the_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))
    done = subprocess.run(
        [sys.executable, "-c", "import example"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pages_with("sh")
def test_the_commands_parse(page):
    parser = build_parser(list(COMMANDS))
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        is_synopsis = "[" in line or " | --" in line
        if line.startswith("dragoman ") and not is_synopsis:
            command = re.split(r" [|>] ", line)[0]
            assert parser.parse_args(shlex.split(command, comments=True)[1:]).run


@PAGES
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text())
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "docs/generate.py"], capture_output=True, text=True, check=True
    )
    assert generated.stdout == (ROOT / "docs/reference.md").read_text(), "run `make docs`"


def test_the_demo_runs():
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["sh", ROOT / "examples/demo.sh"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "codex resume " in done.stdout
    assert "claude --resume " in done.stdout
