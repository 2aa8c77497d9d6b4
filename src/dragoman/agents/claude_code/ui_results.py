"""What Claude Code's screen shows of a result. It reads only the record's `toolUseResult`."""

from __future__ import annotations

from dragoman.agents.ui_results import excerpt
from dragoman.ir.content import ToolResult
from dragoman.ir.json import Json, JsonDict


def shown_result(call: JsonDict, result: ToolResult) -> Json:
    """The structured copy of a result for one of Claude Code's own tools, or None."""
    name, arguments = call.get("name"), call.get("input", {})
    if result.is_error:
        return f"Error: {excerpt(result)}"
    if name == "Bash":
        return {"stdout": excerpt(result), "stderr": "", "interrupted": False, "isImage": False}
    path = arguments.get("file_path") if type(arguments) is dict else None
    if name == "Read" and path:
        count = result.as_text().count("\n") + 1
        file = {
            "filePath": path,
            "content": "",
            "numLines": count,
            "startLine": 1,
            "totalLines": count,
        }
        return {"type": "text", "file": file}
    if name == "Write" and path:
        content = arguments.get("content", "")
        return {
            "type": "create",
            "filePath": path,
            "content": content,
            "structuredPatch": [],
            "originalFile": None,
        }
    if name == "Edit" and path:
        return _edit(path, str(arguments.get("old_string")), str(arguments.get("new_string")))
    return None


def _edit(path: str, old: str, new: str) -> JsonDict:
    before, after = old.splitlines(), new.splitlines()
    lines = [f"-{line}" for line in before] + [f"+{line}" for line in after]
    hunk = {
        "oldStart": 1,
        "oldLines": len(before),
        "newStart": 1,
        "newLines": len(after),
        "lines": lines,
    }
    return {
        "filePath": path,
        "oldString": old,
        "newString": new,
        "originalFile": "",
        "structuredPatch": [hunk],
        "userModified": False,
        "replaceAll": False,
    }
