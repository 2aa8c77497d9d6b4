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


def test_the_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "docs/generate.py"], capture_output=True, text=True, check=True
    )
    assert generated.stdout == (ROOT / "docs/reference.md").read_text("utf-8"), "run `make docs`"
