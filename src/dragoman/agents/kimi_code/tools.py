"""Kimi Code's tools."""

from __future__ import annotations

from typing import Final

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.todos import whole_list
from dragoman.agents.toolset import ToolRow, Toolset

TOOLSET: Final = Toolset(
    "Kimi Code",
    "AGENTS.md",
    rows=(
        ToolRow(
            "Bash",
            Shell,
            {"command": "command", "cwd": "folder"},
            advice=("timeout", "description"),
            assumed={"run_in_background": False},
        ),
        ToolRow(
            "Read", ReadFile, {"path": "path", "line_offset": "first_line", "n_lines": "line_count"}
        ),
        ToolRow(
            "Write",
            WriteFile,
            {"path": "path", "content": "content"},
            assumed={"mode": "overwrite"},
        ),
        ToolRow(
            "Edit",
            EditFile,
            {
                "path": "path",
                "old_string": "old",
                "new_string": "new",
                "replace_all": "replace_all",
            },
        ),
    ),
    other_tools=(
        "Agent",
        "AgentSwarm",
        "AskUserQuestion",
        "CronCreate",
        "CronDelete",
        "CronList",
        "ExitPlanMode",
        "FetchURL",
        "Glob",
        "Grep",
        "ReadMediaFile",
        "Skill",
        "TaskList",
        "TaskOutput",
        "TaskStop",
        "WebSearch",
    ),
    todo_tools={"TodoList": whole_list("todos", "title")},
    arguments_as_text=True,
)
