"""Convert a file to another format. Data goes to standard output or -o; a summary of what
was changed or lost goes to standard error."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import partial

from dragoman import api
from dragoman.cli.options import add_policy_options, policy_from, say_report
from dragoman.errors import RefusedError
from dragoman.files import mode_of, write_whole
from dragoman.formats import codec_for
from dragoman.ir import json
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a file, or - for standard input")
    parser.add_argument("--to", dest="target", metavar="FORMAT", required=True)
    parser.add_argument("--from", dest="source", metavar="FORMAT", help="default: detected")
    parser.add_argument("-o", "--output", metavar="FILE")
    parser.add_argument("--force", action="store_true", help="overwrite files that exist")
    parser.add_argument("--report", metavar="FILE", help="write every step there, as JSON")
    parser.add_argument("--model", metavar="NAME", help="the model to name in the output")
    add_policy_options(parser)


def run(arguments: Namespace) -> int:
    codec = codec_for(arguments.target)
    lowering = Lowering(codec.target, policy_from(arguments), model=arguments.model)
    with _open(arguments.input) as source:
        for path in filter(None, (arguments.output, arguments.report)):
            _check_destination(path, source, force=arguments.force)
        mode = mode_of(source.path)
        _deliver(
            api.write(api.read(source, arguments.source), codec, lowering), arguments.output, mode
        )
    if arguments.report:
        _deliver([json.encode(lowering.report.to_json()), b"\n"], arguments.report, mode)
    say_report(lowering.report)
    return 0


def _open(name: str) -> Source:
    if name == "-":
        return Source.spool(iter(partial(sys.stdin.buffer.read, 1 << 18), b""), "standard input")
    return Source.open(name)


def _check_destination(path: str, source: Source, *, force: bool) -> None:
    if not os.path.isfile(path):
        return
    if source.path is not None and os.path.samefile(path, source.path):
        raise RefusedError(f"{path} is the input, which is never changed")
    if os.path.getsize(path) and not force:
        raise RefusedError(f"{path} exists already; pass --force to overwrite it")


def _deliver(chunks: Iterable[bytes], path: str | None, mode: int) -> None:
    if path is None or path == "-":
        sys.stdout.buffer.writelines(chunks)
    elif os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as device:
            device.writelines(chunks)
    else:
        write_whole(os.path.realpath(path), chunks, mode, overwrite=True)
