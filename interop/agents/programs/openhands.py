"""OpenHands CLI, on OpenAI's Chat API."""

from interop.agents.program import KEY, Program, call, oldest_first
from interop.toolbox import venv


class OpenHands(Program):
    name = command = "openhands"
    store, stored_files = (
        ".openhands",
        ("conversations/*/events/*.json", "conversations/*/base_state.json"),
    )

    def install(self):
        return [venv("openhands", "openhands==1.16.0", python="3.12") / "openhands"]

    def configure(self, home, project, url):
        return {
            "LLM_BASE_URL": f"{url}/v1",
            "LLM_API_KEY": KEY,
            "LLM_MODEL": "openai/gpt-4o",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def start(self, prompt):
        return ["--headless", "--override-with-envs", "-t", prompt]

    def resume(self, conversation, prompt):
        return ["--resume", conversation, *self.start(prompt)]

    def conversations(self, machine):
        folders = oldest_first(machine.home, ".openhands/conversations/*/events")
        return [folder.parent.name for folder in folders]

    def listing(self, machine, title):
        return machine.run("openhands", "--resume")[0]

    def shell(self, command):
        return call("terminal", command=command, security_risk="LOW")

    def file_calls(self, path):
        def editor(command, **more):
            return call("file_editor", command=command, path=path, security_risk="LOW", **more)

        return [
            editor("create", file_text="one\n"),
            editor("view"),
            editor("str_replace", old_str="one", new_str="two"),
        ]


PROGRAM = OpenHands()
