import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.integration.jsonc import without_member

PATH = ("mcp", "dragoman")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            '{"mcp": {"a": {}, /* mine */ "dragoman": {"b": ["}"]}}}',
            '{"mcp": {"a": {} /* mine */}}',
        ),
        ('{"mcp": {"dragoman": {}, // "x"\n"a": {},}}', '{"mcp": { // "x"\n"a": {},}}'),
        ('{"x": {"mcp": {"dragoman": {}}}} // {"mcp": {"dragoman": {}}}', None),
    ],
)
def test_comments_and_other_members_stay(before, after):
    assert without_member(before, PATH) == (after or before)


@given(st.lists(st.text()), st.lists(st.text()), st.sampled_from([None, 2]))
def test_the_rest_is_the_same_json(earlier, later, indent):
    servers = {name: {"command": [name]} for name in [*earlier, "dragoman", *later]}
    text = without_member(json.dumps({"mcp": servers}, indent=indent), PATH)
    del servers["dragoman"]
    assert json.loads(text) == {"mcp": servers}
