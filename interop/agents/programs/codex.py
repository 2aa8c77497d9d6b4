"""Codex, on OpenAI's Responses API."""

import json

from interop.agents.program import KEY, Program, call, oldest_first, on_node, write
from interop.toolbox import npm

SETTINGS = """\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true  # or an interrupt leaves an empty /tmp/.git
projects.{project}.trust_level = "trusted"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
HEADLESS = ("exec", "--skip-git-repo-check", "-s", "workspace-write")


class Codex(Program):
    name = command = "codex"
    is_quick = True
    store, stored_files = ".codex", ("sessions/**/*.jsonl",)

    def install(self):
        return on_node(npm("codex", "@openai/codex@0.177.4") / "@openai/codex/bin/codex.js")

    def configure(self, home, project, url):
        quoted_project = json.dumps(str(project), ensure_ascii=False)
        write(home / ".codex/config.toml", SETTINGS.format(project=quoted_project, url=url))
        return {"CODEX_HOME": f"{home}/.codex", "MOCK_API_KEY": KEY}

    def start(self, prompt):
        return [*HEADLESS, prompt]

    def resume(self, conversation, prompt):
        return [*HEADLESS, "resume", conversation, prompt]

    def conversations(self, machine):
        paths = oldest_first(machine.home, ".codex/sessions/**/*.jsonl")
        headers = [json.loads(path.read_bytes().partition(b"\n")[0])["payload"] for path in paths]
        return [header["id"] for header in headers if not isinstance(header.get("source"), dict)]

    def listing(self, machine, title):
        with machine.screen("codex", "--no-daemon", "resume") as screen:
            return screen.wait_for(title)

    def shell(self, command):
        return call("exec_command", cmd=command)

    def start_with_image(self, prompt, path):
        return [*self.start(prompt), "--image", path]


PROGRAM = Codex()
