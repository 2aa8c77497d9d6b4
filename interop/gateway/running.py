"""Running a real agent under `dragoman run`."""

import sys
from typing import NamedTuple

from interop.agents.process import run_to_end
from interop.agents.programs import PROGRAMS

KEY = "the-providers-own-key"
MODELS = {
    "anthropic": ("anthropic/claude-opus-5-6", ""),
    "chat": ("deepseek/deepseek-v4-pro", "/v1"),
    "responses": ("openai/gpt-5.5", "/v1"),
    "gemini": ("gemini/gemini-3.8-flash", ""),
}
"""For each API, a model that speaks it, and the end of its provider's base URL."""
_KEY_VARIABLES = ("ANTHROPIC_API_KEY", "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run_agent(machine, agent, model, base_url, arguments, *options):
    """The agent's own settings point at a dead address, so only the redirection can work."""
    command = [sys.executable, "-m", "dragoman", "run", PROGRAMS[agent].agent, "--model", model]
    command += ["--base-url", base_url, "--log", machine.home / "gateway.log", *options]
    env = machine.environment() | dict.fromkeys(_KEY_VARIABLES, KEY)
    if agent == "opencode-2":  # It lets nothing override the user's list of providers.
        path = machine.home / ".config/opencode/opencode.json"
        path.write_text(
            path.read_text().replace('"enabled_providers": [', '"enabled_providers": ["dragoman",')
        )
    try:
        return Outcome(*run_to_end([*command, "--", *arguments], machine.project, env, seconds=150))
    finally:
        print((machine.home / "gateway.log").read_text())
