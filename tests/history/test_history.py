"""The history pass, judged by the rules that it must meet."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import dragoman
from dragoman import (
    AssistantMessage,
    ImageContent,
    Lowering,
    Opaque,
    SystemMessage,
    TextContent,
    ThinkingContent,
    ToolResult,
    ToolResultMessage,
    ToolUseContent,
    UserMessage,
)
from dragoman.api import check
from dragoman.history.engine import LOOKAHEAD, lower_history
from dragoman.ir import json
from tests.providers.recorded import APIS, each_api, each_pair

IMAGE = ImageContent("iVBORw0KGgoAAAAN", "image/png")


def user(text):
    return UserMessage((TextContent(text),))


def calls(*ids, name="look"):
    return AssistantMessage(tuple(ToolUseContent(id, name, {}) for id in ids))


def result(id, text="ok"):
    return ToolResultMessage(id, ToolResult((TextContent(text),)))


def passed(messages, api="anthropic"):
    lowering = Lowering(dragoman.codec_for(api).target)
    return list(lower_history(messages, lowering)), lowering


ids = st.sampled_from([None, "", "a", "b", "a.b:0", "a:b.0", "x" * 70])
names = st.sampled_from(["look", "a.b", "a_b", "9 lives", "n" * 200])
texts = (st.sampled_from(["", " "]) | st.integers(0, 10**6).map("<{}>".format)).map(TextContent)
inputs = st.sampled_from([{}, {"n": 1}, '{"n": 1}', '{"cut', "", None, [1]])
thoughts = st.builds(
    ThinkingContent,
    st.sampled_from(["", "hm"]),
    signature=st.none() | st.builds(Opaque, st.sampled_from([APIS[0], *APIS[2:]]), st.just("sig")),
)
tool_uses = st.builds(ToolUseContent, ids, names, inputs, namespace=st.sampled_from([None, "ns"]))


def blocks(*kinds):
    return st.lists(st.one_of(texts, st.just(IMAGE), *kinds), max_size=3).map(tuple)


messages = st.one_of(
    st.builds(UserMessage, blocks(), st.sampled_from([None, "notice"])),
    st.builds(AssistantMessage, blocks(tool_uses, tool_uses, thoughts)),
    st.builds(
        ToolResultMessage, ids, st.builds(ToolResult, blocks(), st.booleans()), st.none() | names
    ),
    st.builds(SystemMessage, blocks()),
)
histories = st.lists(messages, min_size=1, max_size=8)


@each_api
@settings(max_examples=120)
@given(histories)
def test_any_history_comes_out_valid_and_whole(api, history):
    out = dragoman.lower(api, history)
    assert check(api, out.wire, model="gemini-3-pro" if api == "gemini" else None) == []
    assert out.wire == dragoman.lower(api, history).wire
    written = json.encode_text(out.wire)
    held = [block for message in history for block in message.content]
    assert all(block.text.strip() in written for block in held if type(block) is TextContent)
    assert written.count(IMAGE.data) == held.count(IMAGE)
    again = dragoman.lower(api, dragoman.lift(api, out.wire))
    assert (again.wire, again.report.steps) == (out.wire, [])


@each_pair
@settings(max_examples=15)
@given(histories, histories)
def test_a_mixed_history_is_valid_and_its_own_messages_are_untouched(source, target, first, second):
    own_wire = dragoman.lower(target, [user("Begin"), *first, user("Go on")]).wire
    own = dragoman.lift(target, own_wire).messages
    foreign = dragoman.lift(source, dragoman.lower(source, second).wire).messages
    wire = dragoman.lower(target, [*own, *foreign]).wire
    assert check(target, wire, model="gemini-3-pro" if target == "gemini" else None) == []
    key = dragoman.codec_for(target).history_key
    assert wire[key][: len(own_wire[key])] == own_wire[key]


def test_a_history_that_is_all_the_targets_own_is_not_tidied_unless_repair_is_asked_for():
    call = {"type": "tool_use", "id": "a.b", "name": "look", "input": {}}
    blank = {"type": "text", "text": ""}
    body = {
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [blank, call]},
        ]
    }
    value = dragoman.lift("anthropic", body)
    assert dragoman.lower("anthropic", value).wire == body
    assert [fault.rule for fault in check("anthropic", body)] == [
        "empty-text",
        "bad-call-id",
        "unanswered-call",
    ]
    assert check("anthropic", dragoman.lower("anthropic", value, repair=True).wire) == []


def test_ids_that_differ_only_in_what_is_refused_stay_apart():
    out, lowering = passed(
        [calls("a.b:0", "a:b.0"), result("a:b.0", "second"), result("a.b:0", "first")]
    )
    answers = {lowering.renames.call_ids[m.tool_call_id]: m.result.as_text() for m in out[1:]}
    assert answers == {"a.b:0": "first", "a:b.0": "second"}


def test_a_rewritten_name_never_takes_one_that_is_in_use():
    (first, _), _ = passed([calls("1", name="a.b")])
    minted = first.content[0].name
    for names in (("a.b", minted), (minted, "a.b")):
        out, _ = passed([calls("1", name=names[0]), calls("2", name=names[1])])
        assert out[0].content[0].name != out[1].content[0].name


def test_a_growing_history_keeps_its_earlier_ids():
    history = [user("Hi"), calls(None, None), result(None), result(None)]
    assert passed(history * 2)[0][:4] == passed(history)[0]


@pytest.mark.parametrize(
    ("between", "rule"), [(LOOKAHEAD, "move-result"), (LOOKAHEAD + 1, "answer-open-call")]
)
def test_a_late_result_moves_up_within_the_lookahead(between, rule):
    _, lowering = passed([calls("a"), *[user("wait")] * between, result("a")])
    assert rule in lowering.report.counts()


def test_thousands_of_unanswered_calls_pass():
    out, lowering = passed([each for n in range(1500) for each in (user("Go"), calls(f"c{n}"))])
    assert len(out) == 4500 and lowering.report.counts() == {"answer-open-call": 1500}


def test_messages_are_handed_on_as_they_come():
    def source():
        yield user("Hi")
        raise AssertionError("read ahead")

    assert next(lower_history(source(), Lowering(dragoman.codec_for("gemini").target))) == user(
        "Hi"
    )


def test_no_more_than_the_lookahead_is_held_back():
    read = 0

    def source():
        nonlocal read
        for n in range(1000):
            for message in (calls(f"lost{n}"), result("stray"), user("Go")):
                read += 1
                yield message

    lowered = lower_history(source(), Lowering(dragoman.codec_for("anthropic").target))
    for count, _ in enumerate(each for each in lowered if type(each) is AssistantMessage):
        assert read - 3 * count <= LOOKAHEAD + 4


def test_geminis_own_calls_get_no_ids():
    content = {"role": "model", "parts": [{"functionCall": {"name": "look", "args": {}}}] * 2}
    own = dragoman.lift("gemini", [content]).messages
    answers = [replace(result(None, text), tool_name="look") for text in "12"]
    contents = dragoman.lower("gemini", [user("Hi"), *own, *answers]).wire["contents"]
    assert contents[1] == content
    assert [part["functionResponse"] for part in contents[2]["parts"]] == [
        {"name": "look", "response": {"output": text}} for text in "12"
    ]
