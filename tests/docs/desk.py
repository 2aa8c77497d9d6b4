"""The machine of the manual's reader: a home with the conversations and files that pages name."""

import os
import shutil
import sys
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from dragoman import catalog
from dragoman.handoffs.transfer import handoff
from tests.docs.pages import example_with
from tests.mcp.listening import free_port, listening
from tests.support.read_only import chatgpt, export
from tests.support.recordings import lay_out, recording
from tests.support.samples import ROOT

TOKEN = "the-token-in-the-file"
_REQUEST = '{"messages": [{"role": "user", "content": "Hello"}]}'


class Desk(ExitStack):
    """Makes `home` this process's home, and `~/shop` its folder."""

    def __init__(self, home, monkeypatch):
        super().__init__()
        self.home, self.port, self._far = home, free_port(), None
        path = os.pathsep.join([f"{home}/bin", str(Path(sys.executable).parent), os.defpath])
        for name, value in {"HOME": str(home), "PATH": path, "TZ": "UTC", "PAGER": "cat"}.items():
            monkeypatch.setenv(name, value)
        (home / "shop").mkdir()
        monkeypatch.chdir(home / "shop")
        _add_conversations(home)
        _add_files(home)

    def localized(self, text):
        """`text`, with the addresses that a page makes up replaced by some that exist."""
        text = text.replace("8000", str(self.port)).replace('"/data', f'"{self.home}/data')
        if "https://example.com" in text:
            self._far = self._far or self.serve()
            text = text.replace("https://example.com", self._far.url.removesuffix("/mcp"))
        return text

    def serve(self, **keywords):
        """The README's server, on HTTP."""
        program = f"from server import server; server.run(port={{port}}, **{keywords})"
        return self.enter_context(listening("python", "-c", program))


def _add_conversations(home):
    """195f33c3 breaks off at a call. Handoff 3f2a9c0d11e4 took 84e6eb93 to Codex, as 7c0e52d1."""
    (broken,) = lay_out("claude-code", "tools", home, home / "shop")
    broken.write_bytes(b"".join(broken.read_bytes().splitlines(keepends=True)[:42]))
    _date(broken, "2026-03-02T16:40Z")

    lay_out("claude-code", "interactive", home, home / "shop")
    original = catalog.resolve("84e6eb93")
    _date(original.path, "2026-03-01T09:00Z")
    new_id, now = "7c0e52d1-5b1e-4c57-9a40-3f2a9c0d11e4", "2026-03-01T09:12:00Z"
    _date(handoff(original, to="codex", new_id=new_id, now=now).path, now)


def _date(path, when):
    os.utime(path, (datetime.fromisoformat(when).timestamp(),) * 2)


def _add_files(home):
    talk = recording("codex", "tools").path.read_text("utf-8")
    files = {
        "shop/server.py": example_with("server.run()", "README.md").text,
        "shop/token.txt": f"{TOKEN}\n",
        "shop/talk.jsonl": talk,
        "shop/request.json": _REQUEST,
        "shop/corpus/talk.jsonl": talk,
        "shop/more/request.json": _REQUEST,
        "data/corpus/talk.jsonl": talk,
        "bin/gemini": "#!/bin/sh\n",  # stands in for the agent that `--launch` starts
    }
    conversations = [chatgpt("6b0f0d9c", "An invoice"), chatgpt("91c2e7aa", "A cart")]
    export(home / "shop/export.zip", {"conversations.json": conversations})
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, "utf-8")
    (home / "bin/gemini").chmod(0o755)
    shutil.copytree(ROOT / "examples", home / "shop/examples")
