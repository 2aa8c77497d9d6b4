"""Cline CLI, on OpenAI's Chat API. It resumes only on the full screen."""

from interop.agents.program import ARCH, KEY, Program, call, oldest_first, write
from interop.agents.screen import wait_until
from interop.toolbox import npm


class Cline(Program):
    name = command = "cline"
    store, stored_files = ".cline/data", ("sessions/*/*.json",)
    # A result with an image goes to the Chat API as the JSON text of a list of blocks.
    added_text = (r"\\", r'^\[\{"type":"text","text":"', r'"\},\{[^{]*for image\)"\}\]$')

    def install(self):
        return [npm("cline", "cline@3.0.76") / f"@cline/cli-linux-{ARCH}/bin/cline"]

    def configure(self, home, project, url):
        """The file is what `cline auth` saves."""
        provider = "openai-compatible"
        settings = {
            "provider": provider,
            "apiKey": KEY,
            "model": "mock-model",
            "baseUrl": f"{url}/v1",
        }
        entry = {"settings": settings, "updatedAt": "2027-01-01T00:00:00.000Z"}
        saved = {"version": 1, "lastUsedProvider": provider, "providers": {provider: entry}}
        write(home / ".cline/data/settings/providers.json", saved)
        return {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_SESSION_BACKEND_MODE": "local"}

    def start(self, prompt):
        return ["--act", "--auto-approve", "true", prompt]

    def resume(self, conversation, prompt):
        return ["--auto-approve", "true", "--id", conversation]

    def resume_on_screen(self, screen, prompt):
        screen.wait_for("Auto-approve")
        screen.submit(prompt)

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".cline/data/sessions/*/*.messages.json")
        return [path.parent.name for path in paths if path.name.startswith(path.parent.name)]

    def listing(self, machine, title):
        return machine.run("cline", "history", "--json")[0]

    def shell(self, command):
        return call("run_commands", commands=[command])

    def file_calls(self, path):
        return [
            call("editor", path=path, new_text="one\n"),
            call("read_files", files=[{"path": path}]),
            call("editor", path=path, old_text="one", new_text="two"),
        ]

    def view_image(self, path):
        return call("read_files", files=[{"path": path}])

    def delegate(self, task):
        return call("spawn_agent", systemPrompt="You count lines.", task=task)

    def compact(self, machine, conversation, summary):
        script = [{"blocks": [{"text": summary}], "side": True}]
        with machine.screen("cline", *self.resume(conversation, ""), script=script) as screen:
            self.resume_on_screen(screen, "/compact")
            compactions = ".cline/data/sessions/*/*.compaction.json"
            wait_until(lambda: any(machine.home.glob(compactions)), screen.text)


PROGRAM = Cline()
