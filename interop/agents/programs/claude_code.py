"""Claude Code, on Anthropic's API."""

import json

from interop.agents.program import ARCH, KEY, Program, call, oldest_first, write
from interop.toolbox import npm


class ClaudeCode(Program):
    name, command = "claude-code", "claude"
    is_quick = True
    store, stored_files = ".claude", ("projects/**/*.jsonl", "projects/**/*.meta.json")

    def install(self):
        modules = npm("claude", "@anthropic-ai/claude-code@2.1.358")
        return [modules / f"@anthropic-ai/claude-code-linux-{ARCH}/claude"]

    def configure(self, home, project, url):
        settings = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        }
        write(home / ".claude/.claude.json", settings)
        return {
            "CLAUDE_CONFIG_DIR": f"{home}/.claude",
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            **{f"DISABLE_{name}": "1" for name in ("TELEMETRY", "AUTOUPDATER", "ERROR_REPORTING")},
        }

    def start(self, prompt):
        return ["--allowedTools=Bash,Read,Write,Edit", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        return [path.stem for path in oldest_first(machine.home, ".claude/projects/*/*.jsonl")]

    def listing(self, machine, title):
        with machine.screen("claude", "--resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("Bash", command=command)

    def file_calls(self, path):
        return [
            call("Write", file_path=path, content="one\n"),
            call("Read", file_path=path),
            call("Edit", file_path=path, old_string="one", new_string="two"),
        ]

    def view_image(self, path):
        return call("Read", file_path=path)

    def delegate(self, task):
        return call("Agent", description="Count lines", prompt=task, run_in_background=False)

    def compact(self, machine, conversation, summary):
        script = [{"blocks": [{"text": f"<summary>{summary}</summary>"}]}]
        machine.resume(self.name, conversation, "/compact", script)

    def rewind(self, machine, conversation, prompt, script):
        (path,) = machine.home.glob(f".claude/projects/*/{conversation}.jsonl")
        records = [json.loads(line) for line in path.read_bytes().splitlines()]
        replies = [record["uuid"] for record in records if record["type"] == "assistant"]
        arguments = ["--resume-session-at", replies[-2], *self.resume(conversation, prompt)]
        machine.run("claude", *arguments, script=script)


PROGRAM = ClaudeCode()
