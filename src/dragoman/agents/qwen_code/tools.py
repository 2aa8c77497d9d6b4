"""Qwen Code's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.todos import whole_list
from dragoman.agents.toolset import ToolRow, Toolset

TOOLSET: Final = Toolset(
    "Qwen Code",
    "QWEN.md",
    rows=(
        ToolRow(
            "run_shell_command",
            Shell,
            {"command": "command", "description": "description", "directory": "folder"},
            advice=("timeout",),
            assumed={"is_background": False},
            shell=None,
            windows_shell=None,
        ),
        # Its `offset` counts lines from zero.
        ToolRow(
            "read_file",
            ReadFile,
            {"file_path": "path", "limit": "line_count"},
            assumed={"offset": 0},
        ),
        ToolRow(
            "write_file",
            WriteFile,
            {"file_path": "path", "content": "content"},
            advice=("record_as_artifact",),
        ),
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
    other_tools=(
        "agent",
        "ask_user_question",
        "enter_plan_mode",
        "exit_plan_mode",
        "get_goal",
        "glob",
        "grep_search",
        "list_agents",
        "list_directory",
        "notebook_edit",
        "skill",
        "tool_call",
        "tool_search",
        "update_goal",
        "web_fetch",
    ),
    todo_tools={"todo_write": whole_list("todos", "content")},
)
