"""Every example in the manual runs: here, or in `interop/manual` if it needs other programs."""

import subprocess

import pytest

from tests.docs.desk import Desk
from tests.docs.pages import PAGES, examples
from tests.docs.running import run_examples
from tests.support.systems import posix_only

pytestmark = posix_only("`sh`, for which the manual is written")


@pytest.fixture
def desk(home, monkeypatch):
    with Desk(home, monkeypatch) as desk:
        yield desk


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, desk):
    run_examples([each for each in examples(page) if not each.is_outside], desk)


@pytest.mark.parametrize(
    "block",
    [
        "sh\ndragoman show no-such-id",
        "sh\ndragoman --version  # exits with 1",
        "console\n$ echo one two\none…three",
        "python\nprint(1)  # 2",
        "yaml\nnothing: runs this",
    ],
)
def test_a_wrong_example_fails(block, desk, tmp_path):
    (page := tmp_path / "page.md").write_text(f"```{block}\n```\n", "utf-8")
    with pytest.raises(AssertionError):
        run_examples(examples(page), desk)


def test_the_demo_runs(desk):
    printed = subprocess.check_output(["sh", "examples/demo.sh"], text=True)
    assert "codex resume " in printed
    assert "claude --resume " in printed
