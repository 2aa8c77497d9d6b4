"""oh-my-pi, a fork of pi that runs on Bun, on Anthropic's API."""

from interop.agents.program import ARCH, KEY, Program, call, oldest_first, write
from interop.toolbox import npm


class OhMyPi(Program):
    name, command = "oh-my-pi", "omp"
    store, stored_files = ".omp/agent", ("sessions/**/*.jsonl", "blobs/*")

    def install(self):
        # A dependency of 18.3.4 could not be installed.
        modules = npm("oh-my-pi", "@oh-my-pi/pi-coding-agent@18.2.3", "bun@1")
        bun = modules / f"@oven/bun-linux-{ARCH.replace('arm64', 'aarch64')}/bin/bun"
        return [bun, modules / "@oh-my-pi/pi-coding-agent/dist/cli.js"]

    def configure(self, home, project, url):
        model = {
            "id": "claude-sonnet-4-5",
            "name": "Mock",
            "reasoning": True,
            "input": ["text", "image"],
            "contextWindow": 200000,
            "maxTokens": 16000,
        }
        provider = {"baseUrl": url, "apiKey": KEY, "api": "anthropic-messages", "models": [model]}
        write(home / ".omp/agent/models.yml", {"providers": {"mock": provider}})
        return {}

    def start(self, prompt):
        return ["--model", "mock/claude-sonnet-4-5", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".omp/agent/sessions/*/*.jsonl")
        return [path.stem.partition("_")[2] for path in paths]

    def listing(self, machine, title):
        with machine.screen("omp", "--resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("bash", command=command)

    def file_calls(self, path):
        return [call("write", path=path, content="one\n"), call("read", path=path)]

    def view_image(self, path):
        return call("read", path=path)


PROGRAM = OhMyPi()
