"""OpenCode 1, on Anthropic's API unless a conversation names OpenAI's model."""

from interop.agents.program import ARCH, KEY, Program, call, column, write
from interop.toolbox import npm


class OpenCode(Program):
    name = command = "opencode"
    is_quick = True
    store = ".local/share/opencode"

    def install(self):
        return [npm("opencode", "opencode-ai@1.19.5") / f"opencode-linux-{ARCH}/bin/opencode"]

    def configure(self, home, project, url):
        """Kilo reads the same settings and variables, under its own command's name."""
        model = {
            "reasoning": True,
            "attachment": True,
            "limit": {"context": 200000, "output": 8000},
            "modalities": {"input": ["text", "image"], "output": ["text"]},
        }
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        settings = {
            "model": "anthropic/claude-sonnet-4-5",
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["anthropic", "openai"],
            "provider": {
                "anthropic": {"options": options, "models": {"claude-sonnet-4-5": model}},
                "openai": {"options": options, "models": {"gpt-5": model}},
            },
        }
        write(home / f".config/{self.command}/{self.command}.json", settings)
        features = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        disabled = {f"{self.command.upper()}_DISABLE_{feature}": "1" for feature in features}
        return {"npm_config_offline": "true", **disabled}

    def start(self, prompt):
        return ["run", prompt]

    def resume(self, conversation, prompt):
        return [*self.start(prompt), "--session", conversation]

    def conversations(self, machine):
        return self._sessions(machine, "parent_id IS NULL")

    def export(self, machine, conversation):
        sessions = self._sessions(machine, f"'{conversation}' IN (id, parent_id)")
        return {
            f"{session}.export.json": machine.run(self.command, "export", session)[0]
            for session in sessions
        }

    def _sessions(self, machine, condition):
        database = machine.home / self.store / f"{self.command}.db"
        return column(database, f"SELECT id FROM session WHERE {condition} ORDER BY rowid")

    def listing(self, machine, title):
        return machine.run(self.command, "session", "list")[0]

    def shell(self, command):
        return call("bash", command=command, description="Run a command")

    def file_calls(self, path):
        return [
            call("write", filePath=path, content="one\n"),
            call("read", filePath=path),
            call("edit", filePath=path, oldString="one", newString="two"),
        ]

    def view_image(self, path):
        return call("read", filePath=path)

    def delegate(self, task):
        return call("task", description="Count lines", prompt=task, subagent_type="general")


PROGRAM = OpenCode()
