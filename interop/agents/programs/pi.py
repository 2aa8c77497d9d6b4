"""pi, on Anthropic's API unless a conversation names OpenAI's model."""

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.toolbox import npm


class Pi(Program):
    name = command = "pi"
    is_quick = True
    store, stored_files = ".pi/agent", ("sessions/*/*.jsonl",)

    def install(self):
        package = "@earendil-works/pi-coding-agent"
        return on_node(npm("pi", f"{package}@1.11.0") / package / "dist/bundle/cli.js")

    def configure(self, home, project, url):
        def provider(api, base, model):
            models = [{"id": model, "reasoning": True, "input": ["text", "image"]}]
            return {"api": api, "baseUrl": base, "apiKey": KEY, "models": models}

        providers = {
            "anthropic": provider("anthropic-messages", url, "claude-sonnet-4-5"),
            "openai": provider("openai-responses", f"{url}/v1", "gpt-5"),
        }
        settings = {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-5"}
        write(home / ".pi/agent/models.json", {"providers": providers})
        write(home / ".pi/agent/settings.json", settings)
        return {"PI_CODING_AGENT_DIR": f"{home}/.pi/agent", "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}

    def start(self, prompt):
        return ["-p", prompt]

    def resume(self, conversation, prompt):
        return ["--session", conversation, "-p", prompt]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".pi/agent/sessions/*/*.jsonl")
        return [path.stem.partition("_")[2] for path in paths]

    def listing(self, machine, title):
        with machine.screen("pi", "--resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("bash", command=command)

    def file_calls(self, path):
        return [
            call("write", path=path, content="one\n"),
            call("read", path=path),
            call("edit", path=path, edits=[{"oldText": "one", "newText": "two"}]),
        ]

    def start_with_image(self, prompt, path):
        return ["-p", f"@{path}", prompt]


PROGRAM = Pi()
