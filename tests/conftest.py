import os
import re
import sys

import pytest
from hypothesis import HealthCheck, settings

from dragoman.agents.table import AGENTS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

TOOL_VARIABLES = (
    *(name for agent in AGENTS.values() for name in agent.variables),
    *(re.findall(r"\$(\w+)", " ".join(name for each in AGENTS.values() for name in each.folders))),
    "CLAUDE",
    "CODEX",
    "GEMINI",
    "SANDBOX",
    "OPENCODE",
    "PI_",
    "XDG_",
    "DRAGOMAN",
    "ANTHROPIC",
    "OPENAI",
)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home, so that no test can reach a real agent's folder."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(TOOL_VARIABLES):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    # Compiling the masking rules takes seconds, so all tests share that cache.
    cache = str(tmp_path_factory.getbasetemp() / "cache")
    monkeypatch.setenv("XDG_CACHE_HOME", cache)
    if sys.platform == "win32":
        # platformdirs asks Windows for the user's folders, whatever USERPROFILE says.
        monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", cache)
        monkeypatch.setenv("DRAGOMAN_HOME", str(folder / ".local/share/dragoman"))
        monkeypatch.setenv("APPDATA", str(folder / "AppData/Roaming"))
        monkeypatch.setenv("LOCALAPPDATA", str(folder / "AppData/Local"))
    return folder
