"""Put a conversation where another coding agent finds it, and print the command that resumes it.

With no ID, it takes the conversation of this repository in which a model last replied. The source
is not changed; a private copy is kept, so that the original records come back on a return."""

from __future__ import annotations

import os
import shutil
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime
from typing import Final

from dragoman import catalog
from dragoman.agents.destination import canonical_time
from dragoman.agents.store import SessionRef
from dragoman.browse.listing import Scope, list_conversations, row_of
from dragoman.cli.options import add_policy_options, policy_from, say_report
from dragoman.cli.picker import pick
from dragoman.cli.terminal import printable, say
from dragoman.errors import RefusedError, UsageError
from dragoman.handoffs.copies import latest_conversation
from dragoman.handoffs.result import HandoffResult
from dragoman.handoffs.target import LEAST_MAX_TOKENS
from dragoman.handoffs.transfer import handoff
from dragoman.ir import json

_QUOTE_LENGTH: Final = 80
_UNITS: Final = {"day": 86400, "hour": 3600, "minute": 60}


def add_arguments(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "conversation", nargs="?", metavar="ID|FILE", help="an id, its start, or a file"
    )
    which.add_argument("--pick", action="store_true", help="choose from a list")
    parser.add_argument("--to", dest="tool", metavar="TOOL", required=True)
    parser.add_argument("--cwd", metavar="DIR", help="move the conversation to this folder")
    parser.add_argument(
        "--max-tokens", type=_max_tokens, metavar="N", help="fit the history into N tokens"
    )
    parser.add_argument("--profile", metavar="NAME", help="the agent's profile to resume it with")
    parser.add_argument("--launch", action="store_true", help="start the agent on it")
    parser.add_argument("--json", action="store_true", help="print id, path, command and report")
    add_policy_options(parser)


def _max_tokens(text: str) -> int:
    if not text.isdecimal() or int(text) < LEAST_MAX_TOKENS:
        raise ArgumentTypeError(f"expected a whole number of at least {LEAST_MAX_TOKENS}")
    return int(text)


def run(arguments: Namespace) -> int:
    target = catalog.tool(arguments.tool).name
    if arguments.cwd is not None and not os.path.isdir(arguments.cwd):
        raise UsageError(f"--cwd {arguments.cwd} is not a folder")
    conversation = arguments.conversation
    if conversation is None:
        conversation = pick(os.getcwd(), without=target) if arguments.pick else _latest(target)
    result = handoff(
        conversation,
        to=target,
        cwd=arguments.cwd,
        max_tokens=arguments.max_tokens,
        profile=arguments.profile,
        policy=policy_from(arguments),
    )
    if result.new:
        say_report(result.report)
    for remark in result.remarks:
        say(remark)
    if arguments.json:
        sys.stdout.buffer.write(json.encode(result.to_json()) + b"\n")
    else:
        say("To carry on, run:")
        print(printable(result.command))
    if arguments.launch:
        _launch(result)
    return 0


def _latest(target: str) -> SessionRef:
    """The conversation to take when none is named. It is described, so that a wrong one shows."""
    cwd = os.getcwd()
    rows = list_conversations(Scope(cwd), say)
    sessions = [session for row in rows for session in (row.stored, *row.copies)]
    choices = latest_conversation(sessions, outside=target)
    if not choices:
        raise RefusedError(f"no other tool has a conversation in {cwd}; name an id or a file")
    session = choices[0] if len(choices) == 1 else _one_of_parted(choices)
    say(f"Taking {_description(session)}")
    return session


def _one_of_parted(copies: list[SessionRef]) -> SessionRef:
    problem = "the latest conversation has copies that each hold replies which another lacks"
    numbered = {str(number): copy for number, copy in enumerate(copies, 1)}
    choices = "\n".join(f"{number}. {_description(copy)}" for number, copy in numbered.items())
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise RefusedError(f"{problem}; name the id of the one to take:\n{choices}")
    say(f"{problem.capitalize()}:\n{choices}")
    while True:
        print("Number of the one to take: ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            raise RefusedError("no conversation was chosen")
        if answer.strip() in numbered:
            return numbered[answer.strip()]


def _description(session: SessionRef) -> str:
    store, activity = catalog.tool(session.tool).store(), catalog.activity(session)
    title = row_of(store, session, store.summary(session)).title
    replied_at = canonical_time(activity.last_reply, "")
    reply = f"last reply {_age(replied_at)}" if replied_at else "no reply yet"
    return (
        f"{_quoted(title)} ({session.id} in {session.tool}, {reply}).\n"
        f"   Last prompt: {_quoted(activity.last_prompt or '')}"
    )


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return f'"{line}"' if len(line) <= _QUOTE_LENGTH else f'"{line[:_QUOTE_LENGTH]}…"'


def _age(moment: str) -> str:
    seconds = time.time() - datetime.fromisoformat(moment).timestamp()
    for unit, length in _UNITS.items():
        if (count := int(seconds // length)) > 0:
            return f"{count} {unit}{'s' if count > 1 else ''} ago"
    return "just now"


def _launch(result: HandoffResult) -> None:
    program = shutil.which(result.arguments[0])
    if program is None:
        raise RefusedError(f"handed off, but cannot launch: {result.arguments[0]} is not on PATH")
    sys.stdout.flush()
    program = os.path.abspath(program)
    os.chdir(result.cwd)
    os.execve(program, result.arguments, os.environ | {"PWD": result.cwd})
