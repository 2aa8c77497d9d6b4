"""Let a coding agent search every agent's conversations, and hand off from inside it.

This adds the MCP server `dragoman mcp` and a skill named handoff to the agent's user settings.

    dragoman setup claude
    dragoman setup claude --remove"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from dragoman import catalog
from dragoman.cli.terminal import say
from dragoman.integration.setup import SUPPORTED, add_to, remove_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL", help=f"one of {', '.join(SUPPORTED)}")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--all", action="store_true", help="let it read every folder's conversations"
    )
    choice.add_argument("--remove", action="store_true", help="undo the set-up")


def run(arguments: Namespace) -> int:
    agent = catalog.tool(arguments.tool, SUPPORTED).agent
    if arguments.remove:
        changes = list(remove_from(agent))
        say("\n".join(changes) or f"{agent.title} was not set up.")
        return 0
    for change in add_to(agent, every_folder=arguments.all):
        say(change)
    say(f"Restart {agent.title} first. To undo this: dragoman setup {agent.name} --remove")
    return 0
