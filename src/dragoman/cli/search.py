"""Find the conversations of this repository that hold some words, in any order and case.

Prompts, replies, reasoning, tool calls and their results are searched.

    dragoman search total cart
    dragoman search total cart --in export.zip
    dragoman show 195f33c3 --find "total cart"    opens one at its best match"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial

from dragoman.browse.searching import search
from dragoman.cli import list as listing
from dragoman.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="+", metavar="WORD", help="plain text, not a pattern")
    parser.add_argument("--phrase", action="store_true", help="only these words in this order")
    parser.add_argument("--in", dest="file", metavar="FILE", help=listing.FILE_HELP)
    listing.add_options(parser)


def run(arguments: Namespace) -> int:
    text, scope = " ".join(arguments.words), listing.scope_from(arguments)
    return listing.show(partial(search, text, scope, say, phrase=arguments.phrase), arguments)
