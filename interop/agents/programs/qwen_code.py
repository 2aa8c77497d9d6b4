"""Qwen Code, on OpenAI's Chat API."""

import time

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.agents.screen import wait_until
from interop.toolbox import npm


class QwenCode(Program):
    name, command = "qwen-code", "qwen"
    store, stored_files = ".qwen", ("projects/**/*.jsonl", "projects/**/*.meta.json")
    added_text = (r"^\(attached media from previous tool call\)$",)

    def install(self):
        modules = npm("qwen-code", "@qwen-code/qwen-code@0.24.4")
        return on_node(modules / "@qwen-code/qwen-code/cli-entry.js")

    def configure(self, home, project, url):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "tools": {"shell": {"enableInteractiveShell": False}},
            "memory": {"enableManagedAutoMemory": False},
            "model": {"generationConfig": {"modalities": {"image": True}}},
        }
        write(home / ".qwen/settings.json", settings)
        return {
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": "qwen3-coder-plus",
        }

    def start(self, prompt):
        return ["--approval-mode", "yolo", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        return [path.stem for path in oldest_first(machine.home, ".qwen/projects/*/chats/*.jsonl")]

    def listing(self, machine, title):
        return machine.run("qwen", "sessions", "list")[0]

    def shell(self, command):
        return call("run_shell_command", command=command)

    def file_calls(self, path):
        return [
            call("write_file", file_path=path, content="one\n"),
            call("read_file", file_path=path),
            call("edit", file_path=path, old_string="one", new_string="two"),
        ]

    def view_image(self, path):
        return call("read_file", file_path=path)

    def delegate(self, task):
        return call("agent", description="Count lines", prompt=task, run_in_background=False)

    def compact(self, machine, conversation, summary):
        """It keeps a summary only if that saves tokens, so the history first grows."""
        script = [{"blocks": [{"text": "One apple, two apples. " * 100}], "input_tokens": 50_000}]
        machine.resume(self.name, conversation, "Count the apples.", script)
        step = {"blocks": [{"text": f"<state_snapshot>{summary}</state_snapshot>"}]}
        step["input_tokens"] = 30_000
        script = [step, step | {"side": True}]
        machine.run("qwen", *self.resume(conversation, "/compress"), script=script)

    def rewind(self, machine, conversation, prompt, script):
        with machine.screen("qwen", "--resume", conversation, script=script) as screen:
            screen.wait_for("Type your message")
            screen.wait_until_still()
            screen.press("Escape")
            time.sleep(0.25)  # Two at once would be read as one key.
            screen.press("Escape")
            for choice in ("Enter to select", "Restore conversation only"):
                screen.wait_for(choice)
                screen.wait_until_still()
                screen.press("Enter")
            screen.wait_for("Conversation rewound")
            screen.press("C-u")
            screen.submit(prompt)
            (path,) = machine.home.glob(f".qwen/projects/*/chats/{conversation}.jsonl")
            answer = script[-1]["blocks"][-1]["text"]
            wait_until(lambda: answer in path.read_text("utf-8"), screen.text, 40)


PROGRAM = QwenCode()
