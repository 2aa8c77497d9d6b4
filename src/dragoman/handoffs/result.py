"""What a handoff gives back."""

from __future__ import annotations

from dragoman.agents.store import SessionRef
from dragoman.ir import json
from dragoman.ir.extensions import Frozen
from dragoman.launch import shell_command
from dragoman.lowering.report import TranslationReport


class HandoffResult(Frozen, frozen=True):
    """Where a conversation now is, and how to carry on in it."""

    session: SessionRef
    cwd: str
    arguments: list[str]
    """The program that resumes it in `cwd`, and its arguments."""
    report: TranslationReport
    remarks: list[str]
    """Sentences that the user should read."""
    new: bool = True
    """False if the agent already had the conversation, so that nothing was written."""
    dry_run: bool = False
    source: str = ""
    """The agent or the format that it came from."""
    title: str | None = None
    tokens: int | None = None
    """About how much of the model's `window` a new copy takes."""
    window: int | None = None

    @property
    def id(self) -> str:
        return self.session.id

    @property
    def tool(self) -> str:
        return self.session.tool

    @property
    def path(self) -> str:
        return self.session.path

    @property
    def command(self) -> str:
        """What resumes the conversation from the present folder, for a shell."""
        return shell_command(self.arguments, self.cwd)

    def to_json(self) -> json.JsonDict:
        return {
            "id": self.id,
            "tool": self.tool,
            "path": self.path,
            "cwd": self.cwd,
            "command": self.command,
            "new": self.new,
            "dry_run": self.dry_run,
            "from": self.source,
            "title": self.title,
            "tokens": self.tokens,
            "window": self.window,
            "remarks": self.remarks,
            "report": self.report.to_json(),
        }
