"""Aider, on OpenAI's Chat API. It has no tools, and one history file for each project."""

from interop.agents.program import KEY, Program, write
from interop.toolbox import venv

HISTORY = ".aider.chat.history.md"


class Aider(Program):
    name = command = "aider"
    store, stored_files = "../shop", (HISTORY,)
    added_text = (
        r"<(thinking-content-\w+)>.*?</\1>",  # It restores reasoning as text.
        r"^I am not sharing any files that you can edit yet\.$",
        r"^Ok\.$",
    )

    def install(self):
        return [venv("aider", "aider-chat==0.86.2", python="3.12") / "aider"]

    def configure(self, home, project, url):
        turned_off = ("git", "check-update", "show-model-warnings", "show-release-notes", "pretty")
        settings = {"model": "openai/gpt-4o", "yes-always": True, "analytics-disable": True}
        write(home / ".aider.conf.yml", settings | dict.fromkeys(turned_off, False))
        return {
            "OPENAI_API_BASE": f"{url}/v1",
            "OPENAI_API_KEY": KEY,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }

    def start(self, prompt):
        return ["--message", prompt]

    def resume(self, conversation, prompt):
        return ["--restore-chat-history", "--message", prompt]

    def conversations(self, machine):
        """Its conversations have no ids, so the file's path stands for them."""
        return [str(path) for path in machine.project.glob(HISTORY)]

    def is_side_request(self, body):
        return False


PROGRAM = Aider()
