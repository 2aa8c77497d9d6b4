"""Hermes Agent, on OpenAI's Chat API."""

from interop.agents.program import KEY, Program, call, column, write
from interop.toolbox import venv


class Hermes(Program):
    name = command = "hermes"
    store, stored_files = ".hermes", ("state.db",)
    stored_tables = ("schema_version", "sessions", "messages")

    def install(self):
        return [venv("hermes", "hermes-agent==0.19.0", python="3.12") / "hermes"]

    def configure(self, home, project, url):
        model = {
            "provider": "custom",
            "default": "mock-model",
            "base_url": f"{url}/v1",
            "api_key": KEY,
            "context_length": 200000,
            "supports_vision": True,
        }
        write(home / ".hermes/config.yaml", {"model": model})
        return {}

    def start(self, prompt):
        return ["chat", "-Q", "--yolo", "-q", prompt]

    def resume(self, conversation, prompt):
        return [*self.start(prompt), "--resume", conversation]

    def conversations(self, machine):
        query = "SELECT id FROM sessions WHERE parent_session_id IS NULL ORDER BY rowid"
        return column(machine.home / ".hermes/state.db", query)

    def listing(self, machine, title):
        return machine.run("hermes", "sessions", "list")[0]

    def shell(self, command):
        return call("terminal", command=command)

    def file_calls(self, path):
        return [
            call("write_file", path=path, content="one\n"),
            call("read_file", path=path),
            call("patch", mode="replace", path=path, old_string="one", new_string="two"),
        ]


PROGRAM = Hermes()
