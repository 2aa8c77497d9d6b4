"""Hypothesis strategies that damage real JSON in small ways."""

import copy

from hypothesis import strategies as st

texts = st.text(max_size=6) | st.sampled_from(["\ud83d", "a\u2028b", "text", "user", "\0"])
scalars = st.sampled_from([None, True, False, 0, 1, 1.0, -2.5, 10**30]) | texts
json_values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)


def _containers(value):
    if isinstance(value, dict | list):
        yield value
        for member in value.values() if isinstance(value, dict) else value:
            yield from _containers(member)


@st.composite
def mutations(draw, original):
    """A copy of `original` with up to three members added, replaced or removed."""
    value = copy.deepcopy(original)
    for _ in range(draw(st.integers(1, 3))):
        containers = list(_containers(value))
        container = containers[draw(st.integers(0, len(containers) - 1))]
        keys = list(container) if isinstance(container, dict) else list(range(len(container)))
        action = draw(st.sampled_from(["add", "replace", "remove"])) if keys else "add"
        if action == "replace":
            container[draw(st.sampled_from(keys))] = draw(json_values)
        elif action == "remove":
            del container[draw(st.sampled_from(keys))]
        elif isinstance(container, dict):
            container[draw(texts)] = draw(json_values)
        else:
            container.append(draw(json_values))
    return value
