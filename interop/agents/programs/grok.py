"""Grok Build, on OpenAI's Chat API."""

import subprocess

from interop.agents.program import ARCH, KEY, Program, call, oldest_first, write
from interop.toolbox import node_bin, npm

SETTINGS = """\
[models]
default = "mock"
[model.mock]
model = "mock-model"
base_url = "{url}/v1"
api_key = "{key}"
context_window = 200000
"""
UNPACK = """
const [, packed, binary] = process.argv, unfinished = `${binary}.${process.pid}`;
fs.writeFileSync(unfinished, zlib.brotliDecompressSync(fs.readFileSync(packed)), {mode: 0o755});
fs.renameSync(unfinished, binary);
"""


class Grok(Program):
    name = command = "grok"
    holds_images = False  # Not those of the recordings, which are under its 512 pixels.
    store = ".grok"
    stored_files = tuple(
        f"sessions/*/*/{name}"
        for name in ("summary.json", "chat_history.jsonl", "updates.jsonl", "subagents/*/meta.json")
    )
    added_text = (
        "^<user_info>.*",
        "</?user_query>",
    )

    def install(self):
        modules = npm("grok", "@xai-official/grok@1.0.41")
        packed = modules / f"@xai-official/grok-linux-{ARCH}/bin/grok.br"
        binary = packed.with_suffix("")
        if not binary.exists():  # The package's install script, which is not run, unpacks it.
            subprocess.run([node_bin() / "node", "-e", UNPACK, packed, binary], check=True)
        return [binary]

    def configure(self, home, project, url):
        write(home / ".grok/config.toml", SETTINGS.format(url=url, key=KEY))
        return {"GROK_DISABLE_AUTOUPDATER": "1", "GROK_TELEMETRY_ENABLED": "0"}

    def start(self, prompt):
        return ["--always-approve", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".grok/sessions/*/*/summary.json")
        return [path.parent.name for path in paths if '"subagent' not in path.read_text()]

    def is_side_request(self, body):
        """Its request for a title offers one tool."""
        return len(body.get("tools", ())) <= 1

    def listing(self, machine, title):
        return machine.run("grok", "sessions", "list")[0]

    def shell(self, command):
        return call("run_terminal_command", command=command, description="Run a command")

    def file_calls(self, path):
        return [
            call("write", file_path=path, content="one\n"),
            call("read_file", target_file=path),
            call("search_replace", file_path=path, old_string="one", new_string="two"),
        ]

    def view_image(self, path):
        return call("read_file", target_file=path)

    def delegate(self, task):
        return call("spawn_subagent", description="Count lines", prompt=task, background=False)

    def compact(self, machine, conversation, summary):
        step = {
            "blocks": [{"text": f"<summary>{summary * 12}</summary>"}]
        }  # It refuses a short one.
        machine.resume(self.name, conversation, "/compact", [step])

    def rewind(self, machine, conversation, prompt, script):
        with machine.screen("grok", "--resume", conversation) as screen:
            screen.wait_for("The total is 3.")
            screen.submit("/rewind")
            for question in ("Rewind to which turn?", "Rewind conversation to"):
                screen.wait_for(question)
                screen.press("Enter")
            screen.wait_until_gone("The total is 3.")
            screen.wait_until_still()
        machine.resume(self.name, conversation, prompt, script)


PROGRAM = Grok()
