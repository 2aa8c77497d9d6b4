import pickle

import pytest

import dragoman as d


def names(value):
    return {feature.name for feature in value.required_features()}


@pytest.mark.parametrize(
    ("block", "tag", "text"),
    [
        (d.TextContent("hi"), "text", "hi"),
        (d.ThinkingContent("hm"), "thinking", "hm"),
        (d.RedactedThinkingContent(d.Opaque("anthropic", "x")), "redacted_thinking", None),
        (d.ToolUseContent("1", "Bash", {}), "tool_use", None),
        (d.ToolResultContent("1", d.ToolResult((d.TextContent("out"),))), "tool_result", "out"),
        (d.ImageContent("AA==", "image/png"), "image", None),
        (d.AudioContent("AA==", "audio/wav"), "audio", None),
        (d.DocumentContent(text="body"), "document", "body"),
        (d.EmbeddedResource(d.ResourceContents("a:b", text="body")), "resource", "body"),
        (
            d.ResourceLinkContent("a:b", "n"),
            "resource_link",
            '{"type":"resource_link","uri":"a:b","name":"n"}',
        ),
        (d.FallbackContent("big", "small"), "fallback", "[Model fallback: big -> small]"),
        (d.UnknownContent("mcp", "hologram", {"type": "hologram"}), None, '{"type":"hologram"}'),
        (d.Raw("mcp", [1]), None, "[1]"),
    ],
)
def test_each_block_has_a_tag_and_a_text(block, tag, text):
    assert isinstance(block, d.Content)
    assert isinstance(block, d.ContentBlock)
    assert (block.tag, block.as_text()) == (tag, text)


def test_an_unknown_block_names_its_type_and_needs_nothing():
    block = d.UnknownContent("mcp", "hologram", {"type": "hologram"})
    assert block.unknown_tag == "hologram"
    assert names(block) == set()


def test_a_value_needs_what_its_children_need():
    link = d.ResourceLinkContent("a:b", "n", icons=(d.ResourceIcon("a:icon"),))
    dated = d.TextContent("", annotations=d.Annotations(last_modified="2027-01-01T00:00:00Z"))
    result = d.ToolResult((link, dated, d.AudioContent("AA==", "audio/wav")), structured_content={})
    assert names(result) == {
        "resource-link",
        "icons",
        "annotations",
        "last-modified",
        "audio",
        "structured-content",
    }


def test_feature_sets_are_sets():
    audio, image = d.AudioContent("").required_features(), d.ImageContent("").required_features()
    (feature,) = audio
    assert isinstance(feature, d.Feature)
    assert feature in audio | image
    assert audio < audio | image
    assert (audio | image) - image == audio == d.FeatureSet([feature])
    assert pickle.loads(pickle.dumps(feature)) is feature


def test_the_text_fallback_adds_one_copy_once():
    plain, downgrade = d.ToolResult(structured_content={"n": 1}).text_fallback()
    assert plain == d.ToolResult((d.TextContent('{"n":1}'),))
    assert isinstance(downgrade, d.Downgrade)
    assert downgrade.feature == "structured-content"
    assert plain.text_fallback() == (plain, None)


@pytest.mark.parametrize(("text", "blocks"), [('{ "n": 1 }', 1), ('{"n": 1.0}', 2), ("n is 1", 2)])
def test_the_text_fallback_knows_a_copy_that_is_already_there(text, blocks):
    plain, _ = d.ToolResult((d.TextContent(text),), structured_content={"n": 1}).text_fallback()
    assert len(plain.content) == blocks


def test_roles_are_an_open_set():
    assert d.Role.parse("user") is d.Role.USER
    assert isinstance(d.Role.parse("narrator"), d.UnknownRole)


def test_a_resource_has_a_body():
    assert d.ResourceContents("a:b", blob="AA==").body == d.ResourceBody(blob="AA==")


def test_extensions_keep_null_apart_from_absent():
    extensions = d.Extensions("mcp", {"a": None})
    assert (extensions.get_all("a"), extensions.get_all("b")) == ([None], [])
    assert extensions.get("b", 1) == 1
    assert "a" in extensions


def test_values_are_frozen():
    with pytest.raises(AttributeError):
        d.TextContent("a").text = "b"


def test_every_public_name_is_exported():
    assert {"lift", "lower", "convert", "ExtensionValue", "Codec", "Lowering"} <= set(dir(d))
    assert all(hasattr(d, name) for name in d.__all__)
    assert not hasattr(d, "no_such_name")
