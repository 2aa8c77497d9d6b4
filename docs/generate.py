"""Prints docs/reference.md from the code. `make docs` writes it, and a test keeps it current."""

import dragoman
from dragoman import catalog
from dragoman.formats import tool_names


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
        agent, toolset = codec.agent, codec.toolset
        budgets = (f"{agent.token_budget:,}", f"{agent.item_budget:,}")
        yield (
            f"`{name}`",
            *budgets,
            toolset.instruction_file,
            "yes" if agent.has_subagents else "no",
        )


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
            "`handoff` fits a history into both budgets. The tokens count only where the model's"
            " window is not known.",
            ("Tool", "Tokens", "Items", "Instruction file", "Sub-agents"),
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
