"""Codex's tools, called directly or from a one-line script in code mode."""

from __future__ import annotations

import re
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import ToolUseContent
from dragoman.ir.json import Json
from dragoman.transcripts.toolset import (
    Action,
    EditFile,
    Shell,
    Toolset,
    WriteFile,
    absolute,
    whole_list,
)

_SHELL_ADVICE: Final = frozenset(
    {
        "workdir",
        "timeout",
        "timeout_ms",
        "yield_time_ms",
        "max_output_tokens",
        "justification",
        "with_escalated_permissions",
        "sandbox_permissions",
        "prefix_rule",
        "login",
    }
)
_COMMAND_KEYS: Final = {"exec_command": "cmd", "shell_command": "command", "shell": "command"}
_SHELLS: Final = ("bash", "sh", "zsh")
_ONE_CALL: Final = (
    r"(?s)\s*(?:text\(await tools\.(\w+)\((.*)\)\)"
    r"|const (\w+) = await tools\.(\w+)\((.*)\);\s*text\(\3(?:\.output)?\));?\s*"
)


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    if call.namespace not in (None, "functions"):
        return None
    name, arguments = call.name, call.input
    if not call.freeform:
        if name not in _COMMAND_KEYS:
            return None
        arguments = call.arguments()
    elif name == "exec":
        name, arguments = _only_call(arguments)
    if name == "apply_patch" and type(arguments) is str:
        return _patch(arguments, cwd)
    if name in _COMMAND_KEYS and type(arguments) is dict:
        return _shell(_COMMAND_KEYS[name], arguments, cwd)
    return None


def _only_call(script: str) -> tuple[str, Json]:
    """The tool and argument of a script that only makes one call and prints what it gave."""
    found = re.fullmatch(_ONE_CALL, script)
    if found is None:
        return "", None
    try:
        return found[1] or found[4], json.decode(found[2] or found[5] or "")
    except json.JsonError:
        return "", None


def _shell(key: str, arguments: Json, cwd: str | None) -> Shell | None:
    if not arguments.keys() - {key} <= _SHELL_ADVICE or arguments.get("workdir") not in (
        None,
        "",
        ".",
        cwd,
    ):
        return None
    match arguments.get(key):
        case str(command):
            pass
        case [str(shell), "-lc" | "-c", str(command)] if shell.rpartition("/")[2] in _SHELLS:
            pass
        case _:
            return None
    # An escape in the arguments' text can spell half a surrogate pair.
    return Shell(command) if command.isascii() or not json.holds_half_surrogate(command) else None


def _patch(patch: str, cwd: str | None) -> Action | None:
    """A patch that adds one file, or changes one run of lines in one."""
    if not patch.isascii() and json.holds_half_surrogate(patch):
        return None
    match patch.removesuffix("\n").split("\n"):
        case ["*** Begin Patch", header, *lines, "*** End Patch"]:
            verb, _, path = header.partition(": ")
        case _:
            return None
    if verb == "*** Add File" and all(line[:1] == "+" for line in lines):
        return WriteFile(absolute(path, cwd), "".join([f"{line[1:]}\n" for line in lines]))
    hunk = lines[1:] if lines[:1] == ["@@"] else lines
    if verb == "*** Update File" and all(line[:1] in (" ", "-", "+") for line in hunk):
        old = "".join([f"{line[1:]}\n" for line in hunk if line[0] != "+"])
        new = "".join([f"{line[1:]}\n" for line in hunk if line[0] != "-"])
        return EditFile(absolute(path, cwd), old, new) if old and old != new else None
    return None


def _call_for(action: Action, call_id: str | None) -> ToolUseContent | None:
    """No tool reads a file, and a patch matches whole lines, which an edit need not."""
    if type(action) is Shell:
        return ToolUseContent(call_id, "exec_command", json.encode_text({"cmd": action.command}))
    if type(action) is WriteFile and _is_patchable(action):
        added = action.content[:-1].replace("\n", "\n+")
        patch = f"*** Begin Patch\n*** Add File: {action.path}\n+{added}\n*** End Patch\n"
        return ToolUseContent(call_id, "apply_patch", patch, freeform=True)
    return None


def _is_patchable(write: WriteFile) -> bool:
    """A patch ends every line with a bare line feed, and trims its path."""
    plain_path = write.path.isprintable() and write.path == write.path.strip()
    return plain_path and write.content.endswith("\n") and "\r" not in write.content


TOOLSET: Final = Toolset(
    "Codex",
    "AGENTS.md",
    frozenset({"exec_command", "apply_patch"}),
    _action_of,
    _call_for,
    {"update_plan": whole_list("plan", "step")},
)
