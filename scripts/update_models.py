"""Regenerates src/dragoman/models/generated.json from LiteLLM's table of models.

Run `make models`. To take a newer table, change LITELLM below. The wheel is downloaded and one
file is read from it; LiteLLM is never installed or imported.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

LITELLM = "litellm==1.115.1"
TABLE = "litellm/model_prices_and_context_window_backup.json"
OUTPUT = Path(__file__).resolve().parents[1] / "src/dragoman/models/generated.json"

MAKERS = ("anthropic", "openai", "gemini", "deepseek", "mistral", "xai", "moonshot", "zai")
HOSTS = {"groq": "groq", "cerebras": "cerebras", "bedrock_converse": "bedrock"}
"""LiteLLM's name for each provider that serves others' models, and ours."""
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
USUAL_EFFORTS = ("low", "medium", "high")
SMALLEST_CLAUDE_BUDGET = 1024
BEDROCK_ID = re.compile(r"[a-z]+\.(?P<name>[a-z][^.]*(\.\d[^.]*)?)")
"""`vendor.name`. An id with a region before the vendor does not match."""


def download():
    """The table, and the text of its licence."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--only-binary", ":all:", "--dest", folder, LITELLM], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            licence = next(name for name in wheel.namelist() if name.endswith("licenses/LICENSE"))
            return json.loads(wheel.read(TABLE)), wheel.read(licence).decode()


def efforts(entry):
    """LiteLLM has either a list of levels, or a flag for each level that is unusual."""
    return entry.get("reasoning_effort_levels") or [
        level
        for level in EFFORTS
        if entry.get(f"supports_{level}_reasoning_effort", level in USUAL_EFFORTS)
    ]


def claude_facts(entry):
    adaptive = entry.get("supports_adaptive_thinking", False)
    facts = {
        "efforts": efforts(entry) if adaptive else [],
        "adaptive_thinking": adaptive,
        "thinks_by_default": entry.get("thinking_on_by_default", False),
        "always_thinks": entry.get("thinking_always_on", False),
        "prefill": entry.get("supports_assistant_prefill", True),
    }
    if not adaptive or entry.get("supports_legacy_thinking"):
        facts["budgets"] = [SMALLEST_CLAUDE_BUDGET, entry["max_output_tokens"]]
    return facts


def openai_facts(entry):
    facts = {} if entry.get("supports_audio_input") else {"refused_media": ["audio"]}
    if entry.get("supports_reasoning"):
        levels = efforts(entry)
        facts |= {
            "efforts": levels,
            "always_thinks": "none" not in levels,
            "thinks_by_default": entry.get("default_reasoning_effort") != "none",
            "sampling": "unless-thinking",
        }
    return facts


def gemini_facts(entry):
    facts = {"search_with_tools": entry.get("supports_search_tools_with_functions", False)}
    if entry.get("supports_reasoning"):
        thinking = dict.fromkeys(("adaptive_thinking", "thinks_by_default", "always_thinks"), True)
        facts |= {"efforts": efforts(entry), **thinking}
    return facts


def facts_of(name, provider, entry):
    facts = {
        "input_limit": entry["max_input_tokens"],
        "output_limit": entry["max_output_tokens"],
        "reasons": entry.get("supports_reasoning", False),
    }
    if "reasoning_effort_levels" in entry:
        facts["efforts"] = efforts(entry)
    if name.startswith("claude"):
        facts |= claude_facts(entry)
    elif provider == "openai":
        facts |= openai_facts(entry)
    elif provider == "gemini":
        facts |= gemini_facts(entry)
    if entry.get("supports_sampling_params") is False:
        facts["sampling"] = "none"
    if entry.get("supports_forced_tool_use") is False:
        facts["forced_calls"] = False
    return facts


def models_of(table, source, provider):
    """The models that LiteLLM files under `source`, by the names that their provider takes."""
    models = {}
    for key, entry in table.items():
        is_wanted = entry.get("litellm_provider") == source and not key.startswith("ft:")
        has_limits = entry.get("max_input_tokens") and entry.get("max_output_tokens")
        if not (is_wanted and has_limits and entry.get("mode") in ("chat", "responses")):
            continue
        name = key.removeprefix(f"{source}/")
        if provider == "bedrock":
            if (found := BEDROCK_ID.fullmatch(key)) is None:
                continue
            name = found["name"]
        models[name] = facts_of(name, provider, entry)
    return dict(sorted(models.items()))


def all_models(table):
    listed = {maker: models_of(table, maker, maker) for maker in MAKERS}
    made = tuple(name for models in listed.values() for name in models)
    listed |= {host: models_of(table, source, host) for source, host in HOSTS.items()}
    # A maker's own entry is the more complete, so Bedrock adds only models that no maker lists.
    bedrock = listed["bedrock"].items()
    listed["bedrock"] = {name: facts for name, facts in bedrock if not name.startswith(made)}
    return listed


def as_text(listed):
    """JSON with one model a line, so that an update makes a readable diff."""
    groups = []
    for provider, models in listed.items():
        lines = [f"  {json.dumps(name)}: {json.dumps(facts)}" for name, facts in models.items()]
        groups.append(f' "{provider}": {{\n' + ",\n".join(lines) + "\n }")
    source = f"{LITELLM}, by scripts/update_models.py; see generated.LICENSE"
    return f'{{"source": "{source}", "models": {{\n' + ",\n".join(groups) + "\n}}\n"


if __name__ == "__main__":
    table, licence = download()
    OUTPUT.write_text(as_text(all_models(table)), encoding="utf-8")
    OUTPUT.with_suffix(".LICENSE").write_text(licence[licence.index("MIT License") :], "utf-8")
