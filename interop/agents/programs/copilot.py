"""GitHub Copilot CLI, offline, on Anthropic's API."""

from interop.agents.program import ARCH, KEY, Program, call, oldest_first
from interop.toolbox import npm


class Copilot(Program):
    name = command = "copilot"
    store = ".copilot"
    stored_files = ("session-state/*/events.jsonl", "session-state/*/workspace.yaml")
    added_text = ("<current_datetime>.*?</current_datetime>", r"^Image file at path \S+$")

    def install(self):
        modules = npm("copilot", "@github/copilot@1.0.102")
        return [modules / f"@github/copilot-linux-{ARCH}/copilot"]

    def configure(self, home, project, url):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_BASE_URL": url,
            "COPILOT_PROVIDER_API_KEY": KEY,
        }

    def start(self, prompt):
        return ["--allow-all-tools", "-p", prompt]

    def resume(self, conversation, prompt):
        return [f"--resume={conversation}", *self.start(prompt)]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".copilot/session-state/*/events.jsonl")
        return [path.parent.name for path in paths]

    def listing(self, machine, title):
        with machine.screen("copilot", "--resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("bash", command=command, description="Run a command")

    def file_calls(self, path):
        return [
            call("create", path=path, file_text="one\n"),
            call("view", path=path),
            call("edit", path=path, old_str="one", new_str="two"),
        ]

    def start_with_image(self, prompt, path):
        """An image in a tool's result is not sent again on resuming."""
        return ["--attachment", path, *self.start(prompt)]

    def delegate(self, task):
        return call("task", description="Count lines", prompt=task, agent_type="task", name="count")

    def compact(self, machine, conversation, summary):
        script = [{"blocks": [{"text": summary}]}]
        machine.run("copilot", *self.resume(conversation, "/compact"), script=script)


PROGRAM = Copilot()
