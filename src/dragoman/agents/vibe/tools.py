"""Mistral Vibe's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.todos import whole_list
from dragoman.agents.toolset import ToolRow, Toolset

TOOLSET: Final = Toolset(
    "Mistral Vibe",
    "AGENTS.md",
    rows=(
        ToolRow("bash", Shell, {"command": "command"}, advice=("timeout_seconds", "timeout")),
        # Its `offset` counts from zero, and so is no `first_line`.
        ToolRow(
            "read_file", ReadFile, {"path": "path", "limit": "line_count"}, assumed={"offset": 0}
        ),
        ToolRow("write_file", WriteFile, {"path": "path", "content": "content"}),
        ToolRow(
            "edit",
            EditFile,
            {
                "file_path": "path",
                "old_string": "old",
                "new_string": "new",
                "replace_all": "replace_all",
            },
        ),
    ),
    other_tools=("run_typescript", "search_tool_functions", "skill", "wait"),
    todo_tools={"todo": whole_list("todos", "content")},
    arguments_as_text=True,
)
