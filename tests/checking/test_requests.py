import copy
import json

import pytest
from hypothesis import given

from dragoman.checking.check import check
from dragoman.checking.pointers import lines_of
from dragoman.formats import codec_for
from dragoman.ir.json import pointer
from dragoman.wire.source import Source
from tests.checking.planting import FERNET_TOKEN, NOT_AN_IMAGE, objects
from tests.providers.recorded import each_api, successes
from tests.support.mutation import json_values
from tests.support.recordings import recording

HISTORY = {
    "anthropic": "messages",
    "openai-chat": "messages",
    "openai-responses": "input",
    "gemini": "contents",
}


def checked(api, body):
    return check(codec_for(api), Source.of(json.dumps(body, indent=1)))


def repaired(api, body):
    fixed = json.loads(b"".join(checked(api, body).repaired()))
    assert checked(api, fixed).faults == []
    return fixed


IMAGE = {
    "type": "image",
    "source": {"type": "base64", "media_type": "image/png", "data": NOT_AN_IMAGE},
}


@pytest.mark.parametrize(
    ("message", "block", "rule"),
    [
        (1, {"type": "tool_use", "id": "lost", "name": "ls", "input": {}}, "unanswered-call"),
        (2, {"type": "tool_result", "tool_use_id": "lost", "content": "x"}, "orphan-result"),
        (1, {"type": "thinking", "thinking": "Hm"}, "unsigned-thinking"),
        (1, {"type": "thinking", "thinking": "Hm", "signature": ""}, "unsigned-thinking"),
        (1, {"type": "thinking", "thinking": "Hm", "signature": FERNET_TOKEN}, "foreign-signature"),
        (0, {"type": "text", "text": ""}, "empty-text"),
        (0, {"type": "text", "text": 7}, "malformed"),
        (0, IMAGE, "bad-media"),
    ],
)
def test_a_fault_has_its_path_and_line_and_is_repaired_alone(message, block, rule):
    body = copy.deepcopy(recording("pi", "tools").request)
    content = body["messages"][message]["content"]
    content.append(block)
    (fault,) = checked("anthropic", body).faults
    assert (fault.rule, fault.path) == (rule, f"/messages/{message}/content/{len(content) - 1}")
    rest = "\n".join(json.dumps(body, indent=1).split("\n")[fault.line - 1 :]).lstrip()
    assert json.JSONDecoder().raw_decode(rest)[0] == block
    fixed = repaired("anthropic", body)
    assert fixed | {"messages": 0} == body | {"messages": 0}
    assert fixed["messages"][3 - len(body["messages"]) :] == body["messages"][3:]


def accepted_requests(api):
    """A copy of each whose history is a list."""
    bodies = [each["request"] for each in successes(api)]
    return [json.loads(json.dumps(b)) for b in bodies if isinstance(b.get(HISTORY[api]), list)]


@each_api
def test_accepted_requests_have_no_fault_and_a_repair_changes_only_the_faulty_text(api):
    marked = 0
    for body in accepted_requests(api):
        assert checked(api, body).faults == []
        keys = ((each, key) for each in objects(body[HISTORY[api]]) for key in ("text", "content"))
        holder, key = next(((h, k) for h, k in keys if isinstance(h.get(k), str)), (None, None))
        if holder is not None:
            holder[key] += "\ud83d"
            fixed, marked = repaired(api, body), marked + 1
            holder[key] = holder[key][:-1] + "\ufffd"
            assert fixed == body
    assert marked > len(accepted_requests(api)) / 2


@each_api
def test_a_request_that_lost_any_one_message_is_repaired(api):
    key = HISTORY[api]
    for body in accepted_requests(api):
        for index in range(min(len(body[key]), 4)):
            repaired(api, body | {key: body[key][:index] + body[key][index + 1 :]})


def values_in(value, path=""):
    yield path, value
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from values_in(member, pointer(path, key))


@given(json_values)
def test_every_pointer_leads_to_the_line_of_its_value(value):
    text, values = json.dumps(value, indent=1), dict(values_in(value))
    lines = text.split("\n")
    for path, line in lines_of(text.encode(), values).items():
        opening = json.dumps(values[path], indent=1).partition("\n")[0]
        assert lines[line - 1].rstrip(",").endswith(opening)


def test_results_that_gemini_wants_together_are_joined():
    body = copy.deepcopy(recording("gemini-cli", "tools").request)
    at, turn = next(
        (at, turn)
        for at, turn in enumerate(body["contents"])
        if "functionResponse" in turn["parts"][0]
    )
    apart = [turn | {"parts": [part]} for part in turn["parts"]]
    split = body | {"contents": [*body["contents"][:at], *apart, *body["contents"][at + 1 :]]}
    assert {fault.rule for fault in checked("gemini", split).faults} == {"split-results"}
    assert repaired("gemini", split) == body
