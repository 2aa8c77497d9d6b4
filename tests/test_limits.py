"""The limits of docs/limits.md, at their real values, with little memory and CPU time."""

import base64
import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from zlib import compress, crc32

import pytest

from tests.support import read_only
from tests.support.command import DRAGOMAN
from tests.support.recordings import recording
from tests.support.transcripts import dumped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

MEMORY_BYTES, CPU_SECONDS = 1 << 30, 20
PI = recording("pi", "plain").path.read_bytes()


def set_caps():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def capped(*words, status):
    done = subprocess.run([*DRAGOMAN, *map(str, words)], capture_output=True, preexec_fn=set_caps)
    assert done.returncode == status, done.stderr.decode()
    return done


def refusal(*words):
    return capped(*words, status=2).stderr.decode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "input"


def write_sparse(path, start, size):
    """Zeros follow `start`, and take no room on the disk."""
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def request_with(*blocks):
    return dumped({"max_tokens": 1, "messages": [{"role": "user", "content": list(blocks)}]})


def test_a_line_of_over_256_mib_is_refused_with_its_number(path):
    write_sparse(path, PI, 8 << 30)
    number = len(PI.splitlines()) + 1
    assert f"line {number} of {path} is over the limit" in refusal("convert", path, "--to", "codex")


def test_a_document_of_over_1_gib_is_refused_before_it_is_read(path):
    write_sparse(path, b'{"messages": [', (1 << 30) + 1)
    assert "1 GiB" in refusal("convert", path, "--from", "anthropic", "--to", "gemini")


def test_a_zip_that_unpacks_to_over_200_times_its_size_is_refused(path):
    read_only.export(path, {"conversations.json": b"[" + b" " * (17 << 20)})
    assert "over 200 times its size" in refusal("list", path)


def test_a_document_that_is_nested_too_deeply_is_refused(path):
    path.write_bytes(b'{"messages":' + b"[" * 1_000_000)
    assert "nested too deeply" in refusal("convert", path, "--to", "gemini")


def test_a_line_that_is_nested_too_deeply_is_kept_for_its_own_format(path):
    deep = b"[" * 100_000 + b"]" * 100_000 + b"\n"
    path.write_bytes(PI + deep)
    assert capped("convert", path, "--to", "pi", status=0).stdout.endswith(deep)


def test_a_backup_of_over_16_gib_is_refused_before_anything_is_written(path):
    shutil.copytree(Path(__file__).parent / "stored/backup-1", path)
    (file,) = path.glob("sessions/*/*/1.json")
    snapshot = json.loads(file.read_bytes())
    snapshot["transcript"]["blocks"] *= 16 << 10
    file.write_bytes(dumped(snapshot))
    assert "limit of 16 GiB" in capped("restore", path, status=1).stderr.decode()
    assert not (Path.home() / ".claude").exists()


def test_an_image_of_over_80_million_pixels_becomes_a_note(path):
    def chunk(kind, data):
        return len(data).to_bytes(4) + kind + data + crc32(kind + data).to_bytes(4)

    side = 9000
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", compress(bytes((side // 8 + 1) * side)))
    png = b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")
    image = {"mimeType": "image/png", "data": base64.b64encode(png).decode()}
    path.write_bytes(dumped({"contents": [{"role": "user", "parts": [{"inlineData": image}]}]}))
    done = capped("convert", path, "--to", "anthropic", "--allow", "all", status=0)
    assert b"image" in done.stdout and b"base64" not in done.stdout


def test_text_in_deeply_nested_markdown_is_still_shown(path):
    reply = {"role": "assistant", "content": "> " * 100_000 + "innermost"}
    path.write_bytes(dumped({"max_tokens": 1, "messages": [reply]}))
    assert b"innermost" in capped("convert", path, "--to", "html", "--no-redact", status=0).stdout


def test_a_report_lists_1000_steps_of_a_rule_and_counts_the_rest(path):
    result = {"type": "tool_result", "content": "seen"}
    path.write_bytes(request_with(*(result | {"tool_use_id": f"c{n}"} for n in range(3000))))
    report_path = path.with_name("report.json")
    capped("convert", path, "--to", "gemini", "--allow", "all", "--report", report_path, status=0)
    report = json.loads(report_path.read_bytes())
    rule = max(report["counts"], key=report["counts"].get)
    assert report["counts"][rule] == 3000
    counts = [step.get("count", 1) for step in report["steps"] if step["rule"] == rule]
    assert counts == [1] * 1000 + [2000]
