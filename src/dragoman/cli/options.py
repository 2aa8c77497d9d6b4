"""The options that several commands share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dragoman.cli.terminal import say
from dragoman.errors import UsageError
from dragoman.formats import rules
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport


def add_policy_options(parser: ArgumentParser) -> None:
    parser.add_argument("--strict", action="store_true", help="refuse every loss")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="RULE",
        help="allow a rule that would be refused, or `all`; may be repeated",
    )


def add_pattern_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--redact-pattern",
        dest="redact_patterns",
        action="append",
        default=[],
        metavar="REGEX",
        help="mask secrets, and also what this regular expression matches; may be repeated",
    )


def policy_from(arguments: Namespace) -> DegradePolicy:
    for name in arguments.allow:
        if name != "all" and name not in rules():
            raise UsageError(f"unknown rule {name!r}; an error that refuses a loss names its rule")
    policy = DegradePolicy.strict() if arguments.strict else DegradePolicy()
    return policy.allow(*arguments.allow)


def say_report(report: TranslationReport) -> None:
    say("\n".join(report.summary()) or "Nothing was changed or lost.")
