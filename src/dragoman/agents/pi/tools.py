"""pi's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.toolset import ToolRow, Toolset

TOOLSET: Final = Toolset(
    "pi",
    "AGENTS.md",
    rows=(
        ToolRow("bash", Shell, {"command": "command"}, advice=("timeout",)),
        ToolRow(
            "powershell", Shell, {"command": "command"}, advice=("timeout",), shell="powershell"
        ),
        ToolRow("read", ReadFile, {"path": "path", "offset": "first_line", "limit": "line_count"}),
        ToolRow("write", WriteFile, {"path": "path", "content": "content"}),
        ToolRow(
            "edit", EditFile, {"path": "path", "edits": [{"oldText": "old", "newText": "new"}]}
        ),
        ToolRow("edit", EditFile, {"path": "path", "oldText": "old", "newText": "new"}),
    ),
    other_tools=("codemode", "find", "grep", "ls", "tool_search"),
)
