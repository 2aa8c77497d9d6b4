"""The Model Context Protocol: its revisions as data, their codec, and the bridge between them.

The names here load on first use, since the codec is imported without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Client",
    "CompleteRequest",
    "Context",
    "ElicitRequest",
    "ElicitResult",
    "Limits",
    "LogRecord",
    "McpError",
    "OAuth",
    "Progress",
    "Root",
    "SamplingRequest",
    "Server",
    "ToolError",
]

if TYPE_CHECKING:
    from dragoman.ir.payload import LogRecord, Progress
    from dragoman.ir.primitives import CompleteRequest
    from dragoman.ir.questions import ElicitRequest, ElicitResult, Root, SamplingRequest
    from dragoman.mcp.client import Client
    from dragoman.mcp.errors import McpError, ToolError
    from dragoman.mcp.server.context import Context
    from dragoman.mcp.server.server import Server
    from dragoman.mcp.transports.http.limits import Limits
    from dragoman.mcp.transports.http.oauth import OAuth
else:
    _NAMES_BY_MODULE = {
        "dragoman.ir.primitives": ("CompleteRequest",),
        "dragoman.ir.payload": ("LogRecord", "Progress"),
        "dragoman.ir.questions": ("ElicitRequest", "ElicitResult", "Root", "SamplingRequest"),
        "dragoman.mcp.client": ("Client",),
        "dragoman.mcp.errors": ("McpError", "ToolError"),
        "dragoman.mcp.server.context": ("Context",),
        "dragoman.mcp.server.server": ("Server",),
        "dragoman.mcp.transports.http.limits": ("Limits",),
        "dragoman.mcp.transports.http.oauth": ("OAuth",),
    }

    def __getattr__(name):
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'dragoman.mcp' has no attribute {name!r}")
