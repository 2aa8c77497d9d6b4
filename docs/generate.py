"""Prints docs/reference.md from the code. `make docs` writes it, and a test keeps it current."""

from pathlib import Path

import dragoman
from dragoman import catalog
from dragoman.formats import tool_names
from dragoman.ir.features import IMAGE

RECORDINGS = Path(__file__).parents[1] / "tests/recordings"


def table(title, about, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return f"## {title}\n\n{about}\n\n{body}\n"


def formats():
    for name in dragoman.format_names():
        codec = dragoman.codec_for(name)
        yield f"`{name}`", f"`{codec.suffix}`", "yes" if codec.target.history else "no"


def agents():
    for name in tool_names():
        codec = catalog.tool(name)
        agent = codec.agent
        takes_images = (
            not agent.read_only and agent.imports_images and codec.target.features & IMAGE
        )
        yield (
            f"`{name}`",
            agent.tested_version or "",
            "no" if agent.read_only else "yes",
            "yes" if takes_images else "",
            "yes" if agent.has_subagents else "",
            proof(agent),
        )


def proof(agent):
    """`make interop` runs the real program of every agent that has recordings and is written."""
    scenarios = ", ".join(sorted(each.name for each in RECORDINGS.glob(f"{agent.name}/*/")))
    if not agent.tested_version:
        return "Public samples only; the real program was not run"
    resumed = "" if agent.read_only else "The real program resumes handoffs. "
    return f"{resumed}Recorded from it: {scenarios}"


def features():
    targets = [dragoman.codec_for(name).target for name in dragoman.format_names()]
    for feature in sorted(dragoman.Feature.declared(), key=str):
        offering = [each.name for each in targets if each.features > 0 and each.features & feature]
        yield f"`{feature.name}`", feature.summary, ", ".join(offering)


def reference():
    rules = sorted(dragoman.rules(), key=lambda rule: (-rule.loss.rank, rule.name))
    sections = [
        "# Reference\n\nGenerated from the code by `make docs`.\n",
        table(
            "Formats",
            "`markdown` and `html` are write-only.",
            ("Format", "Suffix", "Has history rules"),
            formats(),
        ),
        table(
            "Agents",
            "Every agent can be read, listed, searched, shown, checked and handed off from.",
            ("Agent", "Version tested", "Hand off to", "Takes images", "Sub-agents", "Proof"),
            agents(),
        ),
        table(
            "Rules",
            "Each step of a report names one of these.",
            ("Rule", "Loss", "Effect"),
            [(f"`{rule}`", rule.loss, rule.summary) for rule in rules],
        ),
        table(
            "Features",
            "What a value can require, and the formats that can spell it. `ir` has them all.",
            ("Feature", "Meaning", "Formats"),
            features(),
        ),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    print(reference(), end="")
