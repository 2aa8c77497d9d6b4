"""OpenCode 2. It has OpenCode 1's command, settings and database file, and other tables."""

from interop.agents.program import ARCH, Program, call, column
from interop.agents.programs.opencode import OpenCode
from interop.toolbox import npm


class OpenCode2(Program):
    name = "opencode-2"
    agent = command = "opencode"
    store, stored_files = ".local/share/opencode", ("opencode.db",)
    stored_tables = ("session_v2", "session_message", "session_part", "blob")

    def install(self):
        modules = npm("opencode-2", "@opencode/cli@2.2.5")
        return [modules / f"@opencode/cli-linux-{ARCH}/bin/opencode"]

    def configure(self, home, project, url):
        return OpenCode().configure(home, project, url)

    def start(self, prompt):
        # Without --standalone, every command starts a service that outlives it.
        return ["run", "--standalone", "--auto", prompt]

    def resume(self, conversation, prompt):
        return [*self.start(prompt), "--session", conversation]

    def conversations(self, machine):
        query = "SELECT id FROM session_v2 WHERE parent_id IS NULL ORDER BY rowid"
        return column(machine.home / self.store / "opencode.db", query)

    def export(self, machine, conversation):
        exported, _ = machine.run("opencode", "session", "export", "--standalone", conversation)
        return {f"{conversation}.export.json": exported}

    def listing(self, machine, title):
        return machine.run("opencode", "session", "list", "--standalone")[0]

    def shell(self, command):
        return call("shell", command=command)

    def file_calls(self, path):
        return [
            call("write", path=path, content="one\n"),
            call("read", path=path),
            call("edit", path=path, oldString="one", newString="two"),
        ]

    def view_image(self, path):
        return call("read", path=path)

    def start_with_image(self, prompt, path):
        return [*self.start(prompt), "--file", path]

    def delegate(self, task):
        return call("subagent", agent="general", description="Count lines", prompt=task)


PROGRAM = OpenCode2()
