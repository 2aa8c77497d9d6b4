"""Mistral Vibe, on OpenAI's Chat API."""

import json

from interop.agents.program import KEY, Program, call, oldest_first, write
from interop.agents.screen import wait_until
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
[[providers]]
name = "mock-mistral"
api_base = "{url}/v1"
api_key_env_var = "MOCK_API_KEY"
backend = "mistral"
[[models]]
name = "mistral-medium-latest"
provider = "mock-mistral"
alias = "mock-mistral"
supports_images = true
"""


class Vibe(Program):
    name = command = "vibe"
    holds_images = False  # Its import fails on any image.
    store = ".vibe"
    stored_files = tuple(
        f"logs/session/unified/*/{name}"
        for name in ("CURRENT", "meta.json", "chunks/*", "generations/*/manifest.json")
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

    def delegate(self, task):
        spawn = f"tools.agents.spawn({json.dumps({'name': 'counter', 'message': task})})"
        code = f"async function main() {{ return await {spawn}; }}"
        return call("run_typescript", code=code)

    def compact(self, machine, conversation, summary):
        step = {"blocks": [{"text": f"<summary>{summary}</summary>"}]}
        with machine.screen("vibe", "--trust", "--resume", conversation, script=[step]) as screen:
            screen.wait_for("The total is 3.")
            screen.submit("/compact")
            wait_until(lambda: not screen.mock.steps, screen.text)
            screen.wait_until_still()


PROGRAM = Vibe()
