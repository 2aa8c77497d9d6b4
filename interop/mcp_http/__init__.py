"""The official conformance suite and the official SDKs, over HTTP."""

from interop import mcp_stdio, toolbox

CONFORMANCE = "@modelcontextprotocol/conformance"


def conformance_folder():
    return toolbox.npm("conformance", f"{CONFORMANCE}@0.2.0-alpha.12") / CONFORMANCE


def conformance():
    """The command that runs the suite."""
    return [toolbox.node_bin() / "node", conformance_folder() / "dist/index.js"]


def install():
    conformance()
    mcp_stdio.install()
