"""The budget follows the model that the target agent is set to use."""

import json

import pytest

from dragoman.handoffs.target import HandoffTarget

LOCAL_MODEL = {"id": "small", "contextWindow": 64_000}
OPENCODE_MODEL = {"models": {"small": {"limit": {"context": 64_000}}}}


@pytest.mark.parametrize(
    ("tool", "files", "tokens"),
    [
        ("claude-code", {}, 650_000 / 1.42),
        ("claude-code", {".claude/settings.json": {"model": "claude-sonnet-4-6"}}, 130_000 / 1.11),
        ("claude-code", {".claude/settings.json": {"model": "sonnet[1m]"}}, 650_000 / 1.42),
        ("claude-code", {".claude/settings.json": {"autoCompactWindow": 200_000}}, 130_000 / 1.42),
        ("claude-code", {".claude/settings.json": {"model": 4, "env": []}}, 650_000 / 1.42),
        ("codex", {}, 167_960),
        ("codex", {".codex/config.toml": "model_context_window = 100_000"}, 61_750),
        ("codex", {".codex/config.toml": 'profiles = ["work"]\nmodel = 1'}, 167_960),
        ("gemini-cli", {}, 340_787 / 1.05),
        ("pi", {}, 90_000),
        ("pi", {".pi/agent/settings.json": {"defaultModel": "gpt-6.3-astra"}}, 176_800),
        (
            "pi",
            {
                ".pi/agent/settings.json": {"defaultProvider": "local", "defaultModel": "small"},
                ".pi/agent/models.json": {"providers": {"local": {"models": [LOCAL_MODEL]}}},
            },
            34_000,
        ),
        (
            "opencode",
            {
                ".config/opencode/opencode.json": {
                    "model": "local/small",
                    "provider": {"local": OPENCODE_MODEL},
                }
            },
            34_000,
        ),
    ],
)
def test_the_budget_leaves_room_to_work_in_the_configured_window(desk, tool, files, tokens):
    for name, content in files.items():
        (path := desk.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if type(content) is str else json.dumps(content))
    assert HandoffTarget(tool, str(desk.project)).budget.tokens == int(tokens)


def test_a_history_is_cut_for_a_small_window_and_handed_over_afresh_for_a_larger(desk, monkeypatch):
    original = desk.restore("codex", "plain")
    desk.turn(original, "long", output="the cart total " * 60_000)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_1M_CONTEXT", "1")
    assert "shorten-to-fit" in desk.hand(original, "claude-code").report.counts()
    monkeypatch.delenv("CLAUDE_CODE_DISABLE_1M_CONTEXT")
    whole = desk.hand(original, "claude-code")
    assert whole.new and "shorten-to-fit" not in whole.report.counts()
