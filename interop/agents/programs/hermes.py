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
        settings = {
            "model": model,
            "compression": {"protect_first_n": 1, "protect_last_n": 2},
            "approvals": {"destructive_slash_confirm": False},
        }
        write(home / ".hermes/config.yaml", settings)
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

    def delegate(self, task):
        return call("delegate_task", goal=task)

    def compact(self, machine, conversation, summary):
        """Hermes keeps the first and last messages, so it needs more turns, and a long one."""
        script = [
            {"blocks": [{"text": "An apple. " * 900 + "That is all."}]},
            {"blocks": [{"text": "Glad to help."}]},
            {"blocks": [{"text": summary}], "side": True, "when": "summar"},
        ]
        with machine.screen("hermes", "--resume", conversation, script=script) as screen:
            screen.wait_for("/help for commands")
            for prompt, answer in (
                ("Name them.", "is all."),
                ("Thanks.", "Glad to help."),
                ("/compress", "ompressed"),
            ):
                _type(screen, prompt, answer)

    def rewind(self, machine, conversation, prompt, script):
        with machine.screen("hermes", "--resume", conversation) as screen:
            screen.wait_for("/help for commands")
            _type(screen, "/undo", "Undid 1 turn")
        machine.resume(self.name, conversation, prompt, script)


def _type(screen, prompt, answer):
    screen.submit(prompt)
    screen.wait_for(answer)


PROGRAM = Hermes()
