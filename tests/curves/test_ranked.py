import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from voc_eval import InputError, InputWarning
from voc_eval.curves import Counts, RankedList

tied_lists = st.lists(
    st.tuples(st.sampled_from([-2.0, -0.0, 0.0, 0.1, 0.5, 0.7, 3.0]), st.booleans()), max_size=30
).map(lambda rows: tuple(map(np.array, zip((0.5, True), (0.1, False), *rows, strict=True))))


def twenty(*ranks, **options):
    return RankedList(range(20, 0, -1), [rank in ranks for rank in range(1, 21)], **options)


def test_a_ranking_that_is_far_worse_than_chance_is_remarked_on():
    (notice,) = twenty(9, 14, 17, 18, 20).warnings
    assert (notice.kind, "ROC-AUC is 16.00" in notice.message) == ("ranked-backwards", True)
    assert twenty(3, 9, 12, 16, 19).warnings == ()


def test_twenty_items():
    ranked = twenty(1, 3, 4, 7, 12)
    assert ranked.top(5) == ranked.at(16) == Counts(tp=3, fp=2, fn=2, tn=13)
    assert (ranked.top(5).precision, ranked.top(5).recall) == (0.6, 0.6)
    assert round(ranked.ap_all_point, 6) == 0.697619
    assert round(ranked.ap_11_point, 6) == 0.725108
    assert round(twenty(1, 3, 4, 7, 12, recall_grid="step").ap_11_point, 6) == 0.708874
    assert ranked.roc_auc == 0.84
    assert ranked.warnings == ()


def test_twenty_items_with_the_last_positive_at_13():
    ranked = twenty(1, 3, 4, 7, 13)
    assert (round(ranked.ap_all_point, 6), round(ranked.ap_11_point, 6)) == (0.691209, 0.719281)


def test_the_table_has_every_top_n():
    ranked = twenty(1, 3, 4, 7, 12)
    table = ranked.per_item.to_dict()
    for n in range(1, 21):
        assert ranked.top(n).to_dict().items() <= {(k, v[n - 1]) for k, v in table.items()}
    assert table["interpolated"][:5] == [1, 0.75, 0.75, 0.75, 0.6]
    assert ranked.top(0) == ranked.at(21) == Counts(0, 0, 5, 15)
    assert math.isnan(ranked.top(0).precision)


def test_a_million_documents():
    one, two = (
        Counts.from_totals(items=1_000_000, positives=100, returned=returned, correct=90)
        for returned in (100, 2000)
    )
    assert (one.precision, one.recall, one.fpr) == (0.9, 0.9, 10 / 999_900)
    assert (two.precision, two.recall, two.tn, round(two.fpr, 5)) == (0.045, 0.9, 997_990, 0.00191)
    assert "9,999 to 1, so the ROC curve looks too good" in str(two.warnings[0])


@given(tied_lists)
def test_the_per_score_view_agrees_with_scikit_learn(data):
    scores, labels = data
    ranked = RankedList(scores, labels)
    curve = ranked.per_score
    fpr, tpr, thresholds = metrics.roc_curve(labels, scores, drop_intermediate=False)
    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    np.testing.assert_array_equal([curve.fpr, curve.recall], [fpr[1:], tpr[1:]])
    np.testing.assert_array_equal(curve.threshold, thresholds[1:])
    np.testing.assert_array_equal(
        [curve.precision, curve.recall], [precision[-2::-1], recall[-2::-1]]
    )
    assert ranked.roc_auc == pytest.approx(metrics.roc_auc_score(labels, scores), abs=1e-14)


@given(tied_lists, st.sampled_from([-3, 0, 0.3, 0.5, 4]), st.sampled_from([0.5, 1, 2]))
def test_counts_at_a_threshold_agree_with_scikit_learn(data, threshold, beta):
    scores, labels = data
    counts, kept = RankedList(scores, labels).at(threshold), scores >= threshold
    tn, fp, fn, tp = metrics.confusion_matrix(labels, kept).ravel()
    assert counts == Counts(tp, fp, fn, tn)
    assert counts.f_beta(beta) == pytest.approx(metrics.fbeta_score(labels, kept, beta=beta))


@given(tied_lists)
def test_ap_follows_its_definition_with_ties_in_the_order_given(data):
    scores, labels = data
    hits = labels[np.argsort(-scores, kind="stable")]
    tp = hits.cumsum()
    precision = tp / np.arange(1, len(tp) + 1)
    ranked = RankedList(scores, labels, points="per-item")
    area = np.mean([precision[rank:].max() for rank in np.flatnonzero(hits)])
    eleven = np.mean([precision[10 * tp >= k * tp[-1]].max() for k in range(11)])
    assert (ranked.ap_all_point, ranked.ap_11_point) == pytest.approx((area, eleven))


@given(st.lists(st.booleans(), max_size=30))
def test_without_ties_pr_auc_is_the_trapezoid_rule(labels):
    labels = [*labels, True]
    scores = -np.arange(len(labels))
    precision, recall, _ = metrics.precision_recall_curve(labels, scores)
    assert RankedList(scores, labels).pr_auc == pytest.approx(metrics.auc(recall, precision))


@given(tied_lists)
def test_no_order_of_the_rows_changes_the_default_ap(data):
    scores, labels = data
    one, other = (
        RankedList(scores[order], labels[order]) for order in map(np.argsort, (labels, ~labels))
    )
    assert (one.ap_all_point, one.ap_11_point) == (other.ap_all_point, other.ap_11_point)
    assert "tied-scores" not in [notice.kind for notice in one.warnings]


def test_a_top_that_ends_among_mixed_ties_warns():
    with pytest.warns(InputWarning, match="top 1 ends within a group of equal scores"):
        assert RankedList([1, 1, 0], [1, 0, 0]).top(1).tp == 1


def test_ties_move_the_devkits_ap_and_leave_the_areas():
    first, last = (RankedList([1, 1], labels, points="per-item") for labels in ([1, 0], [0, 1]))
    assert (first.ap_all_point, last.ap_all_point, first.per_score.ap()) == (1, 0.5, 0.5)
    assert first.pr_auc == last.pr_auc == first.roc_auc == last.roc_auc == 0.5
    assert first.per_item.pr_auc == first.per_item.roc_auc == 0.5
    assert [notice.kind for notice in first.warnings] == ["tied-scores"]
    assert RankedList([1, 1, 0], [1, 1, 0], points="per-item").warnings == ()


def test_infinite_scores_rank_at_the_ends():
    assert RankedList([-math.inf, math.inf, 0], [-1, 1, -1]).roc_auc == 1


@pytest.mark.parametrize(("label", "ap"), [(0, None), (1, 1.0)])
def test_one_class_only_is_named_and_undefined(label, ap):
    with pytest.warns(InputWarning, match="No item is"):
        report = RankedList([0.3, 0.2], [label, label]).to_dict()
    report = json.loads(json.dumps(report, allow_nan=False))
    assert (report["ap_all_point"], report["pr_auc"], report["roc_auc"]) == (ap, ap, None)
    assert report["warnings"][0]["kind"] == "one-class"


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        ([0.1, math.nan], [0, 1], r"scores\[1\] is NaN"),
        ([0.1, None], [0, 1], r"scores\[1\] is NaN"),
        ([0.1, 0.2], [1], "2 scores and 1 labels"),
        ([], [], "empty"),
        ([1, 0], [0.9, 0.2], "scores first"),
        ([3, 2, 1], [1, 0, -1], "both 0 and -1"),
        ([[0.1, 0.9], [0.8, 0.2]], [1, 0], r"shape \(2, 2\)"),
        ([0.1], ["cat"], "not a list of numbers"),
    ],
)
def test_bad_lists_are_refused(scores, labels, message):
    with pytest.raises(InputError, match=message):
        RankedList(scores, labels)


@pytest.mark.parametrize(
    "call",
    [
        lambda: twenty(1).top(21),
        lambda: twenty(1).top(-1),
        lambda: twenty(1).at(math.nan),
        lambda: twenty(1).top(1).f_beta(0),
        lambda: twenty(1).per_item.ap("12-point"),
        lambda: Counts(1, -1, 0),
        lambda: Counts.from_totals(items=10, positives=2, returned=5, correct=3),
    ],
)
def test_impossible_requests_are_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_threshold_keeps_the_score_that_is_written_like_it(dtype):
    tenths = [k / 10 for k in range(10, 0, -1)]
    ranked = RankedList(np.array(tenths, dtype), [1, 0] * 5)
    assert [ranked.at(score) for score in tenths] == [ranked.top(n) for n in range(1, 11)]
    assert ranked.at(1e300) == ranked.top(0)


def test_counts_in_narrow_integers_do_not_wrap_around():
    counts = Counts(*np.array([2_000_000_000] * 4, np.int32))
    assert (counts.precision, counts.recall, counts.fpr) == (0.5, 0.5, 0.5)


def test_masked_items_are_not_counted_in_silence():
    with pytest.raises(InputError, match="labels has masked entries"):
        RankedList([3, 2, 1], np.ma.array([1, 0, 1], mask=[0, 1, 0]))
