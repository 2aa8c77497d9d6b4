"""Goose, on Anthropic's API."""

from interop.agents.program import ARCH, KEY, Program, call, column
from interop.toolbox import npm


class Goose(Program):
    name = command = "goose"
    is_quick = True
    store, stored_files = ".local/share/goose", ("sessions/sessions.db",)
    stored_tables = ("schema_version", "sessions", "messages")
    added_text = (
        "<turn-context>.*?</turn-context>",
        "^Your context was compacted.*",
        "^Error: -32603: ",
    )

    def install(self):
        package = f"@aaif/goose-binary-linux-{ARCH}"
        return [npm("goose", f"{package}@1.52.0") / package / "bin/goose"]

    def configure(self, home, project, url):
        return {
            "GOOSE_PROVIDER": "anthropic",
            "GOOSE_MODEL": "claude-sonnet-4-5",
            "GOOSE_MODE": "auto",
            "GOOSE_DISABLE_KEYRING": "1",
            "GOOSE_TELEMETRY_ENABLED": "false",
            "ANTHROPIC_HOST": url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def start(self, prompt):
        return ["run", "--with-builtin", "developer", "-t", prompt]

    def resume(self, conversation, prompt):
        return [*self.start(prompt), "--resume", "--session-id", conversation]

    def conversations(self, machine):
        query = "SELECT id FROM sessions WHERE session_type != 'sub_agent' ORDER BY rowid"
        return column(machine.home / self.store / "sessions/sessions.db", query)

    def export(self, machine, conversation):
        arguments = ["session", "export", "--format", "json", "--session-id", conversation]
        return {f"{conversation}.export.json": machine.run("goose", *arguments)[0]}

    def listing(self, machine, title):
        return machine.run("goose", "session", "list")[0]

    def shell(self, command):
        return call("shell", command=command)

    def file_calls(self, path):
        return [
            call("write", path=path, content="one\n"),
            call("edit", path=path, before="one", after="two"),
        ]

    def view_image(self, path):
        return call("read_image", source=path)

    def delegate(self, task):
        return call("delegate", instructions=task)

    def compact(self, machine, conversation, summary):
        script = [{"blocks": [{"text": summary}], "side": True}]
        machine.run("goose", *self.resume(conversation, "/compact"), script=script)


PROGRAM = Goose()
