"""Pipes, signals and child processes: the same names, from the module for this system."""

import sys

if sys.platform == "win32":
    from dragoman.mcp.transports.stdio.windows import (
        ProcessTree,
        Reader,
        Writer,
        enlarge_pipe,
        on_stop_signal,
    )
else:
    from dragoman.mcp.transports.stdio.posix import (
        ProcessTree,
        Reader,
        Writer,
        enlarge_pipe,
        on_stop_signal,
    )

__all__ = ["ProcessTree", "Reader", "Writer", "enlarge_pipe", "on_stop_signal"]
