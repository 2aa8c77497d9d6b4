"""Published servers behind a bridge without flags, for the Python SDK's clients."""

import subprocess

import pytest

from interop.mcp_peers import HERE, fastmcp_python, published
from interop.mcp_stdio.tours import BRIDGE, case, since, what_works
from tests.mcp.listening import listening
from tests.mcp.official import MODERN, REVISIONS

OLDEST, _, WITH_FORMS, WITH_TASKS, _ = REVISIONS
QUICK = {("filesystem", MODERN), ("time", OLDEST)}


def errands(folder):
    """For each server: its arguments, and calls with a text that each result must hold."""
    note = str(folder / "note.txt")
    ada = {"name": "Ada", "entityType": "person", "observations": ["écrit"]}
    thought = {"thought": "a", "nextThoughtNeeded": False, "thoughtNumber": 1, "totalThoughts": 1}
    zones = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    return {
        "filesystem": (
            [folder],
            ("write_file", {"path": note, "content": "héllo"}, "note.txt"),
            ("read_text_file", {"path": note}, "héllo"),
        ),
        "memory": (
            [],
            ("create_entities", {"entities": [ada]}, "Ada"),
            ("read_graph", {}, "écrit"),
        ),
        "sequential-thinking": ([], ("sequentialthinking", thought, '"thoughtHistoryLength": 1')),
        "git": ([], ("git_status", {"repo_path": str(folder)}, "No commits yet")),
        "time": ([], ("convert_time", zones, "T21:00:00+09:00")),
    }


@pytest.mark.parametrize(
    ("name", "client"),
    [
        case(name, client, quick=(name, client) in QUICK)
        for name in ("filesystem", "memory", "sequential-thinking", "git", "time")
        for client in REVISIONS
    ],
)
def test_a_reference_server(name, client, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMORY_FILE_PATH", str(tmp_path / "memory.jsonl"))
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    arguments, *steps = errands(tmp_path)[name]
    calls = {tool: given for tool, given, _ in steps}
    texts = what_works(calls, client, *BRIDGE, "--", *published(name), *arguments)
    for tool, _, expected in steps:
        assert expected in texts[tool]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["stdio", "http"])
@pytest.mark.parametrize("client", REVISIONS)
def test_fastmcp(client, way, monkeypatch):
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    monkeypatch.setenv("TICK_RUN_AGAIN", "1")
    calls = {"primes": {"below": 8}, "introduce": {}, "recall": {}}
    server = [fastmcp_python(), HERE / "server_fastmcp.py"]
    if way == "stdio":
        texts = what_works(calls, client, *BRIDGE, "--", *server)
    else:
        with listening(*server, "{port}") as remote:
            texts = what_works(calls, client, *BRIDGE, remote.url)
    assert texts["primes"] == "[2,3,5,7]"
    can_be_asked = since(client, WITH_FORMS)
    assert texts["recall"] == ("Ada" if can_be_asked else "no one")
