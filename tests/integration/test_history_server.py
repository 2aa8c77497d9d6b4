"""`dragoman mcp`: other agents' conversations, masked and in bounded pages."""

import asyncio
import re

import pytest

import dragoman
from dragoman.integration.history_server import history_server
from dragoman.integration.masked_history import PAGE_CHARACTERS
from dragoman.mcp import Client
from tests.support.command import DRAGOMAN
from tests.support.sharing import TOKEN, call, claude_lines, noise, result

ID = "00000001-0000-4000-8000-000000000000"


@pytest.fixture
def talk(home):
    """Writes a Claude Code conversation that was held in a folder of the home."""

    def write(*messages, folder="shop", id=ID):
        (cwd := home / folder).mkdir(exist_ok=True)
        project = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(cwd))
        project.mkdir(parents=True, exist_ok=True)
        (project / f"{id}.jsonl").write_text(claude_lines(messages, cwd=str(cwd)))
        return project / f"{id}.jsonl"

    return write


@pytest.fixture
def ask(home):
    def call_tool(tool, server=None, **arguments):
        async def main():
            async with Client(server or history_server(str(home / "shop"))) as client:
                return await client.call_tool(tool, arguments)

        answer = asyncio.run(main())
        return ("error: " if answer.is_error else "") + answer.as_text()

    return call_tool


def test_a_conversation_is_listed_found_and_read(talk, ask):
    talk(("user", "Round the total"), ("assistant", "The cart now rounds it."))
    assert re.fullmatch(f"{ID}  claude-code  .* UTC  Round the total", ask("list"))
    assert "  2. assistant: The cart now rounds it." in ask("search", query="cart total")
    assert ask("read", id=ID[:8], start=-1) == "--- 2 of 2: assistant\nThe cart now rounds it."


def test_another_folder_is_out_of_reach_without_all(talk, ask, home):
    path = talk(("user", "Private plans"), folder="diary")
    assert "Private" not in ask("list") + ask("search", query="plans")
    for reference in (ID, str(path), ""):
        assert ask("read", id=reference).startswith("error: no conversation in this repository")
    assert "Private plans" in ask("read", [*DRAGOMAN, "mcp", "--all"], id=ID)


def test_no_tool_gives_a_secret_away(talk, ask):
    password = noise(24)
    talk(
        ("user", f"{'word ' * 36}{TOKEN}"),
        ("assistant", f"Trying {password} on the database"),
        ("user", f"DB_PASSWORD={password}"),
    )
    told = ask("list") + ask("search", query="database") + ask("read", id=ID)
    assert "[REDACTED:password] on the database" in told
    assert TOKEN[4:12] not in told and password[:8] not in told
    assert ask("search", query=password[:8]).startswith("No conversation")


def test_pages_are_bounded_and_together_hold_everything(talk, ask):
    texts = ["first " * 6000, "second " * 10, "third " * 2000, "fourth " * 1000]
    talk(*zip(["user", "assistant"] * 2, texts, strict=True))
    position, bodies = {}, []
    while position is not None:
        page = ask("read", id=ID, **position)
        assert len(page) < PAGE_CHARACTERS + 100
        body, _, more = page.partition("\n[To read on: ")
        position = {k: int(v) for k, v in re.findall(r"(\w+)=(\d+)", more)} or None
        bodies.append(re.sub(r"\n?--- .*\n", "", body))
    assert "".join(bodies) == "".join(texts)


def test_what_fitting_cut_can_be_read_after_the_source_is_gone(talk, ask, home):
    source = talk(
        ("user", "Read it"),
        ("assistant", [call("a", "Bash", command="cat log")]),
        ("user", [result("a", "line\n" * 2500 + "The needle")]),
        *[("assistant", "Done"), ("user", "Thanks"), ("assistant", "Welcome")],
    )
    with open(dragoman.handoff(ID, to="pi", max_tokens=1000).path) as file:
        copy = file.read()
    source.unlink()
    entry, number = re.search(r"archive show (\w+) (\d+)", copy).groups()
    assert "The needle" not in copy and "The needle" in ask("read", id=entry, start=int(number))
    assert ask("read", history_server(str(home)), id=entry).startswith("error: ")
