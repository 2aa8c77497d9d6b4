import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.checking.check import check
from dragoman.errors import InputError
from dragoman.formats import codec_for, detect
from dragoman.wire.source import Source
from tests.checking.planting import CASES, PLANTERS, RULES, objects, plant
from tests.support.mutation import json_values
from tests.support.recordings import SHOP, TOOLS, recording, recordings
from tests.support.samples import shared_files


def checked(tool, data):
    return check(codec_for(tool), Source.of(data))


def found(tool, data):
    return [(fault.line, fault.rule) for fault in checked(tool, data).faults]


def repaired(tool, data):
    fixed = b"".join(checked(tool, data).repaired())
    assert found(tool, fixed) == []
    return fixed


def records_in(tool, data):
    if tool == "opencode":
        return json.loads(data)["messages"]
    return [json.loads(line) for line in data.splitlines()]


@pytest.mark.parametrize("sound", recordings(), ids=str)
def test_a_sound_recording_has_no_fault_and_is_copied_as_it_is(sound):
    with Source.open(sound.path) as source:
        result = check(codec_for(sound.tool), source)
        assert result.faults == []
        assert b"".join(result.repaired()) == sound.path.read_bytes()


PUBLIC_FAULTS = {
    # Their publisher replaced ids and images by one placeholder.
    "claude-code/agent-sessions/small.jsonl": {"repeated-record"},
    "codex/agent-sessions/small.jsonl": {
        *("bad-item-id", "bad-media", "bad-tool-name", "malformed"),
        *("orphan-result", "repeated-call-id", "unanswered-call"),
    },
    # These were stopped while a call ran.
    "claude-code/happy/task_sdk.jsonl": {"unanswered-call"},
    "pi/pi-mono/before-compaction.jsonl": {"unanswered-call"},
}


@pytest.mark.parametrize("path", shared_files("transcripts/public/*/**/*.json*"))
def test_public_transcripts_have_only_their_real_faults(path):
    expected = PUBLIC_FAULTS.get(path.as_posix().partition("/public/")[2], set())
    with Source.open(path) as source:
        codec = detect(source)
        assert {fault.rule for fault in check(codec, source).faults} == expected
    if expected:
        repaired(codec.name, path.read_bytes())


@pytest.mark.parametrize(("tool", "fault"), CASES)
def test_a_planted_fault_is_found_at_its_line_and_repaired_alone(tool, fault):
    planted = plant(tool, fault)
    assert found(tool, planted.data) == [(planted.line, RULES[fault])]
    fixed = records_in(tool, repaired(tool, planted.data))
    changed = [at for at, record in enumerate(planted.records) if record not in fixed]
    others = [planted.records[at] for at in changed if at != planted.faulty]
    if fault == "doubled_call" and tool != "opencode":
        assert len(others) == 1  # Its result takes the new id too.
    elif fault == "orphan_among_results" or (tool == "pi" and fault.startswith("unanswered")):
        unlinked = {PLANTERS[tool].parent: 0}
        assert len(others) <= 1
        assert all(child | unlinked in [record | unlinked for record in fixed] for child in others)
    else:
        assert others == []


def test_lines_keep_their_numbers_past_blank_torn_and_joined_ones():
    planted = plant("claude-code", "unsigned_thinking")
    first, second, *rest = planted.data.splitlines(keepends=True)
    data = b"".join([b"\n", first.strip(), second, b'{"torn\n', b"\r\n", *rest])
    assert found("claude-code", data) == [
        (2, "damaged-line"),
        (3, "damaged-line"),
        (planted.line + 2, "unsigned-thinking"),
    ]
    assert repaired("claude-code", data).startswith(first + second)


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: b"\0" * 40 + line,
        lambda line: line[: line.index(b'"message":') + 10] + line,
        lambda line: line[:-9] + line,
        lambda line: line.replace(b'"user"', b'"user","x":"\xff"', 1),
    ],
)
def test_a_whole_record_is_saved_from_a_damaged_line(damage):
    lines = recording("pi", "tools").path.read_bytes().splitlines(keepends=True)
    data = b"".join([*lines[:4], damage(lines[4]), *lines[5:]])
    assert found("pi", data) == [(5, "damaged-line")]
    fixed = records_in("pi", repaired("pi", data))
    assert len(fixed) == len(lines)
    assert fixed[4]["message"]["content"] == json.loads(lines[4])["message"]["content"]


@pytest.mark.parametrize("tool", ["claude-code", "codex", "gemini-cli", "pi"])
def test_any_one_line_can_be_lost_or_doubled(tool):
    lines = recording(tool, "tools").path.read_bytes().splitlines(keepends=True)
    for index in range(len(lines)):
        for instead in (lines[index][:-7] + b"\n", lines[index] * 2):
            repaired(tool, b"".join([*lines[:index], instead, *lines[index + 1 :]]))


def test_a_mislabelled_image_keeps_its_bytes():
    data = recording("pi", "image").path.read_bytes()
    fixed = repaired("pi", data.replace(b'"image/png"', b'"image/jpeg"'))
    assert records_in("pi", fixed) == records_in("pi", data)


def test_a_fault_in_an_indented_document_is_found_at_its_message():
    planted = plant("opencode", "unsigned_thinking")
    text = json.dumps(json.loads(planted.data), indent=2)
    (fault,) = checked("opencode", text).faults
    assert fault.path == f"/messages/{planted.faulty}"
    rest = "\n".join(text.split("\n")[fault.line - 1 :]).lstrip()
    assert json.JSONDecoder().raw_decode(rest)[0] == planted.records[planted.faulty]


@pytest.mark.parametrize("tool", TOOLS)
@settings(max_examples=40)
@given(data=st.data())
def test_whatever_is_changed_a_repair_leaves_no_fault(tool, data):
    planter = PLANTERS[tool](tool, SHOP)
    speaking = [record for record in planter.records if planter.said(record)]
    holders = [each for each in objects(speaking) if each]
    holder = holders[data.draw(st.integers(0, len(holders) - 1))]
    holder[data.draw(st.sampled_from(sorted(holder)))] = data.draw(json_values)
    try:
        repaired(tool, planter.encode()[0])
    except InputError as error:
        assert "not a" in str(error)
