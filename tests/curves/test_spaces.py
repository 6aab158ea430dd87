from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.effort import rounds
from voc_eval import InputError
from voc_eval.curves import RankedList, achievable, dominates, from_pr, from_roc, interpolate

POSITIVES, NEGATIVES = 4, 5
LABELS = [1] * POSITIVES + [0] * NEGATIVES
curves = st.lists(st.integers(0, 6), min_size=len(LABELS), max_size=len(LABELS)).map(
    lambda scores: RankedList(scores, LABELS).per_score
)
# Corners lie at whole counts, so these samples come close to both sides of each.
NEAR = [Fraction(1, 1000), Fraction(1, 2), Fraction(999, 1000)]


def segments(curve):
    return pairwise([(0, 0), *zip(curve.tp.tolist(), curve.fp.tolist(), strict=True)])


def tpr_at(curve, fpr):
    fp = fpr * NEGATIVES
    for (tp0, fp0), (tp1, fp1) in segments(curve):
        if fp0 < fp < fp1:
            return (tp0 + (tp1 - tp0) * (fp - fp0) / (fp1 - fp0)) / POSITIVES


def precision_at(curve, recall):
    tp = recall * POSITIVES
    for (tp0, fp0), (tp1, fp1) in segments(curve):
        if tp0 < tp < tp1:
            return tp / (tp + fp0 + (fp1 - fp0) * (tp - tp0) / (tp1 - tp0))


def above(first, second, height, count):
    places = [(whole + part) / count for whole in range(count) for part in NEAR]
    return all(height(first, x) >= height(second, x) for x in places)


@settings(max_examples=rounds(400))
@given(curves, curves)
def test_dominance_holds_in_one_space_exactly_when_it_holds_in_the_other(first, second):
    in_roc = above(first, second, tpr_at, NEGATIVES)
    in_pr = above(first, second, precision_at, POSITIVES)
    assert in_roc == in_pr == dominates(first, second)


def test_crossing_curves_dominate_neither_way():
    early, late = (RankedList([4, 3, 2, 1], x).per_score for x in ([1, 0, 0, 1], [0, 1, 1, 0]))
    assert not dominates(early, late)
    assert not dominates(late, early)


def test_a_curve_that_stops_short_does_not_dominate_a_longer_one():
    short, long = from_pr([0.5], [1], 10, 10), from_pr([0.5, 0.8], [1, 0.8], 10, 10)
    assert (dominates(short, long), dominates(long, short)) == (False, True)


@given(curves)
def test_the_round_trip_between_the_spaces(curve):
    found = curve.tp > 0
    in_pr = from_roc(curve.fpr[found], curve.recall[found], POSITIVES, NEGATIVES)
    back = from_pr(in_pr.recall, in_pr.precision, POSITIVES, NEGATIVES)
    np.testing.assert_array_equal(in_pr.precision, curve.precision[found])
    np.testing.assert_array_equal([back.fpr, back.recall], [curve.fpr[found], curve.recall[found]])


def test_one_roc_point_has_the_area_of_its_two_lines():
    assert from_roc(0.25, 0.75, 4, 4).roc_auc == 0.75


@given(curves)
def test_interpolation_fills_in_every_true_positive_and_moves_nothing(curve):
    filled = interpolate(curve)
    assert set(filled.tp) >= set(range(1, POSITIVES + 1))
    np.testing.assert_array_equal(filled.fp[~np.isnan(filled.threshold)], curve.fp)
    assert dominates(filled, curve) and dominates(curve, filled)
    recall, precision = filled.recall, filled.precision
    area = recall[0] * precision[0] + (np.diff(recall) * (precision[1:] + precision[:-1])).sum() / 2
    assert curve.pr_auc == pytest.approx(area)


def test_a_straight_line_in_pr_space_would_overstate_the_area():
    curve = from_pr([9 / 433, 1], [1, 433 / (433 + 56164)], positives=433, negatives=56164)
    assert curve.pr_auc == pytest.approx(0.03, abs=0.001)  # the line has 0.51


@given(curves)
def test_the_achievable_curve_is_the_convex_hull(curve):
    hull = achievable(curve)
    steps = [(tp1 - tp0, fp1 - fp0) for (tp0, fp0), (tp1, fp1) in segments(hull)]
    assert all(up0 * on1 > up1 * on0 for (up0, on0), (up1, on1) in pairwise(steps))
    assert set(zip(hull.threshold, hull.tp, strict=True)) <= set(
        zip(curve.threshold, curve.tp, strict=True)
    )
    assert above(hull, curve, precision_at, POSITIVES)
    assert hull.pr_auc >= curve.pr_auc - 1e-12


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_pr([0], [1], 5, 5), "recall of 0"),
        (lambda: from_pr([1], [0.1], 5, 5), "needs 45 false positives"),
        (lambda: from_pr([0.2, 0.4], [0.5, 1], 5, 5), "cannot come from one ranking"),
        (lambda: from_roc([0, 1], [1], 5, 5), "differ in length"),
        (lambda: from_roc([50], [1], 5, 5), "between 0 and 1"),
        (lambda: from_roc([1], [1], 0, 5), "at least one of each"),
        (lambda: dominates(from_roc(1, 1, 5, 5), from_roc(1, 1, 5, 6)), "different numbers"),
    ],
)
def test_impossible_points_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
