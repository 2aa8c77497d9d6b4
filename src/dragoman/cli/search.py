"""Find a text, in any case, in what was said in this folder's conversations: prompts, replies,
reasoning, tool calls and their results. The first matches of each conversation are shown."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dragoman.browse.searching import search
from dragoman.cli import list as listing
from dragoman.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="TEXT", help="a phrase, not a pattern")
    listing.add_arguments(parser)


def run(arguments: Namespace) -> int:
    rows = search(" ".join(arguments.words), listing.scope_from(arguments), say)
    return listing.show(rows, arguments)
