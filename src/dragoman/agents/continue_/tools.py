"""The tools of Continue's CLI."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.toolset import Template, ToolRow, Toolset

_EDIT: Final[dict[str, Template]] = {
    "old_string": "old",
    "new_string": "new",
    "replace_all": "replace_all",
}

TOOLSET: Final = Toolset(
    "Continue",
    "AGENTS.md",
    rows=(
        ToolRow("Bash", Shell, {"command": "command"}, advice=("timeout",), shell=None),
        ToolRow("Read", ReadFile, {"filepath": "path"}),
        ToolRow("Write", WriteFile, {"filepath": "path", "content": "content"}),
        ToolRow("Edit", EditFile, {"file_path": "path", **_EDIT}),
        ToolRow("MultiEdit", EditFile, {"file_path": "path", "edits": [_EDIT]}),
    ),
    other_tools=(
        "AskQuestion",
        "CheckBackgroundJob",
        "Checklist",
        "Diff",
        "Exit",
        "Fetch",
        "List",
        "Search",
        "Skills",
        "Subagent",
    ),
    arguments_as_text=True,
)
