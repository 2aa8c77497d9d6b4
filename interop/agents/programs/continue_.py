"""Continue CLI, on OpenAI's Chat API. It resumes by id only as a fork, under a new id."""

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.toolbox import npm


class Continue(Program):
    name, command = "continue", "cn"
    store, stored_files = ".continue", ("sessions/*.json",)

    def install(self):
        modules = npm("continue", "@continuedev/cli@1.5.47")
        return on_node(modules / "@continuedev/cli/dist/cn.js")

    def configure(self, home, project, url):
        model = {
            "name": "mock",
            "provider": "openai",
            "model": "mock-model",
            "apiBase": f"{url}/v1",
            "apiKey": KEY,
            "capabilities": ["tool_use", "image_input"],
        }
        settings = {"name": "mock", "version": "1.0.0", "schema": "v1", "models": [model]}
        write(home / ".continue/config.yaml", settings)
        return {"CONTINUE_TELEMETRY_ENABLED": "0", "CONTINUE_CLI_ENABLE_TELEMETRY": "0"}

    def start(self, prompt):
        return ["--auto", "-p", prompt]

    def resume(self, conversation, prompt):
        return ["--fork", conversation, *self.start(prompt)]

    def conversations(self, machine):
        return [path.stem for path in oldest_first(machine.home, ".continue/sessions/*-*.json")]

    def listing(self, machine, title):
        return machine.run("cn", "ls", "--json")[0]

    def shell(self, command):
        return call("Bash", command=command)

    def file_calls(self, path):
        return [call("Write", filepath=path, content="one\n"), call("Read", filepath=path)]

    def compact(self, machine, conversation, summary):
        step = {"blocks": [{"text": summary}]}
        script = [step, step | {"side": True}]
        words = ["--config", machine.home / ".continue/config.yaml", "--fork", conversation]
        with machine.screen("cn", *words, script=script) as screen:
            screen.wait_for("The total is 3.")
            screen.submit("/compact")
            screen.wait_for("compacted")
            screen.wait_until_still()


PROGRAM = Continue()
