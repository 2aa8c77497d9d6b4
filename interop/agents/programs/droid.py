"""Factory Droid, on Anthropic's API."""

from interop.agents.program import ARCH, KEY, Program, call, oldest_first, write
from interop.toolbox import npm


class Droid(Program):
    name = command = "droid"
    store, stored_files = ".factory", ("sessions/*/*.jsonl", "sessions/*/*.settings.json")
    resume = None  # With no account, `exec --session-id` exits with 1 and says nothing.

    def install(self):
        return [npm("droid", "droid@0.215.0") / f"@factory/cli-linux-{ARCH}/bin/droid"]

    def configure(self, home, project, url):
        model = {
            "model": "mock-model",
            "displayName": "mock",
            "baseUrl": url,
            "apiKey": KEY,
            "provider": "anthropic",
        }
        write(home / ".factory/settings.json", {"cloudSessionSync": False, "customModels": [model]})
        return {"FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}

    def start(self, prompt):
        return ["exec", "--auto", "high", "-m", "custom:mock-0", prompt]

    def conversations(self, machine):
        return [path.stem for path in oldest_first(machine.home, ".factory/sessions/*/*.jsonl")]

    def shell(self, command):
        advice = {"summary": "Run a command", "riskLevel": "low", "riskLevelReason": "It reads"}
        return call("Execute", command=command, **advice)

    def file_calls(self, path):
        return [
            call("Create", file_path=path, content="one\n"),
            call("Read", file_path=path),
            call("Edit", file_path=path, old_str="one", new_str="two"),
        ]


PROGRAM = Droid()
