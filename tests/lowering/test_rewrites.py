"""How each block does without each feature."""
# ruff: noqa: E501 - a case is easiest to read on one line

import pytest

from dragoman import DegradePolicy, Extensions, LowerError, Lowering, Opaque, Raw, Target
from dragoman.ir import content as c
from dragoman.ir import features as f
from dragoman.ir.content import TextContent as Text
from dragoman.lowering.rewrites import REWRITES

CALLS = f.TOOL_USE | f.OBJECT_ARGUMENTS
AUDIO = c.AudioContent("AAAA", "audio/wav")
LINK = c.ResourceLinkContent("file:///a", "a")
DATED = c.Annotations(priority=1, last_modified="2025")
MINE, THEIRS = Opaque("here", "sig"), Opaque("there", "sig")


def call(input, **more):
    return c.ToolUseContent("id", "look", input, **more)


def resource(**body):
    return c.EmbeddedResource(c.ResourceContents("file:///a", **body))


def lowered(block, offered, policy):
    lowering = Lowering(Target("here", offered, "here", frozenset({"here"})), policy)
    return lowering.block(block, offered, "/at"), [step.rule for step in lowering.report.steps]


CASES = [
    (call({"a": 1}), 0, ["tool-block-to-text"], [Text('[Call to look]\n{"a":1}')]),
    (c.ToolResultContent("id", c.ToolResult((Raw("there", 1),))), 0, ["tool-block-to-text", "unknown-to-text"], [Text("[Result of call id]"), Text("1")]),
    (call({}, namespace="ns"), CALLS, ["join-namespace"], [c.ToolUseContent("id", "ns__look", {})]),
    (call({}, namespace="look"), CALLS, ["join-namespace"], [call({})]),
    (call({"a": 1}), f.TOOL_USE | f.TEXT_ARGUMENTS, ["arguments-to-text"], [call('{"a":1}')]),
    (call('{"a": 1}'), CALLS, ["arguments-to-object"], [call({"a": 1})]),
    (call('{"a'), CALLS, ["wrap-input"], [call({"input": '{"a'})]),
    (call('{"a": "\\ud83d"}'), CALLS, ["wrap-input"], [call({"input": '{"a": "\\ud83d"}'})]),
    (call("{}", freeform=True), CALLS, ["wrap-input"], [call({"input": "{}"})]),
    (c.ThinkingContent("hm", signature=MINE), f.THINKING, [], [c.ThinkingContent("hm", signature=MINE)]),
    (c.ThinkingContent("hm", signature=THEIRS), f.THINKING, ["withhold-signature", "withhold-thinking"], []),
    (c.ThinkingContent("hm", signature=THEIRS), f.UNSIGNED_THINKING, ["withhold-signature"], [c.ThinkingContent("hm")]),
    (c.RedactedThinkingContent(THEIRS), f.THINKING, ["withhold-thinking"], []),
    (c.RedactedThinkingContent(MINE), 0, ["withhold-thinking"], []),
    (c.FallbackContent("a", "b"), 0, ["fallback-to-text"], [Text("[Model fallback: a -> b]")]),
    (c.ToolReferenceContent("look"), 0, ["tool-reference-to-text"], [Text("[Tool loaded: look]")]),
    (c.DocumentContent(text="hi", name="a"), 0, ["document-to-text"], [Text("[Document a]\nhi")]),
    (c.DocumentContent("aGk=", "text/plain"), f.TEXT_DOCUMENT, ["decode-document"], [c.DocumentContent(text="hi")]),
    (c.ImageContent(url="https://a"), f.IMAGE | f.RESOURCE_LINK, ["media-to-link"], [c.ResourceLinkContent("https://a", "image")]),
    (AUDIO, f.EMBEDDED_RESOURCE, ["audio-to-resource"], None),
    (c.VideoContent("AAAA"), f.EMBEDDED_RESOURCE, ["media-to-resource"], None),
    (c.ResourceLinkContent("file:///a", "a", icons=()), f.RESOURCE_LINK, ["drop-icons"], [LINK]),
    (LINK, 0, ["resource-link-to-text"], [Text('{"type":"resource_link","uri":"file:///a","name":"a"}')]),
    (Text("hi", meta={}), 0, ["drop-meta"], [Text("hi")]),
    (resource(text="hi"), 0, ["resource-to-content"], [Text("[Resource file:///a]\nhi")]),
    (resource(blob="AAAA", mime_type="audio/wav"), f.AUDIO, ["resource-to-content"], [Text("[Resource file:///a]"), AUDIO]),
    (Text("hi", annotations=DATED), 0, ["drop-annotations"], [Text("hi")]),
    (Text("hi", annotations=DATED), f.ANNOTATIONS, ["drop-last-modified"], [Text("hi", annotations=c.Annotations(priority=1))]),
    (c.UnknownContent("there", "x", {"type": "x", "encrypted_y": "z"}), 0, ["unknown-to-text"], [Text('{"type":"x"}')]),
    (c.HostedToolContent("there", "search", input="q"), 0, ["hosted-tool-to-text"], [Text("[search]\nq")]),
    (c.CompactionContent("there", "so far"), 0, ["compaction-to-text"], [Text("so far")]),
    (Text("hi", extensions=Extensions("there", {"a": 1})), 0, ["withhold-extension"], None),
    (Text("hi", extensions=Extensions("there", {"a": None})), 0, ["omit-empty-field"], None),
]  # fmt: skip
DESTRUCTIVE = [
    (c.ImageContent("AAAA"), "drop-image", []),
    (AUDIO, "audio-to-text-placeholder", [Text("[Audio left out: audio/wav]")]),
    (AUDIO, "drop-audio", []),
    (c.VideoContent("AAAA"), "drop-video", []),
    (c.DocumentContent("/w==", "text/plain"), "drop-document", []),
    (c.ImageContent(file=THEIRS), "drop-provider-state", []),
    (c.CompactionContent("there"), "drop-provider-state", []),
    (resource(text="hi"), "drop-resource", []),
    (LINK, "drop-resource-link", []),
]


@pytest.mark.parametrize(("block", "offered", "rules", "expected"), CASES)
def test_the_default_policy_keeps_the_meaning(block, offered, rules, expected):
    blocks, ran = lowered(block, offered, DegradePolicy())
    assert ran == rules
    assert all(not each.required_features().mask & ~offered for each in blocks)
    assert expected is None or list(blocks) == expected


@pytest.mark.parametrize(("block", "rule", "expected"), DESTRUCTIVE)
def test_a_destructive_rule_runs_only_when_named(block, rule, expected):
    with pytest.raises(LowerError) as refusal:
        lowered(block, 0, DegradePolicy.strict())
    assert refusal.value.path == "/at"
    assert lowered(block, 0, DegradePolicy.strict().allow(rule)) == (tuple(expected), [rule])


def test_every_rewrite_has_a_case():
    tried = {rule for case in CASES for rule in case[2]} | {case[1] for case in DESTRUCTIVE}
    assert {rewrite.rule for rewrite in REWRITES} <= tried


def test_a_result_does_without_structure_details_and_flag():
    given = c.ToolResult((Text("no"),), True, {"a": 1}, c.ToolFailure("denied", "Not now"))
    result = Lowering(Target("here", 0, "here")).result(given, 0, "")
    assert result.as_text() == '[Tool call failed]\nno\n{"a":1}\ndenied: Not now'
