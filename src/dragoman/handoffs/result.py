"""What a handoff gives back."""

from __future__ import annotations

import os
import shlex

from dragoman.agents.store import SessionRef
from dragoman.files import is_same_file
from dragoman.ir import json
from dragoman.ir.extensions import Frozen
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
        command = shlex.join(self.arguments)
        if is_same_file(self.cwd, os.curdir):
            return command
        return f"cd {shlex.quote(self.cwd)} && {command}"

    def to_json(self) -> json.JsonDict:
        return {
            "id": self.id,
            "tool": self.tool,
            "path": self.path,
            "cwd": self.cwd,
            "command": self.command,
            "new": self.new,
            "remarks": self.remarks,
            "report": self.report.to_json(),
        }
