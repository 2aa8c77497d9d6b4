"""Put a conversation where another coding agent finds it, and print the command that resumes it.

With no ID, it takes this folder's newest conversation in any other agent. The source is not
changed; a private copy is kept, so that the original records come back on a return."""

from __future__ import annotations

import os
import shutil
import sys
import uuid
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import UTC, datetime
from typing import Final

from dragoman import catalog
from dragoman.agents.store import SessionRef
from dragoman.cli.options import add_policy_options, policy_from, say_report
from dragoman.cli.terminal import printable, say
from dragoman.errors import RefusedError, UsageError
from dragoman.handoffs.carry import Handed, hand_off
from dragoman.ir import json

_LEAST_BUDGET: Final = 500


def add_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "conversation", nargs="?", metavar="ID|FILE", help="an id, its start, or a file"
    )
    which.add_argument("--pick", action="store_true", help="choose from a list")
    parser.add_argument("--to", dest="tool", metavar="TOOL", required=True)
    parser.add_argument("--cwd", metavar="DIR", help="move the conversation to this folder")
    parser.add_argument(
        "--max-tokens", type=_budget, metavar="N", help="fit the history into N tokens"
    )
    parser.add_argument("--launch", action="store_true", help="start the agent on it")
    parser.add_argument("--json", action="store_true", help="print id, path, command and report")
    add_policy_options(parser)


def _budget(text: str) -> int:
    if not text.isdecimal() or int(text) < _LEAST_BUDGET:
        raise ArgumentTypeError(f"expected a whole number of at least {_LEAST_BUDGET}")
    return int(text)


def run(arguments: Namespace) -> int:
    catalog.tool(arguments.tool)
    if arguments.cwd is not None and not os.path.isdir(arguments.cwd):
        raise UsageError(f"--cwd {arguments.cwd} is not a folder")
    handed = hand_off(
        _chosen(arguments),
        arguments.tool,
        new_id=str(uuid.uuid4()),
        now=datetime.now(UTC).isoformat(),
        cwd=arguments.cwd and os.path.realpath(arguments.cwd),
        max_tokens=arguments.max_tokens,
        policy=policy_from(arguments),
    )
    if handed.new:
        say_report(handed.report)
    for remark in handed.remarks:
        say(remark)
    if arguments.json:
        sys.stdout.buffer.write(json.encode(_as_json(handed)) + b"\n")
    else:
        say("To carry on, run:")
        print(printable(handed.command))
    if arguments.launch:
        _launch(handed)
    return 0


def _chosen(arguments: Namespace) -> SessionRef:
    if arguments.conversation is not None:
        return catalog.resolve(arguments.conversation)
    if arguments.pick:
        from dragoman.cli.picker import pick

        return pick(os.getcwd(), without=arguments.tool)
    stored = catalog.newest(os.getcwd(), without=arguments.tool)
    say(f"Taking this folder's newest conversation: {stored.id} in {stored.tool}.")
    return stored


def _as_json(handed: Handed) -> json.JsonDict:
    return {
        "id": handed.stored.id,
        "tool": handed.stored.tool,
        "path": handed.stored.path,
        "cwd": handed.cwd,
        "command": handed.command,
        "new": handed.new,
        "remarks": handed.remarks,
        "report": handed.report.to_json(),
    }


def _launch(handed: Handed) -> None:
    program = shutil.which(handed.arguments[0])
    if program is None:
        raise RefusedError(f"handed off, but cannot launch: {handed.arguments[0]} is not on PATH")
    sys.stdout.flush()
    program = os.path.abspath(program)
    os.chdir(handed.cwd)
    os.execve(program, handed.arguments, os.environ | {"PWD": handed.cwd})
