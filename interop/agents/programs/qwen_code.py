"""Qwen Code, on OpenAI's Chat API."""

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.toolbox import npm


class QwenCode(Program):
    name, command = "qwen-code", "qwen"
    store, stored_files = ".qwen", ("projects/**/*.jsonl",)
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


PROGRAM = QwenCode()
