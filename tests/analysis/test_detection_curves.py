import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from voc_eval import InputError, evaluate
from voc_eval.analysis.detection_curves import class_curves, counts_at, pooled_curve
from voc_eval.curves import Counts

A, B, HARD, NOWHERE = (1, 1, 9, 9), (21, 1, 29, 9), (41, 1, 49, 9), (61, 1, 69, 9)


@pytest.fixture
def result():
    """Ten images and four cats. Down the ranking: ignored, TP, FP, a tie of TP and FP, FP."""
    objects = [(0, 0, A, False), (0, 0, B, False), (0, 0, HARD, True), (1, 0, A, False)]
    objects += [(2, 0, A, False), (2, 1, A, False)]
    boxes = [HARD, A, NOWHERE, B, NOWHERE, A]
    found = [(0, 0, *row) for row in zip(boxes, [0.95, 0.9, 0.8, 0.7, 0.7, 0.1], strict=True)]
    return evaluate(*scenes.build(objects, found, images=list("0123456789")))


def test_there_is_a_point_for_each_detection(result):
    cat, dog = class_curves(result).values()
    np.testing.assert_array_equal(cat.precision, [math.nan, 1, 1 / 2, 2 / 3, 2 / 4, 2 / 5])
    np.testing.assert_array_equal(cat.interpolated, [1, 1, 2 / 3, 2 / 3, 2 / 4, 2 / 5])
    assert cat.recall.tolist() == [0, 0.25, 0.25, 0.5, 0.5, 0.5]
    assert cat.per_score().fppi.tolist() == [0, 0, 0.1, 0.2, 0.3]
    assert (len(dog), dog.positives, dog.ap(), dog.log_average_miss_rate) == (0, 1, 0, 1)
    assert "fpr" not in cat.to_dict() and math.isnan(cat.roc_auc)


def test_froc_and_the_miss_rate_never_split_a_tie(result):
    cat = class_curves(result)["cat"]
    assert cat.recall_at([0, 0.1, 0.19, 0.2, 8]).tolist() == [0.25, 0.25, 0.25, 0.5, 0.5]
    assert cat.log_average_miss_rate == pytest.approx((0.75**6 * 0.5**3) ** (1 / 9))


def test_a_cut_off_keeps_the_scores_that_equal_it(result):
    cut = counts_at(result, 0.7)
    assert cut.classes == {"cat": Counts(2, 2, 2), "dog": Counts(0, 0, 1)}
    assert cut.to_dict()["f1"] == cut.total.f1 == 4 / 9
    assert counts_at(result, {"cat": 0.85, "dog": 0}).total == Counts(1, 0, 4)
    with pytest.raises(InputError, match="'dog' is in only one of them"):
        counts_at(result, {"cat": 0.5})


@given(scenes.objects, scenes.detections, st.sampled_from(["voc2007", "voc2012", "coco"]))
def test_the_curves_give_the_ap_of_the_result(objects, detections, protocol):
    result = evaluate(*scenes.build(objects, detections), protocol)
    iou = result.protocol.iou[-1]
    ap = {name: c.ap(result.protocol.ap, "step") for name, c in class_curves(result, iou).items()}
    assert ap == pytest.approx(result.ap_by_iou[iou], nan_ok=True)


@given(scenes.objects, scenes.detections)
def test_the_pooled_curve_sums_the_classes(objects, detections):
    result = evaluate(*scenes.build(objects, detections))
    curve = pooled_curve(result)
    assert curve.threshold.tolist() == sorted({row[3] for row in detections}, reverse=True)
    for threshold, *counts in zip(curve.threshold, curve.tp, curve.fp, curve.fn, strict=True):
        assert counts_at(result, threshold).total == Counts(*counts)
