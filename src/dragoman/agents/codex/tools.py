"""Codex's tools, called directly or from a one-line script in code mode."""

from __future__ import annotations

from typing import Final

from dragoman.agents.codex.scripts import only_call
from dragoman.agents.toolset import (
    Action,
    EditFile,
    Shell,
    Toolset,
    WriteFile,
    absolute,
    whole_list,
)
from dragoman.ir import json
from dragoman.ir.content import ToolUseContent
from dragoman.ir.json import Json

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
_SHELL_KEYS: Final = _SHELL_ADVICE | {*_COMMAND_KEYS.values()}
_SHELLS: Final = ("bash", "sh", "zsh")


def _action_of(call: ToolUseContent, cwd: str | None) -> Action | None:
    name, given = call.name, call.input
    arguments: Json
    if call.namespace not in (None, "functions"):
        return None
    if name in _COMMAND_KEYS:
        arguments = call.arguments()
    elif not call.freeform or type(given) is not str:
        return None
    elif name == "apply_patch":
        return _patch(given, cwd)
    elif name == "exec":
        name, arguments = only_call(given)
    else:
        return None
    # An escape in the call's text can spell half a surrogate pair.
    if type(given) is str and "\\u" in given and json.holds_half_surrogate(arguments):
        return None
    if name in _COMMAND_KEYS and type(arguments) is dict:
        return _shell(_COMMAND_KEYS[name], arguments, cwd)
    return _patch(arguments, cwd) if name == "apply_patch" and type(arguments) is str else None


def _shell(key: str, arguments: Json, cwd: str | None) -> Shell | None:
    if arguments.get("workdir") not in (cwd, None, "", ".") or not _SHELL_KEYS.issuperset(
        arguments
    ):
        return None
    command = arguments.get(key)
    if type(command) is list and len(command) == 3 and command[1] in ("-lc", "-c"):
        command = command[2] if str(command[0]).rpartition("/")[2] in _SHELLS else None
    return Shell(command) if type(command) is str else None


def _patch(patch: str, cwd: str | None) -> Action | None:
    """A patch that adds one file, or changes one run of lines in one."""
    begin, _, rest = patch.partition("\n")
    header, _, rest = rest.partition("\n")
    body, _, end = rest.partition("\n*** ")
    if begin != "*** Begin Patch" or end not in ("End Patch", "End Patch\n"):
        return None
    verb, _, path = header.partition(": ")
    if verb == "*** Add File" and body[:1] == "+" and body.count("\n") == body.count("\n+"):
        return WriteFile(absolute(path, cwd), body[1:].replace("\n+", "\n") + "\n")
    hunk = body.removeprefix("@@\n").split("\n")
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
