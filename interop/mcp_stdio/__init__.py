"""The official SDKs of all five revisions, at both ends of `dragoman bridge`."""

from interop import toolbox

SDKS = {
    "2024-11-05": ("mcp==1.8.1", "pydantic<2.14"),
    "2025-03-26": ("mcp==1.9.4", "pydantic<2.14"),
    "2025-06-18": ("mcp==1.22.0",),
    "2025-11-25": ("mcp==1.30.0",),
    "2026-07-28": ("mcp==2.4.1",),
}
"""The Python SDK whose newest revision is each revision."""

EVERYTHING = "@modelcontextprotocol/server-everything"


def python_for(revision):
    return toolbox.venv(f"mcp-{revision}", *SDKS[revision]) / "python"


def server_everything(transport="stdio"):
    """The command that starts the reference server. On HTTP it reads its port from `PORT`."""
    modules = toolbox.npm("server-everything", f"{EVERYTHING}@2026.8.31")
    return [toolbox.node_bin() / "node", modules / EVERYTHING / "dist/index.js", transport]


def install():
    for revision in SDKS:
        python_for(revision)
    server_everything()
