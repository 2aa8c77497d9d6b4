"""Choosing a subcommand, and turning its errors into a message and an exit status."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from io import TextIOWrapper
from typing import Final

import dragoman
from dragoman.cli.terminal import say
from dragoman.errors import DragomanError, RefusedError

COMMANDS: Final = {
    "convert": "convert a transcript, an API request or an MCP message to another format",
    "handoff": "carry a conversation on in another coding agent",
    "list": "list the conversations of every coding agent",
    "search": "find text in the conversations of every coding agent",
    "show": "print a conversation",
    "check": "name what would make a transcript or a request fail, and repair it",
    "audit": "count what is modelled, unmodelled and damaged in a set of files",
    "archive": "see, read and prune what handoff has stored",
    "bridge": "put any MCP client in front of any MCP server",
    "probe": "show what an MCP server speaks, and what each client would lose",
    "completion": "print a shell completion script",
}
"""Each names a module here with `add_arguments(parser)` and `run(arguments) -> int`."""

_FORMATTER: Final = partial(RawDescriptionHelpFormatter, width=100)


def build_parser(commands: Sequence[str]) -> ArgumentParser:
    """The parser, with the arguments of `commands` filled in."""
    parser = ArgumentParser(
        prog="dragoman",
        formatter_class=_FORMATTER,
        description="Translates what AI agents say, and reports what is lost.",
    )
    parser.add_argument("--version", action="version", version=f"dragoman {dragoman.__version__}")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND", required=True)
    for name in commands or COMMANDS:
        subparser = subparsers.add_parser(name, help=COMMANDS[name], formatter_class=_FORMATTER)
        if commands:
            module = import_module(f"dragoman.cli.{name}")
            subparser.description = module.__doc__
            subparser.set_defaults(run=module.run)
            module.add_arguments(subparser)
    return parser


def _prepare_streams() -> None:
    """A stream may be closed, or in an encoding that lacks some characters."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    # Data for a closed output must not vanish, so writing to this one fails.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _flush_or_discard() -> None:
    """Python flushes again at exit, and would complain there of a closed pipe or a full disk."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _described(error: OSError) -> str:
    """The error, after the path that it is about."""
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    try:
        os.getcwd()
    except FileNotFoundError:  # Only the shell still knows the path.
        return f"the working folder {os.environ.get('PWD', os.curdir)} no longer exists"
    return str(error.strerror or error)


def main(words: Sequence[str] | None = None) -> int:
    """Exit status: 0 done; 1 refused, nothing found or faults remain; 2 bad usage or input."""
    _prepare_streams()
    words = sys.argv[1:] if words is None else words
    arguments = build_parser([word for word in words[:1] if word in COMMANDS]).parse_args(words)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except DragomanError as error:
        say(f"dragoman: {error}")
        return 1 if isinstance(error, RefusedError) else 2
    except BrokenPipeError:
        return 1
    except OSError as error:
        say(f"dragoman: {_described(error)}")
        return 2
    except RecursionError:
        say("dragoman: the input is nested too deeply")
        return 2
    except MemoryError:
        say("dragoman: out of memory")
        return 2
    finally:
        _flush_or_discard()
    return status
