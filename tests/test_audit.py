import json

from tests.support.command import dragoman
from tests.support.opencode import build_database
from tests.support.recordings import RECORDINGS, SHOP, TOOLS, lay_out, recording


def audited(*paths, status=0):
    result = json.loads(dragoman("audit", *paths, "--json", status=status).stdout)
    counts = {
        (row["level"], row["type"]): (row["modelled"], row["unmodelled"], row["damaged"])
        for row in result["types"]
    }
    return result, counts


def test_a_change_of_format_shows_as_rows_of_its_own(tmp_path):
    source = recording("claude-code", "plain").path
    blocks = [{"type": "hologram"}, {"type": "text", "text": 7}, {"type": "text", "text": "Hi"}]
    news = [
        {"type": "telepathy", "subtype": "faint"},
        {"type": "user", "message": {"role": "user", "content": blocks}},
    ]
    path = tmp_path / "changed.jsonl"
    path.write_bytes(source.read_bytes() + "\n".join([*map(json.dumps, news), '{"torn']).encode())
    before, after = audited(source)[1], audited(path)[1]
    assert after["record", "telepathy/faint"] == after["block", "hologram"] == (0, 1, 0)
    assert after["record", "(not JSON)"] == (0, 0, 1)
    assert after["block", "text"] == (before["block", "text"][0] + 1, 0, 1)
    records = sum(sum(count) for (level, _), count in after.items() if level == "record")
    assert records == len(path.read_bytes().split(b"\n"))


def test_a_folder_is_walked_and_other_files_in_it_are_named():
    result, _ = audited(RECORDINGS)
    assert result["files"].keys() >= set(TOOLS)
    assert any(each["path"].endswith("rows.json") for each in result["skipped"])
    assert not any(row["damaged"] for row in result["types"])


def test_without_a_path_it_reads_the_whole_machine(home):
    dragoman("audit", status=1)
    for tool in set(TOOLS) - {"opencode"}:
        lay_out(tool, "tools", home, SHOP)
    build_database(home, "tools")
    assert audited()[0]["files"] == dict.fromkeys(TOOLS, 1)
    assert b"pi, 1 file" in dragoman("audit").stdout


def test_a_named_file_that_cannot_be_read_stops_no_other(tmp_path):
    result, _ = audited(tmp_path / "missing.jsonl", recording("pi", "plain").path, status=2)
    assert result["files"] == {"pi": 1}
