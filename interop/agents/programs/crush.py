"""Crush, on Anthropic's API. It keeps its database in the project, and resumes from a picker."""

import contextlib
import sqlite3
import time

from interop.agents.program import KEY, Program, call, column, write
from interop.toolbox import conda


class Crush(Program):
    name = command = "crush"
    store, stored_files = "../shop/.crush", ("crush.db",)
    stored_tables = ("goose_db_version", "sessions", "messages")
    added_text = (
        "<system_reminder>.*?</system_reminder>",
        "^Here is the media content from the tool result:$",
        r"^\[Image/media content loaded - see attached file\]$",
    )

    def install(self):
        # The newer releases on npm download their binary when they first run.
        return [conda("crush", "crush=0.46.1") / "crush"]

    def configure(self, home, project, url):
        model = {
            "id": "claude-sonnet-4-5",
            "name": "Mock",
            "context_window": 200000,
            "default_max_tokens": 4000,
            "supports_attachments": True,
        }
        provider = {"type": "anthropic", "base_url": url, "api_key": KEY, "models": [model]}
        choice = {"provider": "mock", "model": model["id"]}
        settings = {"providers": {"mock": provider}, "models": {"large": choice, "small": choice}}
        write(home / ".config/crush/crush.json", settings)
        self._database = project / ".crush/crush.db"
        write(project / ".crush/init", "")  # or it offers to describe the project first
        return {"CRUSH_DISABLE_PROVIDER_AUTO_UPDATE": "1", "CRUSH_DISABLE_METRICS": "1"}

    def start(self, prompt):
        return ["run", "-q", prompt]

    def resume(self, conversation, prompt):
        """The picker shows no ids, so the session is made its first entry: the last changed."""
        with contextlib.closing(sqlite3.connect(self._database)) as db, db:
            # A trigger sets the time of a changed session to the present second.
            time.sleep(1.1)
            db.execute("UPDATE sessions SET cost = cost WHERE id = ?", [conversation])
        return ["--yolo"]

    def resume_on_screen(self, screen, prompt):
        self._open_latest(screen)
        screen.submit(prompt)

    def _open_latest(self, screen):
        self._open_picker(screen)
        screen.press("Enter")
        screen.wait_until_gone("Sessions")

    def conversations(self, machine):
        query = "SELECT id FROM sessions WHERE parent_session_id IS NULL ORDER BY rowid"
        return column(machine.project / ".crush/crush.db", query)

    def listing(self, machine, title):
        with machine.screen("crush") as screen:
            self._open_picker(screen)
            return screen.wait_for(title)

    def _open_picker(self, screen):
        screen.wait_for("ctrl+")
        screen.press("C-s")
        screen.wait_for("Sessions")

    def shell(self, command):
        return call("bash", command=command, description="Run a command")

    def file_calls(self, path):
        return [
            call("write", file_path=path, content="one\n"),
            call("view", file_path=path),
            call("edit", file_path=path, old_string="one", new_string="two"),
        ]

    def view_image(self, path):
        return call("view", file_path=path)

    def delegate(self, task):
        return call("agent", prompt=task)

    def compact(self, machine, conversation, summary):
        script = [{"blocks": [{"text": summary}], "side": True}]
        with machine.screen("crush", script=script) as screen:
            self._open_latest(screen)
            screen.press("C-p")
            screen.wait_for("Commands")
            screen.submit("Summarize")
            screen.wait_for(summary)
            screen.wait_until_still()


PROGRAM = Crush()
