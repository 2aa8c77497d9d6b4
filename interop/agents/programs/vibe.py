"""Mistral Vibe, on OpenAI's Chat API."""

from interop.agents.program import KEY, Program, call, oldest_first, write
from interop.toolbox import venv

SETTINGS = """\
active_model = "mock"
enable_telemetry = false
enable_update_checks = false
[[providers]]
name = "mock"
api_base = "{url}/v1"
api_key_env_var = "MOCK_API_KEY"
api_style = "openai"
backend = "generic"
[[models]]
name = "mock-model"
provider = "mock"
alias = "mock"
supports_images = true
"""


class Vibe(Program):
    name = command = "vibe"
    store = ".vibe"
    stored_files = tuple(
        f"logs/session/unified/*/{name}" for name in ("CURRENT", "**/*.json", "journal/*")
    )

    def install(self):
        return [venv("vibe", "mistral-vibe==3.0.2", python="3.12") / "vibe"]

    def configure(self, home, project, url):
        write(home / ".vibe/config.toml", SETTINGS.format(url=url))
        return {"MOCK_API_KEY": KEY}

    def start(self, prompt):
        return ["--trust", "--auto-approve", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".vibe/logs/session/unified/*/meta.json")
        return [path.parent.name for path in paths]

    def listing(self, machine, title):
        with machine.screen("vibe", "--trust", "--resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("bash", command=command)

    def file_calls(self, path):
        return [
            call("write_file", path=path, content="one\n"),
            call("read_file", path=path),
            call("edit", file_path=path, old_string="one", new_string="two"),
        ]


PROGRAM = Vibe()
