"""Each agent's pinned program, and the settings that point it at the mock."""

import json
import platform
from collections.abc import Callable
from typing import NamedTuple

from interop.toolbox import node_bin, npm

KEY = "dummy-key-for-the-mock"
ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]


class Agent(NamedTuple):
    program: str
    package: str
    entry: str
    configure: Callable
    """Writes settings under a home, given the project and the mock's URL. Gives variables."""
    resume: Callable
    """The arguments that resume a conversation with a prompt, and let scripted calls run."""

    def command(self):
        entry = str(npm(self.program, self.package) / self.entry)
        return [str(node_bin() / "node"), entry] if entry.endswith(".js") else [entry]


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def _claude(home, project, url):
    _write(
        home / ".claude/.claude.json",
        {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(project): {"hasTrustDialogAccepted": True}},
        },
    )
    return {
        "CLAUDE_CONFIG_DIR": f"{home}/.claude",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        **{f"DISABLE_{name}": "1" for name in ("TELEMETRY", "AUTOUPDATER", "ERROR_REPORTING")},
    }


def _codex(home, project, url):
    _write(
        home / ".codex/config.toml",
        f"""\
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true  # or an interrupt leaves an empty /tmp/.git
projects.{json.dumps(str(project), ensure_ascii=False)}.trust_level = "trusted"
[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
""",
    )
    return {"CODEX_HOME": f"{home}/.codex", "MOCK_API_KEY": KEY}


def _gemini(home, project, url):
    _write(
        home / ".gemini/settings.json",
        {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "model": {"name": "gemini-3.1-pro-preview"},  # a fixed model skips the routing request
        },
    )
    return {
        "GEMINI_API_KEY": KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def _opencode(home, project, url):
    model = {
        "reasoning": True,
        "attachment": True,
        "limit": {"context": 200000, "output": 8000},
        "modalities": {"input": ["text", "image"], "output": ["text"]},
    }
    options = {"baseURL": f"{url}/v1", "apiKey": KEY}
    _write(
        home / ".config/opencode/opencode.json",
        {
            "model": "anthropic/claude-sonnet-4-5",
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["anthropic", "openai"],
            "provider": {
                "anthropic": {"options": options, "models": {"claude-sonnet-4-5": model}},
                "openai": {"options": options, "models": {"gpt-5": model}},
            },
        },
    )
    disabled = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
    return {"npm_config_offline": "true", **{f"OPENCODE_DISABLE_{name}": "1" for name in disabled}}


def _pi(home, project, url):
    def provider(api, base, model):
        models = [{"id": model, "reasoning": True, "input": ["text", "image"]}]
        return {"api": api, "baseUrl": base, "apiKey": KEY, "models": models}

    _write(
        home / ".pi/agent/models.json",
        {
            "providers": {
                "anthropic": provider("anthropic-messages", url, "claude-sonnet-4-5"),
                "openai": provider("openai-responses", f"{url}/v1", "gpt-5"),
            }
        },
    )
    _write(
        home / ".pi/agent/settings.json",
        {"defaultProvider": "anthropic", "defaultModel": "claude-sonnet-4-5"},
    )
    return {"PI_CODING_AGENT_DIR": f"{home}/.pi/agent", "PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


AGENTS = {
    "claude-code": Agent(
        "claude",
        "@anthropic-ai/claude-code@2.1.358",
        f"@anthropic-ai/claude-code-linux-{ARCH}/claude",
        _claude,
        lambda id, prompt: ["--allowedTools=Bash", "--resume", id, "-p", prompt],
    ),
    "codex": Agent(
        "codex",
        "@openai/codex@0.177.4",
        "@openai/codex/bin/codex.js",
        _codex,
        lambda id, prompt: [
            "exec",
            "--skip-git-repo-check",
            "-s",
            "workspace-write",
            "resume",
            id,
            prompt,
        ],
    ),
    "gemini-cli": Agent(
        "gemini",
        "@google/gemini-cli@0.72.0",
        "@google/gemini-cli/bundle/gemini.js",
        _gemini,
        lambda id, prompt: ["--approval-mode", "yolo", "--resume", id, "-p", prompt],
    ),
    "opencode": Agent(
        "opencode",
        "opencode-ai@1.19.5",
        f"opencode-linux-{ARCH}/bin/opencode",
        _opencode,
        lambda id, prompt: ["run", "--session", id, prompt],
    ),
    "pi": Agent(
        "pi",
        "@earendil-works/pi-coding-agent@1.11.0",
        "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
        _pi,
        lambda id, prompt: ["--session", id, "-p", prompt],
    ),
}
