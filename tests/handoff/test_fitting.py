import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import dragoman as d
from dragoman.agents.replay import unheeded
from dragoman.handoffs.fitting import Plan
from dragoman.handoffs.weights import Size, Weights
from tests.support.command import dragoman
from tests.support.history import assert_paired, events_of_messages
from tests.support.transcripts import events


def weighed(messages):
    weights = Weights(frozenset())
    for message in messages:
        weights.add(message)
    return weights


def text(value):
    return (d.TextContent(value),)


def turn(name, prompt=10, calls=1, arguments=10, output=10, reply=10):
    yield d.UserMessage(text(f"ask {name} " + "p" * prompt))
    for number in range(calls):
        call = d.ToolUseContent(f"c{name}_{number}", "run", {"it": '"' * arguments})
        yield d.AssistantMessage((call,))
        yield d.ToolResultMessage(call.id, d.ToolResult(text(f"out {name} " + "ö" * output)))
    yield d.AssistantMessage(text(f"answer {name} " + "r" * reply))


def fitted(messages, tokens, items=10_000):
    plan = Plan(weighed(messages), Size(tokens, items))
    command = "dragoman archive show 0123456789ab {}-{}".format
    return [message for _, message in plan.applied(messages, command, unheeded())]


lengths = st.sampled_from([1, 200, 3000, 40_000])
turns = st.lists(
    st.tuples(lengths, st.integers(0, 6), lengths, lengths, lengths), min_size=1, max_size=12
)


@given(turns, st.integers(500, 30_000), st.integers(16, 200))
def test_any_history_fits_any_budget_and_stays_paired(sizes, tokens, items):
    messages = [message for number, size in enumerate(sizes) for message in turn(number, *size)]
    kept = fitted(messages, tokens, items)
    size = weighed(kept).total
    assert size.tokens <= tokens
    assert size.items <= items
    assert_paired(events_of_messages(kept))
    assert any(type(m) is d.UserMessage and m.injected is None for m in kept)


def test_what_fits_is_untouched():
    messages = list(turn(0))
    assert fitted(messages, 500) == messages


def test_the_oldest_output_goes_first():
    messages = [message for number in range(6) for message in turn(number, output=3000)]
    changed = [old for old, new in zip(messages, fitted(messages, 9500), strict=True) if old != new]
    assert [message.tool_call_id for message in changed] == ["c0_0", "c1_0"]


def test_the_persons_words_and_the_latest_turn_outlast_older_work():
    messages = [message for number in range(10) for message in turn(number, calls=8, arguments=150)]
    kept = fitted(messages, 5000)
    prompts = [message for message in messages if isinstance(message, d.UserMessage)]
    assert all(prompt in kept for prompt in prompts)
    assert kept[-18:] == messages[-18:]
    assert messages[1] not in kept


def test_each_marker_prints_what_was_cut_and_the_return_undoes_it(desk):
    original = desk.restore("claude-code", "plain")
    desk.add(
        original,
        *(message for n in range(8) for message in turn(n, output=2000, reply=900 * (n < 3) + 1)),
    )
    before = events("claude-code", original.path)
    away = desk.hand(original, "codex", max_tokens=2400)
    assert {"shorten-to-fit", "cut-to-fit"} <= away.report.counts().keys()
    there = "\n".join(event.text for event in events("codex", away.stored.path))
    commands = set(re.findall(r"dragoman (archive show \w+ [\d-]+)", there))
    readable = there + "".join(dragoman(*command.split()).stdout.decode() for command in commands)
    assert all(
        event.text in readable for event in before if event.kind not in ("call", "signature")
    )
    desk.turn(away.stored, "new")
    back = desk.hand(away.stored, "claude-code").stored
    assert events("claude-code", back.path)[: len(before)] == before
    assert "to fit" not in Path(back.path).read_text()


def test_reasoning_that_is_only_shown_takes_no_room(desk):
    original = desk.restore("claude-code", "thinking")
    path = Path(original.path)
    path.write_text(path.read_text().replace("Rounding errors add up.", "Hm. " * 5000))
    assert not any(
        "fit" in rule for rule in desk.hand(original, "codex", max_tokens=1000).report.counts()
    )
