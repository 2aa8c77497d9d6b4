"""Claude Code's tools."""

from __future__ import annotations

import re
from typing import Final

from msgspec.structs import replace

from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile
from dragoman.agents.todos import Todo, Todos, whole_list
from dragoman.agents.toolset import ToolRow, Toolset
from dragoman.ir.json import JsonDict


def _create_task(todos: Todos, arguments: JsonDict, output: str) -> None:
    numbered = re.match(r"Task #(\w+)", output)
    task_id = numbered[1] if numbered else str(len(todos) + 1)
    todos[task_id] = Todo(str(arguments.get("subject")), "pending")


def _update_task(todos: Todos, arguments: JsonDict, output: str) -> None:
    task_id = str(arguments.get("taskId"))
    if task := todos.get(task_id):
        text, status = arguments.get("subject", task.text), arguments.get("status", task.status)
        todos[task_id] = Todo(str(text), str(status))


_BASH: Final = ToolRow(
    "Bash",
    Shell,
    {"command": "command", "description": "description"},
    advice=("timeout", "dangerouslyDisableSandbox"),
    assumed={"run_in_background": False},
)

TOOLSET: Final = Toolset(
    "Claude Code",
    "CLAUDE.md",
    rows=(
        _BASH,
        replace(_BASH, name="PowerShell", shell="powershell"),
        ToolRow(
            "Read", ReadFile, {"file_path": "path", "offset": "first_line", "limit": "line_count"}
        ),
        ToolRow("Write", WriteFile, {"file_path": "path", "content": "content"}),
        ToolRow(
            "Edit",
            EditFile,
            {
                "file_path": "path",
                "old_string": "old",
                "new_string": "new",
                "replace_all": "replace_all",
            },
            required={"replace_all": False},
        ),
    ),
    other_tools=(
        "Agent",
        "AskUserQuestion",
        "EnterPlanMode",
        "ExitPlanMode",
        "Glob",
        "Grep",
        "NotebookEdit",
        "Skill",
        "TaskGet",
        "TaskList",
        "TaskStop",
        "ToolSearch",
        "WebFetch",
        "WebSearch",
    ),
    todo_tools={
        "TodoWrite": whole_list("todos", "content"),
        "TaskCreate": _create_task,
        "TaskUpdate": _update_task,
    },
    cd_lasts=True,
)
