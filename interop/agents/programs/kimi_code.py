"""Kimi Code, on OpenAI's Chat API."""

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.agents.screen import wait_until
from interop.toolbox import npm

SETTINGS = """\
default_model = "mock"
[providers.mock]
type = "openai"
base_url = "{url}/v1"
api_key = "{key}"
[models.mock]
provider = "mock"
model = "mock-model"
max_context_size = 200000
capabilities = ["image_in", "tool_use"]
"""


class KimiCode(Program):
    name, command = "kimi-code", "kimi"
    is_quick = True
    store = ".kimi-code"
    stored_files = tuple(
        f"sessions/*/*/{name}"
        for name in ("state.json", "agents/*/wire.jsonl", "agents/*/blobs/*", "media/**/*")
    )
    added_text = (
        "^Attached media from tool result:$",
        r"^Wall time: \S+ seconds",
        "<system>.*?</system>",
        r"\s*</?image[^>]*>",
    )

    def install(self):
        modules = npm("kimi-code", "@moonshot-ai/kimi-code@2.11.1")
        return on_node(modules / "@moonshot-ai/kimi-code/dist/main.mjs")

    def configure(self, home, project, url):
        write(home / ".kimi-code/config.toml", SETTINGS.format(url=url, key=KEY))
        return {"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"}

    def start(self, prompt):
        return ["-p", prompt]

    def resume(self, conversation, prompt):
        return ["--session", conversation, "--model", "mock", "-p", prompt]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".kimi-code/sessions/*/*/state.json")
        return [path.parent.name for path in paths]

    def listing(self, machine, title):
        return machine.run("kimi", "session", "list")[0]

    def shell(self, command):
        return call("Bash", command=command)

    def file_calls(self, path):
        return [
            call("Write", path=path, content="one\n"),
            call("Read", path=path),
            call("Edit", path=path, old_string="one", new_string="two"),
        ]

    def view_image(self, path):
        return call("ReadMediaFile", path=path)

    def delegate(self, task):
        return call("Agent", description="Count lines", prompt=task)

    def compact(self, machine, conversation, summary):
        step = {"blocks": [{"text": summary}]}
        self._command(machine, conversation, "/compact", "context.apply_compaction", [step])

    def rewind(self, machine, conversation, prompt, script):
        self._command(machine, conversation, "/undo 1", "context.undone")
        machine.resume(self.name, conversation, prompt, script)

    def _command(self, machine, conversation, command, record_type, script=()):
        """Type a command that only the full screen has, and wait for the record that it leaves."""
        (wire,) = machine.home.glob(f".kimi-code/sessions/*/{conversation}/agents/main/wire.jsonl")
        with machine.screen("kimi", "--session", conversation, script=script) as screen:
            if "Trust this project?" in screen.wait_for("shop"):
                screen.press("Enter")
            screen.wait_for("The total is 3.")
            screen.submit(command)
            wait_until(lambda: record_type in wire.read_text(), screen.text)


PROGRAM = KimiCode()
