"""What is particular to Cline."""

import json
from pathlib import Path

import pytest

import dragoman
from dragoman.formats import detect
from dragoman.wire.source import Source
from tests.support.recordings import SHOP, lay_out, recording
from tests.support.transcripts import dumped, events, replayed, texts

TOOL = "cline"


def document(*messages, **more):
    head = {"version": 1, "updated_at": "2027-01-01T00:00:00.000Z", "sessionId": "s", **more}
    return dumped(head | {"messages": [{"id": str(n), **m} for n, m in enumerate(messages)]})


def said(role, text, **more):
    return {"role": role, "content": [{"type": "text", "text": text}], **more}


def prompt(text, mode="act"):
    return said("user", f'<user_input mode="{mode}">{text}</user_input>')


TURNS = [prompt("a"), said("assistant", "b"), prompt("c"), said("assistant", "d")]
SUMMARY = said("user", "so far", metadata={"kind": "compaction_summary"})


def compaction(last):
    kept = [SUMMARY, TURNS[1]]
    return {"source_message_count": 2, "source_last_message_key": f"id:{last}", "messages": kept}


def test_a_compaction_stands_for_the_first_messages_while_they_are_unchanged():
    data = document(*TURNS, compaction=compaction(1))
    assert texts(TOOL, data) == ["so far", "b", "c", "d"]
    assert texts(TOOL, data, compactions=0) == ["a", "b", "so far", "c", "d"]
    assert texts(TOOL, document(*TURNS, compaction=compaction("other"))) == [*"abcd"]


def test_a_prompt_is_read_without_its_markup():
    switched = prompt("<mode_notice>The user switched.</mode_notice>\nGo <b>on</b>.")
    command = said("user", '<user_command slash="team">Split it.</user_command>')
    shown = said("assistant", "An error.", metadata={"displayOnly": True})
    assert texts(TOOL, document(switched, shown, command)) == ["Go <b>on</b>.", "/team Split it."]


@pytest.mark.parametrize(("modes", "is_told"), [(("act", "plan"), True), (("plan", "act"), False)])
def test_the_mode_of_the_last_prompt_is_told(modes, is_told):
    done = dragoman.convert(document(*(prompt("a", mode) for mode in modes)), target="pi")
    assert ("tell-restriction" in done.report.counts()) == is_told


def test_a_command_that_exits_with_an_error_has_failed():
    results = [e for e in events(TOOL, recording(TOOL, "tools").path) if e.kind == "result"]
    assert [result.failed for result in results] == [False, True, False, False, False]


def test_a_file_of_messages_is_read_with_the_files_beside_it(home):
    (path,) = [p for p in lay_out(TOOL, "compaction", home, SHOP) if ".messages" in p.name]
    conversation, _ = replayed(TOOL, path)
    assert (conversation.cwd, conversation.messages[0].injected) == (SHOP, "summary")


def test_a_copy_is_split_into_the_files_that_cline_reads(home):
    lay_out(TOOL, "compaction", home, SHOP)
    copy = dragoman.handoff(recording(TOOL, "compaction").id, to=TOOL, cwd=home)
    files = {
        p.name.removeprefix(copy.id): json.loads(p.read_bytes())
        for p in Path(copy.path).parent.iterdir()
    }
    assert (files[".json"]["messages_path"], files[".json"]["cwd"]) == (str(copy.path), str(home))
    assert files[".compaction.json"]["conversation_id"] == copy.id
    assert files[".messages.json"].keys().isdisjoint({"manifest", "compaction"})


def test_it_is_not_taken_for_gemini_clis_document_whatever_its_version():
    with Source.of(document(*TURNS, version="1")) as source:
        assert detect(source).name == TOOL
