"""What holds for every agent and API. Each joins these tests through its row in the tables."""

import json
from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dragoman
from dragoman import (
    AssistantMessage,
    DocumentContent,
    ImageContent,
    Opaque,
    SystemMessage,
    TextContent,
    ThinkingContent,
    ToolResult,
    ToolResultMessage,
    ToolUseContent,
    UserMessage,
    formats,
)
from dragoman.checking.check import check, repair
from dragoman.cli.main import main
from dragoman.ir.content import text_of
from dragoman.providers.codec import ApiCodec
from dragoman.wire.source import Source
from tests.checking.cases import CASES, encoded
from tests.checking.planting import FERNET_TOKEN, NOT_AN_IMAGE, PROTOBUF_SIGNATURE, plant
from tests.support.images import png

AGENTS = [agent.name for agent in formats.agents() if agent.read_only is None]
APIS = [name for name in formats.format_names() if isinstance(formats.codec_for(name), ApiCodec)]
ANYTHING = dragoman.DegradePolicy.permissive()
PNG, WIDE_PNG = png(8, 8), png(8001, 2)
PDF = b64encode(b"%PDF-1.4\n1 0 obj<<>>endobj\n%%EOF").decode()


def faults_in(format, data, model=None):
    return check(dragoman.codec_for(format), Source.of(data), model).faults


def converted(messages, format, **options):
    stored = dragoman.lower("ir", messages).wire
    data = "".join(f"{json.dumps(line)}\n" for line in stored)
    return dragoman.convert(data, source="ir", target=format, policy=ANYTHING, **options).data


# Histories with every kind of fault.

ids = st.sampled_from([None, "", "a", "b", "a.b:0", "x" * 70])
names = st.sampled_from(["look", "a.b", "9 lives", "n" * 300])
texts = st.sampled_from(["", " ", "Words", "Ends in a blank ", "Half \ud83d", "/etc is full"])
signatures = st.none() | st.builds(
    Opaque,
    st.sampled_from(["anthropic", "gemini", "openai-responses"]),
    st.sampled_from(["", "c2ln", FERNET_TOKEN, PROTOBUF_SIGNATURE]),
)
media = st.sampled_from(
    [
        ImageContent(PNG, "image/png"),
        ImageContent(PNG, "image/jpeg"),
        ImageContent(PNG[:60], "image/png"),
        ImageContent(WIDE_PNG, "image/png"),
        ImageContent(NOT_AN_IMAGE, "image/png"),
        ImageContent(NOT_AN_IMAGE, "image/svg+xml"),
        ImageContent(f"data:image/png;base64,{PNG}", "image/png"),
        ImageContent("AAAA", "image/png"),
        ImageContent("", "image/png"),
        ImageContent(url="https://example.com/a.png"),
        ImageContent(url="a.png"),
        DocumentContent(PDF, "application/pdf"),
        DocumentContent(NOT_AN_IMAGE, "application/pdf"),
        dragoman.EmbeddedResource(
            dragoman.ResourceContents("file:///a.png", blob=WIDE_PNG, mime_type="image/png")
        ),
    ]
)
calls = st.builds(
    ToolUseContent,
    ids,
    names,
    st.sampled_from([{}, {"n": 1}, '{"cut', None]),
    signature=signatures,
)
thoughts = st.builds(ThinkingContent, texts, signature=signatures)


def blocks(*kinds):
    return st.lists(st.one_of(texts.map(TextContent), media, *kinds), max_size=3).map(tuple)


histories = st.lists(
    st.one_of(
        st.builds(UserMessage, blocks(), st.sampled_from([None, "notice", "summary"])),
        st.builds(AssistantMessage, blocks(calls, calls, thoughts)),
        st.builds(ToolResultMessage, ids, st.builds(ToolResult, blocks(), st.booleans())),
        st.builds(SystemMessage, blocks()),
    ),
    max_size=6,
).map(lambda messages: [UserMessage((TextContent("Begin"),)), *messages])


@pytest.mark.parametrize("format", AGENTS + APIS)
@settings(max_examples=50)
@given(histories)
def test_what_we_convert_has_no_fault(format, history):
    assert faults_in(format, converted(history, format)) == []


@pytest.mark.parametrize(
    ("api", "model"),
    [
        ("anthropic", "claude-haiku-4-5"),
        ("gemini", "gemini-3-pro"),
        ("openai-chat", "mistral-large-latest"),
        ("openai-chat", "o1-mini"),
    ],
)
@settings(max_examples=40)
@given(histories)
def test_what_we_convert_for_a_model_has_no_fault_for_it(api, model, history):
    assert faults_in(api, converted(history, api, model=model), model) == []


def faulty_transcripts():
    for fault in ("unanswered_parallel_call", "orphan_result", "bad_image", "half_surrogate"):
        yield "pi", plant("pi", fault).data
    for agent, records, _, _ in CASES.values():
        yield agent, encoded(records)


@pytest.mark.parametrize("agent", AGENTS)
def test_what_we_hand_off_has_no_fault(agent, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = type(dragoman.codec_for(agent).store())
    installed = []
    real_install = store.install

    def install(self, destination, chunks, *more, **options):
        installed.append(data := b"".join(chunks))
        is_a_file = dragoman.codec_for(agent).suffix == ".jsonl" and agent != "openclaw"
        return real_install(self, destination, [data], *more, **options) if is_a_file else []

    monkeypatch.setattr(store, "install", install)
    sources = [data for source, data in faulty_transcripts() if source != agent]
    for number, data in enumerate(sources):
        for variable in ("HOME", "USERPROFILE"):  # No handoff may be taken for an earlier one.
            monkeypatch.setenv(variable, str(tmp_path / f"home-{number}"))
        (path := tmp_path / f"{number}.jsonl").write_bytes(data)
        assert main(["handoff", str(path), "--to", agent, "--allow", "all"]) == 0
    assert len(installed) == len(sources)
    assert [fault for data in installed for fault in faults_in(agent, data)] == []


# A sound history, as each format writes it, and ways to damage that.


def said(text):
    return (TextContent(text),)


def sound_history():
    yield UserMessage((TextContent("<first prompt>"), ImageContent(PNG, "image/png")))
    yield AssistantMessage(
        (ToolUseContent("call_1", "look", {}), ToolUseContent("call_2", "ls", {}))
    )
    yield ToolResultMessage("call_1", ToolResult(said("<first result>")))
    yield ToolResultMessage("call_2", ToolResult(said("<second result>"), is_error=True))
    yield AssistantMessage(said("<first reply>"))
    yield UserMessage(said("<second prompt>"))
    yield AssistantMessage((ToolUseContent("call_3", "look", {}),))
    yield ToolResultMessage("call_3", ToolResult(said("<third result>")))
    yield AssistantMessage(said("<last reply>"))


TEXTS = [text for message in sound_history() if (text := text_of(message.content))]
substitutions = st.lists(
    st.tuples(
        st.sampled_from(["call_1", "call_3"]), st.sampled_from(["call_2", "a.b" * 30, "lost"])
    )
    | st.tuples(st.just('"look"'), st.just('"look up"'))
    | st.tuples(st.sampled_from(TEXTS), st.sampled_from(["", " ", r"\ud83d", "Well "]))
    | st.tuples(st.just(PNG), st.sampled_from([NOT_AN_IMAGE, WIDE_PNG, PNG[:60], ""]))
    | st.just(("image/png", "image/gif")),
    max_size=3,
)


def substituted(text, data):
    for old, new in data.draw(substitutions):
        text = text.replace(old, new, data.draw(st.sampled_from([1, -1])))
    return text


def rearranged(items, data):
    """The items, perhaps with one lost, doubled or moved."""
    items, places = list(items), st.integers(0, len(items) - 1)
    change = data.draw(st.sampled_from(["none", "lose", "double", "move"]))
    if change == "double":
        items.insert(data.draw(places), items[data.draw(places)])
    elif change != "none":
        item = items.pop(data.draw(places))
        items[(at := data.draw(places)) : at] = [item] if change == "move" else []
    return items


def assert_no_text_is_lost(before, after):
    assert [text for text in TEXTS if text in before and text not in after] == []


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=80)
@given(data=st.data())
def test_library_and_command_name_the_same_faults_and_fix_mends_only_those(api, data):
    codec = dragoman.codec_for(api)
    key, body = codec.history_key, json.loads(converted(list(sound_history()), api))
    text = substituted(json.dumps(body | {key: rearranged(body[key], data)}), data)
    role = data.draw(st.sampled_from(["user", "user", "system", "assistant", "robot"]))
    body = json.loads(text := text.replace('"user"', f'"{role}"', data.draw(st.integers(1, 2))))
    faults, result = dragoman.check(api, body), check(codec, Source.of(text))
    assert [(f.rule, f.path, f.reason) for f in faults] == [
        (f.rule, f.path, f.reason) for f in result.faults
    ]

    fixed = json.loads(b"".join(result.repaired()))
    assert dragoman.check(api, fixed) == []
    assert (fixed == body) == (faults == [])
    if "misplaced-system" not in [fault.rule for fault in faults]:
        # Bedrock declares each tool that its history calls, so a repaired name shows there too.
        repairable = {key: None, "toolConfig": None}
        assert fixed | repairable == body | repairable
    assert_no_text_is_lost(text, json.dumps(fixed))
    faulty = {int(fault.path.split("/")[2]) for fault in faults if f"/{key}/" in fault.path}
    changed = [
        item for at, item in enumerate(body[key]) if at not in faulty and item not in fixed[key]
    ]
    # A result follows its call when that is renamed, and may share a message with a new one.
    assert all(holds_a_result(api, item) for item in changed)

    lowered = dragoman.lower(api, dragoman.lift(api, body), repair=True, policy=ANYTHING)
    assert dragoman.check(api, lowered.wire) == []


def holds_a_result(api, item):
    return ToolResultMessage in map(type, dragoman.lift(api, [item]).messages)


@pytest.mark.parametrize("agent", AGENTS)
@settings(max_examples=40)
@given(data=st.data())
def test_fix_mends_every_fault_of_a_transcript_and_keeps_the_rest(agent, data):
    codec = dragoman.codec_for(agent)
    text = converted(list(sound_history()), agent).decode()
    lines = text.splitlines(keepends=True)
    if codec.suffix == ".jsonl":
        lines[1:] = rearranged(lines[1:], data)
    text = substituted("".join(lines), data)
    faults = faults_in(agent, text)

    copy, remaining = repair(codec, Source.of(text))
    fixed = copy.read().decode()
    assert remaining == []
    assert (fixed == text) == (faults == [])
    assert_no_text_is_lost(replayed(agent, text), replayed(agent, fixed))
    if codec.suffix == ".jsonl":
        faulty_lines = {fault.line for fault in faults}
        changed = {n for n, line in enumerate(text.splitlines(), 1) if line not in fixed}
        # For each fault, one more record may change: a renamed call's result, or a new parent link.
        assert len(changed - faulty_lines) <= 2 * len(faults)


def replayed(agent, text):
    return dragoman.convert(text, source=agent, target="openai-chat", policy=ANYTHING).data.decode()
