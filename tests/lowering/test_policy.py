"""Policies, and the report."""

import pickle

import pytest

from dragoman import DegradePolicy, FeatureUnavailable, Loss, Lowering, Target, TranslationReport
from dragoman.lowering import rules as r
from dragoman.lowering.report import STEPS_KEPT_PER_RULE

ONE_OF_EACH = (r.MINT_CALL_ID, r.WITHHOLD_SIGNATURE, r.DROP_IMAGE)


@pytest.mark.parametrize(
    ("policy", "allowed"),
    [
        (DegradePolicy.strict(), [True, False, False]),
        (DegradePolicy(), [True, True, False]),
        (DegradePolicy.permissive(), [True, True, True]),
        (DegradePolicy().allow("all"), [True, True, True]),
        (DegradePolicy().allow("drop-audio"), [True, True, False]),
        (DegradePolicy.strict().allow("drop-image"), [True, False, True]),
    ],
)
def test_what_a_policy_allows(policy, allowed):
    assert list(map(policy.allows, ONE_OF_EACH)) == allowed


def test_a_refusal_names_the_place_and_the_rule_and_records_nothing():
    lowering = Lowering(Target("there", 0, "there"))
    with pytest.raises(FeatureUnavailable, match=r"/a/0 to there.*--allow drop-image") as refusal:
        lowering.step(r.DROP_IMAGE, "/a/0")
    assert lowering.report.steps == []
    assert pickle.loads(pickle.dumps(refusal.value)).rule is r.DROP_IMAGE


def test_a_long_report_is_bounded_and_still_counts_all():
    report = TranslationReport()
    for index in range(STEPS_KEPT_PER_RULE + 500):
        report.add(r.MINT_CALL_ID, f"/{index}")
    report.add(r.DROP_IMAGE, "/last")
    assert len(report.steps) == STEPS_KEPT_PER_RULE + 2
    assert report.counts() == {r.MINT_CALL_ID: STEPS_KEPT_PER_RULE + 500, r.DROP_IMAGE: 1}
    assert report.worst_loss() is Loss.DESTRUCTIVE
    assert "drop-image" in report.summary()[0] and "/last" in report.summary()[0]
    merged = TranslationReport()
    merged.merge(report)
    assert merged.counts() == report.counts()


def test_losses_compare_by_severity():
    assert Loss.NONE < Loss.FLAGGED < Loss.DESTRUCTIVE
    assert TranslationReport().is_lossless()
