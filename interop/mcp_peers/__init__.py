"""The TypeScript SDK, published servers and the real coding agents, through `dragoman bridge`."""

from pathlib import Path

from interop import agents, mcp_stdio, toolbox

HERE = Path(__file__).parent
SCOPE = "@modelcontextprotocol"
SDKS = {
    "2024-11-05": ("sdk@1.10.2",),
    "2025-03-26": ("sdk@1.12.3",),
    "2025-06-18": ("sdk@1.23.1",),
    "2025-11-25": ("sdk@1.32.3",),
    "2026-07-28": ("server@2.6.0", "client@2.6.0", "node@2.1.2"),
}
"""The TypeScript SDK whose newest revision is each revision."""

ON_NPM = ("filesystem", "memory", "sequential-thinking")
ON_PYPI = ("git", "time")


def typescript(revision, script):
    """The command that runs a script of this folder on one version of the SDK."""
    modules = toolbox.npm(f"mcp-ts-{revision}", *(f"{SCOPE}/{pin}" for pin in SDKS[revision]))
    return ["env", f"NODE_PATH={modules}", toolbox.node_bin() / "node", HERE / script]


def published(name):
    """The command that starts a reference server."""
    if name in ON_NPM:
        modules = toolbox.npm("mcp-servers", *(f"{SCOPE}/server-{n}@2026.8.31" for n in ON_NPM))
        return [toolbox.node_bin() / "node", modules / SCOPE / f"server-{name}/dist/index.js"]
    folder = toolbox.venv("mcp-servers-py", *(f"mcp-server-{n}==2026.10.19" for n in ON_PYPI))
    return [folder / f"mcp-server-{name}"]


def fastmcp_python():
    return toolbox.venv("fastmcp", "fastmcp==4.2.12") / "python"


def install():
    for revision in SDKS:
        typescript(revision, "tour.cjs")
    for name in (*ON_NPM, *ON_PYPI):
        published(name)
    fastmcp_python()
    mcp_stdio.install()
    agents.install()
