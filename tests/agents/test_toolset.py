"""Tool tables: one row reads a call and writes it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman
from dragoman import ToolUseContent
from dragoman.agents.actions import EditFile, ReadFile, Shell, WriteFile, absolute
from dragoman.agents.toolset import McpNames, ToolRow, Toolset
from tests.support.recordings import TOOLS

WINDOWS = "C:\\shop"


def toolset(tool):
    return dragoman.codec_for(tool).toolset


def action_of(tool, name, arguments, cwd="/shop"):
    return toolset(tool).action_of(ToolUseContent("id", name, arguments), cwd)


texts = st.text(max_size=8)
paths = st.sampled_from(["/shop/a.py", "/etc/a b"])
counts = st.none() | st.integers(1, 9)
actions = (
    st.builds(Shell, texts)
    | st.builds(ReadFile, paths, counts, counts)
    | st.builds(WriteFile, paths, texts | texts.map("{}\n".format))
    | st.builds(EditFile, paths, st.text(min_size=1, max_size=8), texts, st.booleans())
)


@pytest.mark.parametrize("tool", TOOLS)
@given(actions)
def test_a_written_call_reads_back_as_its_action(tool, action):
    call = toolset(tool).call_for(action, "id")
    assert call or type(action) is not Shell
    assert call is None or toolset(tool).action_of(call, "/shop") == action


@pytest.mark.parametrize(
    ("tool", "name", "arguments"),
    [
        ("opencode", "edit", {"filePath": "/a", "oldString": "", "newString": "x"}),
        ("opencode", "read", {"filePath": "/a", "offset": 0}),
        ("opencode", "write", {"filePath": "/a", "content": 5}),
        ("claude-code", "Bash", {"command": "serve", "run_in_background": True}),
        ("claude-code", "Read", {"file_path": "/a.pdf", "pages": "1-2"}),
        ("codex", "exec_command", {"cmd": "dir", "shell": "cmd.exe"}),
        ("codex", "shell", {"command": ["ls", "-l"]}),
        ("pi", "edit", {"path": "a", "edits": [{"oldText": "a", "newText": "b"}] * 2}),
        ("pi", "edit", {"path": "a", "edits": [{"oldText": "a", "newText": "b", "all": True}]}),
        ("pi", "bash", ["ls"]),
    ],
)
def test_a_call_that_means_something_else_is_no_action(tool, name, arguments):
    assert action_of(tool, name, arguments) is None


@pytest.mark.parametrize(
    ("row", "action", "arguments"),
    [
        (
            ToolRow("run_commands", Shell, {"commands": ["command"]}),
            Shell("ls"),
            {"commands": ["ls"]},
        ),
        (
            ToolRow("read_files", ReadFile, {"files": [{"path": "path"}]}),
            ReadFile("/a"),
            {"files": [{"path": "/a"}]},
        ),
        (
            ToolRow("terminal", Shell, {"command": "command"}, required={"security_risk": "LOW"}),
            Shell("ls"),
            {"command": "ls", "security_risk": "LOW"},
        ),
        (
            ToolRow("file_editor", ReadFile, {"path": "path"}, mode={"command": "view"}),
            ReadFile("/a"),
            {"command": "view", "path": "/a"},
        ),
    ],
)
def test_rows_spell_lists_required_advice_and_modes(row, action, arguments):
    table = Toolset("Agent", "AGENTS.md", (row,))
    assert table.call_for(action, "id") == ToolUseContent("id", row.name, arguments)
    assert table.action_of(ToolUseContent("id", row.name, arguments), "/") == action


def test_one_tool_has_a_row_for_each_of_its_uses():
    table = Toolset(
        "Agent",
        "AGENTS.md",
        (
            ToolRow("editor", WriteFile, {"path": "path", "new_text": "content"}),
            ToolRow("editor", EditFile, {"path": "path", "old_text": "old", "new_text": "new"}),
            ToolRow("editor", ReadFile, {"path": "path"}, mode={"command": "view"}),
        ),
    )
    for action in (WriteFile("/a", "x"), EditFile("/a", "x", "y"), ReadFile("/a")):
        assert table.action_of(table.call_for(action, "id"), "/") == action
    assert (
        table.action_of(ToolUseContent("id", "editor", {"command": "undo", "path": "/a"}), "/")
        is None
    )


def test_required_advice_yields_to_the_actions_own():
    arguments = {"command": "command", "description": "description"}
    row = ToolRow("bash", Shell, arguments, required={"description": "Run"})
    written = [row.write(Shell("ls", said), False)["description"] for said in ("List", None)]
    assert written == ["List", "Run"]


def test_mcp_names_split_at_the_server():
    assert McpNames().split("mcp__my_jira__get__issue") == ("my_jira", "get__issue")
    assert McpNames("mcp_", "_").split("mcp_jira_get_issue") == ("jira", "get_issue")
    assert McpNames().split("mcp__jira") is McpNames().split("jira__get") is None


@pytest.mark.parametrize(
    ("path", "cwd", "expected"),
    [
        ("src/a.py", WINDOWS, "C:\\shop\\src\\a.py"),
        (".\\a.py", "C:/shop/", "C:\\shop\\a.py"),
        ("D:\\a.py", WINDOWS, "D:\\a.py"),
        ("a.py", "\\\\host\\share\\shop", "\\\\host\\share\\shop\\a.py"),
        ("./a.py", "/shop/", "/shop/a.py"),
        ("a.py", None, "a.py"),
    ],
)
def test_a_path_is_made_absolute_by_the_rules_of_its_own_system(path, cwd, expected):
    assert absolute(path, cwd) == expected


def test_a_patch_made_on_windows_names_an_absolute_path():
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    call = ToolUseContent("id", "apply_patch", patch, freeform=True)
    assert toolset("codex").action_of(call, WINDOWS) == WriteFile("C:\\shop\\a.py", "x\n")


@pytest.mark.parametrize(
    ("tool", "name", "arguments", "cwd", "shell"),
    [
        ("codex", "exec_command", {"cmd": "x", "workdir": "c:/Shop/"}, WINDOWS, "powershell"),
        ("codex", "exec_command", {"cmd": "x", "shell": "C:\\Git\\bash.exe"}, WINDOWS, "bash"),
        ("codex", "exec_command", {"cmd": "x", "shell": "/usr/bin/pwsh"}, "/shop", "powershell"),
        ("codex", "shell", {"command": ["powershell.exe", "-Command", "x"]}, None, "powershell"),
        ("codex", "shell", {"command": ["/bin/zsh", "-lc", "x"]}, WINDOWS, "bash"),
        ("gemini-cli", "run_shell_command", {"command": "x"}, WINDOWS, "powershell"),
        ("opencode", "bash", {"command": "x"}, "C:/shop", "powershell"),
        ("claude-code", "Bash", {"command": "x"}, WINDOWS, "bash"),
        ("claude-code", "PowerShell", {"command": "x"}, WINDOWS, "powershell"),
        ("pi", "powershell", {"command": "x"}, WINDOWS, "powershell"),
    ],
)
def test_a_command_is_read_with_its_shell(tool, name, arguments, cwd, shell):
    assert action_of(tool, name, arguments, cwd) == Shell("x", shell=shell)


@pytest.mark.parametrize(
    ("tool", "for_powershell", "for_bash"),
    [
        ("claude-code", "PowerShell", "Bash"),
        ("pi", "powershell", "bash"),
        ("codex", "exec_command", None),
        ("gemini-cli", "run_shell_command", None),
        ("opencode", "bash", None),
    ],
)
def test_a_command_is_never_passed_off_as_another_shells(tool, for_powershell, for_bash):
    def name(shell, on_windows):
        call = toolset(tool).call_for(Shell("x", shell=shell), "id", on_windows)
        return call and call.name

    assert (name("powershell", True), name("bash", True)) == (for_powershell, for_bash)
    assert name("powershell", False) is None
