"""What the next model must know, and a note that is true."""

from pathlib import Path

import pytest

import dragoman
from dragoman.agents.adapter import AgentAdapter
from dragoman.agents.destination import Destination
from dragoman.agents.note import NOTE_MARK
from dragoman.wire.source import Source
from tests.support.recordings import TOOLS, recording
from tests.support.transcripts import dumped, parsed, replayed, texts

INPUTS = Path(__file__).parent / "inputs"
PLANNING = (INPUTS / "plan-mode.jsonl").read_bytes()
ESCAPED = (INPUTS / "gemini-esc.jsonl").read_bytes()
PROMPT = dragoman.UserMessage((dragoman.TextContent("go"),))


def session(tool, *calls, cwd="/shop", output="done", failed=False):
    """An agent's file, in which it makes these calls of (name, arguments) in turn."""
    messages = [PROMPT]
    for number, (name, arguments) in enumerate(calls):
        result = dragoman.ToolResult((dragoman.TextContent(output),), failed)
        call = dragoman.ToolUseContent(f"c{number}", name, arguments)
        messages += [
            dragoman.AssistantMessage((call,)),
            dragoman.ToolResultMessage(call.id, result),
        ]
    codec = dragoman.codec_for(tool)
    lowering = dragoman.Lowering(codec.target)
    lowered = AgentAdapter(codec.toolset, lowering).lowered(messages)
    return b"".join(codec.encode(codec.compose(destination(cwd), lowered, lowering)))


def destination(cwd):
    return Destination("0876c45f-70c2-4417-b57d-882c1b436463", "2027-01-02T04:00:00.000Z", cwd)


class Adapted:
    """The parts of one history, each a tool and its file, as the target's model gets them."""

    def __init__(self, target, *parts, cwd=None, **options):
        codec = dragoman.codec_for(target)
        lowering = dragoman.Lowering(codec.target)
        adapter, messages = AgentAdapter(codec.toolset, lowering, cwd), []
        for tool, data in parts:
            replay = dragoman.codec_for(tool).replay_source(Source.of(data), lowering)
            adapter.moved_from(replay.head.cwd)
            messages += adapter.with_native_tools(replay)
        messages = list(adapter.with_note(adapter.lowered(messages), **options))
        blocks = [block for message in messages for block in message.content]
        self.calls = [(b.name, b.arguments()) for b in blocks if b.tag == "tool_use"]
        self.text = "\n".join(block.text for block in blocks if block.tag == "text")
        self.note = self.text.partition(NOTE_MARK)[2]
        self.remarks = " ".join(adapter.remarks)


def extended(data, *records):
    return data + dumped(list(records))


def codex_in(**context):
    turn = {"timestamp": "2027-01-02T04:00:00.000Z", "type": "turn_context", "payload": context}
    return extended(session("codex"), turn)


def opencode_with(agent):
    export = parsed(session("opencode"))
    export["messages"][-1]["info"]["agent"] = agent
    return dumped(export)


def pi_with(*entries):
    data = session("pi")
    for number, entry in enumerate(entries):
        data = extended(data, {"id": f"e{number}", "parentId": parsed(data)[-1]["id"], **entry})
    return data


def pi_tools(added, removed=()):
    named = {"toolsAdded": added, "toolsRemoved": removed}
    system = {key: [{"name": name} for name in names] for key, names in named.items()}
    return {"type": "message", "message": {"role": "system", "content": "", **system}}


def pi_planning(enabled):
    return {"type": "custom", "customType": "plan-mode", "data": {"enabled": enabled}}


def gemini_after(tool, output, failed=False, data=b""):
    turn = session("gemini-cli", (tool, {}), output=output, failed=failed)
    return data + turn.partition(b"\n")[2].replace(b'"id":"', b'"id":"2') if data else turn


def gemini_says(kind, text):
    return {"id": text, "type": kind, "content": text}


GEMINI_PLANNING = gemini_after("enter_plan_mode", "Switching to Plan mode.")
PLAN_EXIT = {"type": "attachment", "uuid": "x", "attachment": {"type": "plan_mode_exit"}}
PLAN, READ_ONLY = "plan mode", "read-only mode"
MODES = {
    "claude": ("claude-code", PLANNING, PLAN),
    "claude, switched on": (
        "claude-code",
        extended(session("claude-code"), {"type": "permission-mode", "permissionMode": "plan"}),
        PLAN,
    ),
    "claude, approved": ("claude-code", extended(PLANNING, PLAN_EXIT), None),
    "claude, only a sub-agent left": (
        "claude-code",
        extended(PLANNING, PLAN_EXIT | {"isSidechain": True}),
        PLAN,
    ),
    "codex": ("codex", codex_in(collaboration_mode={"mode": "plan"}), PLAN),
    "codex, read-only": ("codex", codex_in(sandbox_policy={"type": "read-only"}), READ_ONLY),
    "codex, older": ("codex", codex_in(sandbox_policy={"mode": "read-only"}), READ_ONLY),
    "codex, writing": ("codex", codex_in(sandbox_policy={"type": "workspace-write"}), None),
    "gemini": ("gemini-cli", GEMINI_PLANNING, PLAN),
    "gemini, /plan": (
        "gemini-cli",
        extended(
            gemini_after("run_shell_command", "ok"), gemini_says("info", "Switched to Plan Mode.")
        ),
        PLAN,
    ),
    "gemini, denied": (
        "gemini-cli",
        gemini_after("replace", "Tool execution denied by policy. You are in Plan Mode", True),
        PLAN,
    ),
    "gemini, wrote a plan": (
        "gemini-cli",
        gemini_after("write_file", "Wrote to new file: /h/.gemini/tmp/shop/1/plans/a.md."),
        PLAN,
    ),
    "gemini, rejected": ("gemini-cli", gemini_after("exit_plan_mode", "Plan rejected."), PLAN),
    "gemini, approved": (
        "gemini-cli",
        gemini_after("exit_plan_mode", "Plan approved.", data=GEMINI_PLANNING),
        None,
    ),
    "gemini, left": (
        "gemini-cli",
        extended(GEMINI_PLANNING, gemini_says("user", "User has manually exited Plan Mode. Now")),
        None,
    ),
    "opencode": ("opencode", opencode_with("plan"), PLAN),
    "opencode, building": ("opencode", opencode_with("build"), None),
    "pi": ("pi", pi_with(pi_planning(True)), PLAN),
    "pi, left": ("pi", pi_with(pi_planning(True), pi_planning(False)), None),
    "pi, read-only": (
        "pi",
        pi_with(pi_tools(["read", "bash"]), pi_tools(["grep"], ["bash"])),
        READ_ONLY,
    ),
    "pi, with a shell": ("pi", pi_with(pi_tools(["read"]), pi_tools(["bash"])), None),
}


@pytest.mark.parametrize("case", MODES)
def test_a_mode_that_forbids_changes_reaches_the_model_and_the_user(case):
    tool, data, mode = MODES[case]
    for target in [*(other for other in TOOLS if other != tool), "anthropic", "openai-chat"]:
        done = dragoman.convert(data, source=tool, target=target)
        told = [step.detail for step in done.report.steps if step.rule == "tell-restriction"]
        assert told == ([f"{mode} in {dragoman.codec_for(tool).toolset.agent}"] if mode else [])
        assert (b"Do not change files" in done.data) == bool(mode)
    assert (f"was in {mode}" in Adapted("codex", (tool, data)).remarks) == bool(mode)


@pytest.mark.parametrize("between", TOOLS[1:])
def test_plan_mode_survives_a_second_conversion_and_is_said_once(between):
    there = dragoman.convert(PLANNING, target=between).data
    back = dragoman.convert(there, target="claude-code")
    assert back.data.count(b"asked only for a plan") == 1
    assert "tell-restriction" in back.report.counts()


def test_plan_mode_holds_through_another_agent_until_files_are_changed_there():
    def told(*calls):
        return Adapted("codex", ("claude-code", PLANNING), ("pi", session("pi", *calls))).text

    assert "unless the user has approved that since" in told(("read", {"path": "a"}))
    assert "plan" not in told(("write", {"path": "a", "content": "x"}))


def test_a_returning_conversation_is_still_told_of_plan_mode():
    adapted = Adapted("pi", ("claude-code", PLANNING), only_if_needed=True, has_note=lambda: True)
    assert (adapted.note, "asked only for a plan" in adapted.text) == ("", True)


@pytest.mark.parametrize("target", ["pi", "codex"])
def test_a_move_names_both_folders_even_within_one_agent(target):
    part = ("pi", session("pi"))
    moved = Adapted(target, part, cwd="/worktree", only_if_needed=True, has_note=lambda: True)
    assert "from the folder /shop to /worktree" in moved.note
    assert "from /shop to /worktree" in moved.remarks
    assert "folder" not in Adapted(target, part, cwd="/shop/").note


def in_folders(*commands, **arguments):
    """Claude Code runs commands in turn. The first is a `cd sub`."""
    calls = [("Bash", {"command": command, **arguments}) for command in commands]
    records = parsed(session("claude-code", *calls))
    for record in records[2:]:
        record |= {"cwd": "/shop/sub"} if "cwd" in record else {}
    return records


@pytest.mark.parametrize(
    ("target", "arguments"),
    [
        ("codex", {"cmd": "echo hi > notes.txt", "workdir": "/shop/sub"}),
        ("gemini-cli", {"command": "echo hi > notes.txt", "dir_path": "/shop/sub"}),
        ("opencode", {"command": "echo hi > notes.txt", "workdir": "/shop/sub"}),
        ("pi", {"command": "cd /shop/sub && echo hi > notes.txt"}),
    ],
)
def test_a_command_keeps_the_folder_that_an_earlier_cd_chose(target, arguments):
    data = dumped(in_folders("cd sub", "echo hi > notes.txt"))
    (_, first), (_, second) = Adapted(target, ("claude-code", data)).calls
    assert ([*first.values()], second) == (["cd sub"], arguments)


def test_a_parallel_command_runs_where_the_one_before_it_ended():
    prompt, reply, first, second_reply, second, *_ = in_folders("cd sub", "ls")
    reply["message"]["content"] += second_reply["message"]["content"]
    second["parentUuid"] = first["uuid"]
    adapted = Adapted("codex", ("claude-code", dumped([prompt, reply, first, second])))
    assert [arguments.get("workdir") for _, arguments in adapted.calls] == [None, "/shop/sub"]


def test_a_command_without_an_equal_keeps_its_folder_too():
    data = dumped(in_folders("cd sub", "serve", run_in_background=True))
    assert Adapted("pi", ("claude-code", data)).calls[1][1]["workdir"] == "/shop/sub"


def test_a_folder_becomes_a_cd_only_where_that_does_not_last():
    part = ("codex", session("codex", ("exec_command", {"cmd": "a & b", "workdir": "my dir"})))
    assert Adapted("pi", part).calls == [("bash", {"command": "cd '/shop/my dir'\na & b"})]
    assert Adapted("claude-code", part).calls[0][0] == "exec_command"


def test_a_session_stays_in_its_first_folder_after_a_cd_and_a_summary():
    records = in_folders("cd sub")[:3]
    boundary = {"type": "system", "subtype": "compact_boundary", "uuid": "b", "parentUuid": None}
    summary = records[0] | {"uuid": "s", "parentUuid": "b", "cwd": "/shop/sub"}
    assert replayed("claude-code", dumped([*records, boundary, summary]))[0].cwd == "/shop"


def test_powershell_from_gemini_cli_is_known_without_its_folder():
    context = gemini_says("user", "<session_context>\nMy operating system is: win32\n")
    header, rest = session("gemini-cli", ("run_shell_command", {"command": "dir"})).split(b"\n", 1)
    data = extended(header + b"\n", context) + rest
    assert Adapted("claude-code", ("gemini-cli", data)).calls[0][0] == "run_shell_command"


def test_powershell_from_codex_takes_claude_codes_tool_for_it():
    data = session("codex", ("exec_command", {"cmd": "Get-ChildItem -Force"}), cwd="C:\\shop")
    assert Adapted("claude-code", ("codex", data)).calls[0][0] == "PowerShell"


def rewound(records):
    return [*records[:-2], {"$rewindTo": records[3]["id"]}]


DROPPED = {
    "escape": lambda records: records,
    "control-c": rewound,
    "then an unanswered prompt": lambda records: [*records, gemini_says("user", "Well?")],
    "then another dropped prompt": lambda records: [
        *records,
        gemini_says("user", "Well?"),
        {"$rewindTo": "Well?"},
    ],
}


@pytest.mark.parametrize("how", DROPPED)
def test_a_last_turn_whose_calls_ran_crosses_though_gemini_cli_dropped_it(how):
    data = dumped(DROPPED[how](parsed(ESCAPED)))
    adapted = Adapted("pi", ("gemini-cli", data))
    assert [name for name, _ in adapted.calls] == ["write", "bash"]
    assert adapted.text.index("migration ONCE") > adapted.text.index("The cart is in")
    assert "did run" in adapted.note
    assert "Gemini CLI dropped the last turn" in adapted.remarks
    assert "keep-dropped-turn" in dragoman.convert(data, target="pi").report.counts()


def test_a_turn_that_the_user_rewound_stays_behind():
    *records, cancelled, removal = parsed(ESCAPED)
    finished = [*records, gemini_says("gemini", "Migrated."), cancelled, removal]
    earlier = [*records, cancelled, removal, {"$rewindTo": records[1]["id"]}]
    for each in (rewound(finished), earlier):
        assert "migration" not in " ".join(texts("gemini-cli", dumped(each)))


@pytest.mark.parametrize("how", ["escape", "control-c"])
def test_a_dropped_turn_is_there_on_a_return_to_gemini_cli(how):
    codec, base = dragoman.codec_for("gemini-cli"), Source.of(dumped(DROPPED[how](parsed(ESCAPED))))
    later = [PROMPT, dragoman.AssistantMessage((dragoman.TextContent("Gone on."),))]
    records = codec.compose(destination("/shop"), later, dragoman.Lowering(codec.target), base)
    said = texts("gemini-cli", b"".join(codec.encode(records)))
    assert (said[2], said[-1]) == ("Add VAT and run the migration ONCE", "Gone on.")


def test_the_missing_tools_stand_beside_the_words_for_them():
    calls = [("Glob", {"pattern": "*"}), ("Bash", {"command": "ls"}), ("Grep", {"pattern": "a"})]
    note = Adapted("codex", ("claude-code", session("claude-code", *calls))).note
    assert "tools that are not available here: Glob, Grep.\n" in note


MCP_NAMES = {
    "claude-code": "mcp__jira__get_issue",
    "codex": "mcp__jira__get_issue",
    "gemini-cli": "mcp_jira_get_issue",
    "opencode": "jira_get_issue",
    "pi": "mcp__jira__get_issue",
}


@pytest.mark.parametrize("target", TOOLS)
@pytest.mark.parametrize("source", TOOLS)
def test_an_mcp_tool_takes_the_targets_spelling_and_is_never_called_missing(source, target):
    adapted = Adapted(target, (source, session(source, (MCP_NAMES[source], {}))))
    # OpenCode's names do not show that a tool is a server's.
    assert adapted.calls == [(MCP_NAMES[source if source == "opencode" else target], {})]
    assert "not available" not in adapted.note


@pytest.mark.parametrize("namespace", ["mcp__jira", "mcp__jira__"])
def test_codexs_namespace_names_the_server(namespace):
    data = session("codex", ("get_issue", {})).replace(
        b'"name":"get_issue"', b'"name":"get_issue","namespace":"%s"' % namespace.encode()
    )
    assert Adapted("gemini-cli", ("codex", data)).calls == [("mcp_jira_get_issue", {})]


TWO_EDITS = {"path": "a", "edits": [{"oldText": "a", "newText": "b"}] * 2}


@pytest.mark.parametrize(
    ("source", "call", "target", "name"),
    [
        ("pi", ("edit", TWO_EDITS), "opencode", "pi_edit"),
        ("gemini-cli", ("glob", {"pattern": "*", "dir_path": "a"}), "opencode", "gemini_cli_glob"),
        ("codex", ("edit", TWO_EDITS), "opencode", "codex_edit"),
    ],
)
def test_no_call_borrows_the_name_of_another_tool(source, call, target, name):
    adapted = Adapted(target, (source, session(source, call)))
    assert adapted.calls == [(name, call[1])]
    assert f"not available here: {name}." in adapted.note


def test_a_call_that_comes_home_by_conversion_keeps_its_name():
    calls = [("Read", {"file_path": "/a.pdf", "pages": "1"}), ("Grep", {"pattern": "a"})]
    there = dragoman.convert(session("claude-code", *calls), target="codex").data
    adapted = Adapted("claude-code", ("codex", there))
    assert (adapted.calls, "not available" in adapted.note) == (calls, False)


def test_tasks_are_known_by_the_ids_that_claude_code_gave_them():
    def note(*calls, **result):
        data = session("claude-code", ("TaskCreate", {"subject": "Ship"}), *calls, **result)
        return Adapted("pi", ("claude-code", data)).note

    seventh = "Task #7 created successfully: Ship"
    assert "- [pending] Ship" in note(output=seventh)
    assert "Ship" not in note(
        ("TaskUpdate", {"taskId": "7", "status": "completed"}), output=seventh
    )
    assert "Ship" not in note(failed=True)


@pytest.mark.parametrize("tool", TOOLS)
def test_an_ordinary_conversation_gets_no_remark(tool):
    assert Adapted("pi", (tool, recording(tool, "tools").path.read_bytes())).remarks == ""
