import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from threading import Timer

import pytest

from dragoman.mcp import Client
from dragoman.mcp.transports.stdio import buffers
from tests.mcp.test_http_pool import BLOCKING
from tests.support.command import DRAGOMAN, dragoman
from tests.support.systems import windows_only

SERVER = ["--", sys.executable, "-S", str(Path(__file__).with_name("unruly_server.py"))]
EXITS = [sys.executable, "-S", "-c", "raise SystemExit(1)"]
INFO = {"name": "test", "version": "1"}
HELLO = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": INFO}

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def line(id, method, params):
    request = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    return json.dumps(request).encode() + b"\n"


def call(id, tool, words=""):
    return line(id, "tools/call", {"name": tool, "arguments": {"words": words}})


class Bridge(subprocess.Popen):
    """The command. No one reads its standard error."""

    def write(self, data):
        self.stdin.write(data)
        self.stdin.flush()

    def read(self):
        return json.loads(self.stdout.readline())

    def call(self, tool, words=""):
        self.write(call(1, tool, words))
        answer = self.read()
        return answer["result"]["content"][0]["text"] if "result" in answer else answer["error"]

    def peak_megabytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text("utf-8")
        return int(status.partition("VmHWM:")[2].split()[0]) >> 10


def shim(folder, command):
    """A `.cmd` file and a shell script of one name, as npm installs them. Returns that name."""
    folder.mkdir()
    (folder / "shim.cmd").write_text(f"@ECHO off\n{subprocess.list2cmdline(command)} %*\n")
    (folder / "shim").write_text("#!/bin/sh\n")
    return str(folder / "shim")


@pytest.fixture
def bridge(tmp_path):
    """On Windows the server is behind a shim, and so is the bridge's grandchild."""
    server = ["--", shim(tmp_path / "bin", SERVER[1:])] if sys.platform == "win32" else SERVER
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with Bridge([*DRAGOMAN, "bridge", "--stall-timeout", "1", *server], **streams) as process:
        deadline = Timer(30, process.kill)
        deadline.start()
        process.write(line(0, "initialize", HELLO))
        assert process.read()["result"]["protocolVersion"] == "2024-11-05"
        yield process
        deadline.cancel()
        process.kill()


def is_running(pid):
    if sys.platform == "win32":
        import _winapi

        try:
            process = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(pid))
        except OSError:
            return False
        return _winapi.WaitForSingleObject(process, 0) == _winapi.WAIT_TIMEOUT
    try:
        return Path(f"/proc/{pid}/stat").read_text("utf-8").rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_piped_input_is_answered_and_losses_are_reported(tmp_path):
    report = tmp_path / "report.jsonl"
    session = line(0, "initialize", HELLO) + call(1, "audio") + call(2, "audio").rstrip()
    done = dragoman("bridge", "--report", report, *SERVER, stdin=b"\xef\xbb\xbf" + session)
    assert [json.loads(each)["id"] for each in done.stdout.splitlines()] == [0, 1, 2]
    assert done.stderr.count(b"audio-to-resource") == 1
    steps = [json.loads(each) for each in report.read_text("utf-8").splitlines()]
    assert [(step["rule"], step["path"], step["loss"]) for step in steps] == 2 * [
        ("audio-to-resource", "/result/content/0", "flagged")
    ]


def test_input_may_be_a_file(tmp_path):
    (tmp_path / "in").write_bytes(line(0, "initialize", HELLO).replace(b"\n", b"\r\n\r\n"))
    with open(tmp_path / "in") as file:
        done = subprocess.run([*DRAGOMAN, "bridge", *SERVER], stdin=file, capture_output=True)
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "unruly"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["python server.py"], "each word of a command by itself"),
        ([__file__], "put its interpreter first"),
        (["localhost:8000/mcp?key=hunter2"], "localhost:...: a URL starts with http://"),
        (["--token-file", "token", "true"], "--token-file has no effect without --listen"),
        (["--headers-file", "headers", "true"], "--headers-file has no effect without a URL"),
        (["--stall-timeout", "-1", "true"], "above 0"),
    ],
)
def test_a_mistaken_command_line_gets_advice(words, advice):
    assert advice in dragoman("bridge", *words, status=2).stderr.decode()


def test_a_command_that_cannot_run():
    assert b"cannot run /no/such" in dragoman("bridge", "--", "/no/such", status=2).stderr
    done = dragoman("bridge", "--", *EXITS, stdin=line(0, "initialize", HELLO))
    assert "exited with status 1" in json.loads(done.stdout)["error"]["message"]
    assert b"cannot reach the server" in dragoman("probe", "--", *EXITS, status=1).stderr


def test_a_server_that_dies_is_started_again(bridge):
    assert bridge.call("die")["message"] == "the server exited with status 3"
    assert bridge.call("echo", "back") == "back"


def test_bad_lines_from_the_server_cost_only_themselves(bridge):
    assert bridge.call("noise", "heard") == "heard"
    assert "not valid JSON" in bridge.call("torn")["message"]
    assert "malformed" in bridge.call("malformed")["message"]
    assert bridge.call("echo", "\ud83d\u2028" * 100_000) == "\ud83d\u2028" * 100_000


def test_bad_lines_from_the_client_cost_only_themselves(bridge):
    deep = b"[" * 100_000 + b"\n"
    bridge.write(b"\0\xff\n" + deep + call(7, "echo")[:-9] + b'\n{"id": 8}\n')
    answers = [bridge.read() for _ in range(4)]
    assert [(each["id"], each["error"]["code"]) for each in answers] == [
        (None, -32700),
        (None, -32700),
        (7, -32700),
        (8, -32600),
    ]
    assert bridge.call("echo", "fine") == "fine"


@linux_only
def test_a_flood_on_standard_error(bridge):
    assert bridge.call("flood", "through") == "through"
    assert bridge.peak_megabytes() < 50


@linux_only
@pytest.mark.parametrize(("tool", "size"), [("stall", 1), ("stall", 1 << 20), ("shut", 1)])
def test_a_server_that_stops_reading(bridge, tool, size):
    bridge.call(tool)
    time.sleep(0.05)
    for id in range(100):
        bridge.write(call(id, "stall", "x" * size))
    answers = [bridge.read() for _ in range(100)]
    assert sorted(answer["id"] for answer in answers) == list(range(100))
    assert sum("error" in answer for answer in answers) >= 98
    assert bridge.peak_megabytes() < 120


@linux_only
def test_a_client_that_reads_slowly_holds_the_server_back(bridge):
    bridge.write(call(1, "chatter", "done"))
    time.sleep(0.5)
    assert bridge.peak_megabytes() < 60
    assert sum(1 for _ in iter(lambda: "method" in bridge.read(), False)) == 100


@pytest.mark.skipif(sys.platform == "darwin", reason="reads /proc")
@pytest.mark.parametrize("how", ["input ends", "terminate", "kill"])
def test_no_child_outlives_the_bridge(bridge, how):
    children = bridge.call("spawn").split()
    assert all(map(is_running, children))
    {"input ends": bridge.stdin.close, "terminate": bridge.terminate, "kill": bridge.kill}[how]()
    is_killed = how == "kill" or (how == "terminate" and sys.platform == "win32")
    assert bool(bridge.wait()) == is_killed
    deadline = time.monotonic() + 10
    while any(map(is_running, children)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("piece", [1, 7, 1 << 16])
def test_lines_however_they_are_cut(monkeypatch, piece):
    monkeypatch.setattr(buffers, "_FIRST_BYTES", 512)
    monkeypatch.setattr(buffers, "MAX_LINE_BYTES", 2048)
    lines = [b"a", b"", b"b" * 2000, b"<" + b"c" * 9000 + b">", b"d" * 511, b"last"]
    data, seen = b"\n".join(lines), []
    buffer = buffers.LineBuffer(
        lambda line: seen.append(bytes(line)),
        lambda ends: seen.append(ends.replace(b"c", b"")),
        lambda: seen.append("end"),
    )
    while data:
        space = buffer.free_space()
        count = min(piece, len(space), len(data))
        space[:count], data = data[:count], data[count:]
        buffer.commit(count)
    buffer.commit(0)
    assert seen == [*lines[:3], b"<>", *lines[4:], "end"]


def test_probe():
    found = json.loads(dragoman("probe", "--json", *SERVER).stdout)
    assert found["revisions"] == ["2025-06-18"]
    assert (found["capabilities"], found["offers"]) == ({"tools": {}}, {"tools": 1})
    losses = {name: [each["rule"] for each in c["losses"]] for name, c in found["clients"].items()}
    assert (losses["2024-11-05"], losses["2026-07-28"]) == (["drop-title"], [])
    assert "audio" in found["clients"]["2024-11-05"]["lacks"]
    assert b"drop-title" in dragoman("probe", *SERVER).stdout


@pytest.mark.parametrize(("page", "offers"), [("1", b"none"), ("2", b"tools 2 or more")])
def test_probe_shows_a_list_that_broke_off(page, offers):
    shown = dragoman("probe", "--", *BLOCKING, page, status=1).stdout
    assert b"Offers:       " + offers in shown
    assert f"tools/list, page {page}: database is down".encode() in shown
    found = json.loads(dragoman("probe", "--json", "--", *BLOCKING, page, status=1).stdout)
    assert [error["page"] for error in found["errors"]] == [int(page)]


@windows_only("batch files")
def test_a_shim_on_the_path_gets_each_argument_as_it_is(tmp_path, monkeypatch):
    source = tmp_path / "server.py"
    source.write_text(
        "import sys\nfrom dragoman.mcp import Server\n"
        "Server('s', instructions=repr(sys.argv[1:])).run()"
    )
    shim(tmp_path / "R&D tools", [sys.executable, str(source)])
    monkeypatch.setenv("PATH", str(tmp_path / "R&D tools"), prepend=os.pathsep)
    words = ["two words", "a&b|c>d^e", "", "C:\\My Files\\", "(é)!", '{"a": "b"}', "%PATH%", "50%"]

    async def main():
        async with Client(["shim", *words]) as client:
            return client.greeting.instructions

    assert asyncio.run(main()) == repr(words)
