"""pi's folder: `sessions/--<working folder>--/<time>_<id>.jsonl`, with no index."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from dragoman.agents.destination import Destination
from dragoman.agents.home import SessionRef, SessionStore, folder_test
from dragoman.agents.lines import objects_in
from dragoman.agents.peek import Peek, files_in, finder, lines_with
from dragoman.agents.pi.blocks import NAME
from dragoman.agents.replay import text_or_none
from dragoman.errors import InputError, RefusedError
from dragoman.ir import json

_MAX_NAME_BYTES: Final = 255
_LINES_TO_HEADER: Final = 4


def folder_name(cwd: str) -> str:
    inner = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", os.path.realpath(cwd)))
    return f"--{inner}--"


class PiHome(SessionStore):
    tool = NAME
    # A model of unstated size has 128,000 tokens, and pi compacts 16,384 short of that.
    token_budget = 90_000
    has_subagents = False

    @property
    def root(self) -> Path:
        folder = os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent"
        return Path(os.path.expanduser(folder)).absolute()

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        is_wanted = folder_test(cwd)
        sessions, chosen = self.root / "sessions", self._chosen_folder(cwd or ".")
        usual = sessions.glob("*") if cwd is None else [sessions / folder_name(cwd)]
        for folder in dict.fromkeys([*usual, *filter(None, [chosen])]):
            for path, modified in files_in(folder, lambda name: name.endswith(".jsonl")):
                header = _header(path)
                session, where = text_or_none(header.get("id")), text_or_none(header.get("cwd"))
                # Two working folders can share one name here.
                if session and is_wanted(where or cwd):
                    yield SessionRef(NAME, session, path, modified)

    def _settings(self, cwd: str) -> json.JsonDict:
        """The person's settings under the project's. Like pi, it passes over a broken file."""
        paths = (self.root / "settings.json", Path(cwd, ".pi", "settings.json"))
        texts = [path.read_bytes() for path in paths if os.path.isfile(path)]
        found = objects_in(text.removeprefix(b"\xef\xbb\xbf") for text in texts)
        return {key: value for settings in found for key, value in settings.items()}

    def _chosen_folder(self, cwd: str) -> Path | None:
        """The one folder that the person may have chosen for the sessions of every project."""
        chosen = os.environ.get("PI_CODING_AGENT_SESSION_DIR") or text_or_none(
            self._settings(cwd).get("sessionDir")
        )
        return None if chosen is None else Path(cwd, os.path.expanduser(chosen)).absolute()

    def configured(self, destination: Destination) -> Destination:
        settings = self._settings(destination.cwd or ".")
        return replace(
            destination,
            provider=destination.provider or text_or_none(settings.get("defaultProvider")),
            model=destination.model or text_or_none(settings.get("defaultModel")),
        )

    def locate(self, destination: Destination) -> SessionRef:
        cwd = destination.cwd or "."
        folder = self._chosen_folder(cwd) or self.root / "sessions" / folder_name(cwd)
        if len(os.fsencode(folder.name)) > _MAX_NAME_BYTES:
            raise RefusedError(f"pi cannot keep sessions for {cwd}: its path is too long")
        name = f"{re.sub('[:.]', '-', destination.time)}_{destination.id}.jsonl"
        return SessionRef(NAME, destination.id, str(folder / name), 0)

    def resume_command(self, stored: SessionRef) -> list[str]:
        return ["pi", "--session", stored.id]


def _header(path: str) -> json.JsonDict:
    try:
        with Peek(path) as peek:
            lines = islice(lines_with(peek.chunks(), finder(b"{")), _LINES_TO_HEADER)
            first = next(objects_in(line for _, line in lines), {})
    except (InputError, OSError):
        return {}
    return first if first.get("type") == "session" else {}
