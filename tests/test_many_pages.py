"""Exporting many conversations gives readable names and an index."""

import re
from urllib.parse import unquote

import pytest

from tests.support.command import in_process
from tests.support.opencode import build_database
from tests.support.recordings import SHOP, lay_out, recording
from tests.support.sharing import TOKEN, claude_lines

ID = "00000001-0000-4000-8000-000000000000"


def export(*words, status=0):
    return in_process("convert", *words, "--jobs", "1", status=status)


def test_every_conversation_gets_a_page_named_by_its_title(home, tmp_path):
    lay_out("claude-code", "tools", home, SHOP), lay_out("codex", "tools", home, SHOP)
    build_database(home, "plain")
    export("--all", "--to", "html", "-o", tmp_path)
    links = re.findall(r'href="\./(.*?)"', (tmp_path / "index.html").read_text("utf-8"))
    assert {tmp_path / unquote(link) for link in links} == set(tmp_path.glob("*/*.html"))
    assert len(links) == 3 and "claude-code/round-the-cart-total-to-cents-195f33c3.html" in links
    assert "3 skipped" in export("--all", "--to", "html", "-o", tmp_path).err


def test_several_ids_can_be_converted(home, tmp_path):
    ids = [recording(tool, "plain").id for tool in ("pi", "codex")]
    lay_out("pi", "plain", home, SHOP), lay_out("codex", "plain", home, SHOP)
    export(*ids, "--to", "ir", "-o", tmp_path)
    assert {path.name.partition(".")[0] for path in tmp_path.glob("*/*")} == set(ids)


@pytest.mark.parametrize(("target", "index"), [("html", "index.html"), ("markdown", "index.md")])
def test_a_title_is_masked_and_stays_text_in_names_and_index(tmp_path, target, index):
    (inputs := tmp_path / "in").mkdir()
    for name in (ID, "my notes"):
        prompt = f"../<b>Use</b> [it](x) {TOKEN}"
        (inputs / f"{name}.jsonl").write_text(claude_lines([("user", prompt)]))
    export(inputs, "--to", target, "-o", tmp_path / "out")
    stems = {path.stem for path in (tmp_path / "out").glob("[!.]*")}
    assert stems == {"index", "my notes", "b-use-b-it-x-redacted-github-pat-00000001"}
    text = (tmp_path / "out" / index).read_text("utf-8")
    assert TOKEN not in text and "<b>Use" not in text and "./my%20notes." in text


def test_an_index_of_the_users_own_is_not_replaced(tmp_path, home):
    lay_out("pi", "plain", home, SHOP)
    (tmp_path / "index.html").write_text("mine")
    export("--all", "--to", "html", "-o", tmp_path)
    assert (tmp_path / "index.html").read_text("utf-8") == "mine"
