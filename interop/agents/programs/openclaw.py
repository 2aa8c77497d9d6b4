"""OpenClaw, on Anthropic's API. It works in its configured workspace, not the current folder."""

import uuid

from interop.agents.program import KEY, Program, call, column, on_node, write
from interop.toolbox import npm


class OpenClaw(Program):
    name = command = "openclaw"
    store, stored_files = ".openclaw", ("agents/*/agent/openclaw-agent.sqlite",)
    stored_tables = ("session_nodes", "session_windows", "transcript_events")
    needs_first_turn = True
    added_text = (
        r"^\[\w{3} [\d-]+ [\d:]+ UTC\] ",
        "^<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*",
    )

    def install(self):
        return on_node(npm("openclaw", "openclaw@2026.9.6") / "openclaw/openclaw.mjs")

    def configure(self, home, project, url):
        model = {
            "id": "claude-sonnet-4-5",
            "name": "Mock",
            "input": ["text", "image"],
            "contextWindow": 200000,
            "maxTokens": 4000,
        }
        provider = {"baseUrl": url, "apiKey": KEY, "api": "anthropic-messages", "models": [model]}
        defaults = {
            "model": {"primary": "mock/claude-sonnet-4-5"},
            "workspace": str(project),
            "skipBootstrap": True,
        }
        settings = {"models": {"providers": {"mock": provider}}, "agents": {"defaults": defaults}}
        write(home / ".openclaw/openclaw.json", settings)
        return {}

    def start(self, prompt):
        return self.resume(str(uuid.uuid4()), prompt)

    def resume(self, conversation, prompt):
        return ["agent", "--local", "--session-id", conversation, "-m", prompt]

    def conversations(self, machine):
        database = machine.home / ".openclaw/agents/main/agent/openclaw-agent.sqlite"
        query = "SELECT session_id FROM transcript_events GROUP BY 1 ORDER BY min(rowid)"
        return column(database, query)

    def listing(self, machine, title):
        return machine.run("openclaw", "sessions", "--json")[0]

    def shell(self, command):
        return call("exec", command=command)

    def file_calls(self, path):
        return [
            call("write", path=path, content="one\n"),
            call("read", path=path),
            call("edit", path=path, edits=[{"oldText": "one", "newText": "two"}]),
        ]

    def view_image(self, path):
        return call("read", path=path)


PROGRAM = OpenClaw()
