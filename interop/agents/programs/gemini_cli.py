"""Gemini CLI, on Gemini's API."""

import json

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.toolbox import npm


class GeminiCli(Program):
    name, command = "gemini-cli", "gemini"
    is_quick = True
    store, stored_files = ".gemini", ("tmp/*/chats/**/*.jsonl",)

    def install(self):
        modules = npm("gemini", "@google/gemini-cli@0.72.0")
        return on_node(modules / "@google/gemini-cli/bundle/gemini.js")

    def configure(self, home, project, url):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "model": {"name": "gemini-3.1-pro-preview"},  # a fixed model skips the routing request
        }
        write(home / ".gemini/settings.json", settings)
        return {
            "GEMINI_API_KEY": KEY,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def start(self, prompt):
        return ["--approval-mode", "yolo", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".gemini/tmp/*/chats/*.jsonl")
        return [json.loads(path.read_bytes().partition(b"\n")[0])["sessionId"] for path in paths]

    def listing(self, machine, title):
        return machine.run("gemini", "--list-sessions")[0]

    def shell(self, command):
        return call("run_shell_command", command=command)

    def file_calls(self, path):
        change = {"old_string": "one", "new_string": "two", "instruction": "Count on."}
        return [
            call("write_file", file_path=path, content="one\n"),
            call("read_file", file_path=path),
            call("replace", file_path=path, **change),
        ]

    def view_image(self, path):
        return call("read_file", file_path=path)


PROGRAM = GeminiCli()
