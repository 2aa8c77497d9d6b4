"""The manual's links lead somewhere, its tables are current, and no example is overlooked."""

import re
import subprocess
import sys

import pyromark
import pytest

from tests.docs.pages import FENCED, PAGES
from tests.support.samples import ROOT

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_every_block_of_code_is_fenced_at_the_margin(page):
    assert "<pre>" not in pyromark.html(FENCED.sub("", page.read_text("utf-8")))


@each_page
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("name", ["reference.md", "commands.md", "api.md"])
def test_a_generated_page_is_current(name):
    # A process of its own has no plug-in or rule that another test has added.
    program = (
        f"import runpy; print(runpy.run_path('docs/generate.py')['PAGES'][{name!r}](), end='')"
    )
    generated = subprocess.check_output([sys.executable, "-X", "utf8", "-c", program], cwd=ROOT)
    page = (ROOT / "docs" / name).read_bytes()
    assert generated.splitlines() == page.splitlines(), "run `make docs`"
