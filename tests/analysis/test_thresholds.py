import json
import math
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from voc_eval import InputError, InputWarning, evaluate
from voc_eval.analysis.thresholds import choose_thresholds
from voc_eval.curves import Counts

A, B, NOWHERE = (1, 1, 9, 9), (21, 1, 29, 9), (61, 1, 69, 9)
GOALS = [{}, {"beta": 2}, {"precision": 0.5}, {"recall": 0.5}, {"fppi": 1}, {"fppi": 0}]
RULES = [
    {"protocol": "voc2012"},
    {"protocol": "detectron2"},
    {"protocol": "chainercv"},
    {"protocol": "ultralytics"},
    {"protocol": "coco", "max_dets": 2},
]


def filtered(objects, detections, threshold, rules):
    """Count as a user would: remove the detections below the threshold, and evaluate again."""
    kept = [row for row in detections if row[3] >= threshold]
    rows = evaluate(*scenes.build(objects, kept), iou=0.3, **rules).classes
    counts = {name: (row.tp, row.fp, row.objects - row.tp) for name, row in rows.items()}
    counts["shared"] = map(sum, zip(*counts.values(), strict=True))
    return {name: Counts(*row) for name, row in counts.items()}


def merit(counts, goal):
    """How good a cut-off is, or None if it does not meet the goal."""
    if not counts.tp:
        return None
    if "precision" in goal:
        return counts.recall if counts.precision >= goal["precision"] else None
    if "recall" in goal:
        return counts.precision if counts.recall >= goal["recall"] else None
    if "fppi" in goal:
        return counts.recall if counts.fp <= goal["fppi"] * len(scenes.IMAGES) else None
    return counts.f_beta(goal.get("beta", 1))


@given(scenes.objects, scenes.detections, st.sampled_from(GOALS), st.sampled_from(RULES))
def test_filtering_gives_the_reported_counts_and_no_cut_off_is_better(
    objects, detections, goal, rules
):
    report = choose_thresholds(
        evaluate(*scenes.build(objects, detections), iou=0.3, **rules), **goal
    )
    tried = {row[3]: None for row in detections}
    tried = {score: filtered(objects, detections, score, rules) for score in tried}
    for name, choice in [*report.classes.items(), ("shared", report.shared)]:
        merits = {merit(counts[name], goal) for counts in tried.values()} - {None}
        assert choice.met == bool(merits)
        if choice.met:
            assert choice.counts == tried[choice.threshold][name]
            assert merit(choice.counts, goal) == max(merits)


@pytest.mark.parametrize("protocol", ["mmdet", "chainercv", "ultralytics"])
@pytest.mark.parametrize("scores", [(0.5, 0.5 + 1e-12), (0.5 + 1e-12, 0.5)])
def test_scores_that_are_equal_in_float32_stay_together(protocol, scores):
    found = [(0, 0, A, scores[0]), (0, 0, NOWHERE, scores[1])]
    report = choose_thresholds(evaluate(*scenes.build([(0, 0, A, False)], found), protocol))
    for choice in (report.classes["cat"], report.shared):
        assert (choice.threshold, choice.counts) == (0.5, Counts(1, 1, 0))


def test_the_highest_of_equally_good_cut_offs_is_chosen():
    objects = [(0, 0, A, False), (0, 0, B, True)]
    result = evaluate(
        *scenes.build(objects, [(0, 0, A, 0.9), (0, 0, B, 0.8), (0, 0, NOWHERE, 0.7)])
    )
    assert {choose_thresholds(result, **goal).shared.threshold for goal in GOALS} == {0.9}


def test_a_target_that_cannot_be_met_is_named_with_the_best_there_is():
    objects = [(0, 0, A, False), (0, 0, B, False), (0, 1, A, False)]
    result = evaluate(*scenes.build(objects, [(0, 0, A, 0.9), (0, 1, A, 0.2)]))
    with pytest.warns(InputWarning, match="shared threshold: at best 66.67%; cat: at best 50%"):
        report = choose_thresholds(result, recall=0.9)
    assert math.isnan(report.classes["cat"].threshold)
    report = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    cat, dog = report["classes"].values()
    assert [cat[key] for key in ("threshold", "met", "f1", "best_possible")] == [None, 0, None, 0.5]
    assert [dog[key] for key in ("threshold", "precision", "recall", "f1")] == [0.2, 1, 1, 1]
    assert cat.keys() == dog.keys()
    assert report["warnings"][-1]["kind"] == "target-not-met"


def test_a_class_without_a_true_positive_is_named():
    objects = [(0, 0, A, False), (0, 1, A, False)]
    result = evaluate(*scenes.build(objects, [(0, 0, A, 0.9), (0, 1, NOWHERE, 0.2)]))
    with pytest.warns(InputWarning, match=r"without a true positive .* \(dog\)$"):
        assert not choose_thresholds(result).classes["dog"].met


@pytest.mark.parametrize(
    "goal", [{"precision": 90}, {"recall": 0}, {"fppi": -1}, {"beta": 0}, {"beta": 1, "recall": 1}]
)
def test_a_goal_that_makes_no_sense_is_refused(goal):
    with pytest.raises(InputError):
        choose_thresholds(evaluate(*scenes.build([], [])), **goal)


@pytest.mark.parametrize("seed", range(5))
def test_the_counts_hold_where_filtering_reorders_the_ties_that_compete(seed):
    # Above 16 items the quicksort is unstable, and under a cap the order decides what is kept.
    random, rules = Random(seed), {"protocol": "detectron2", "max_dets": 2}
    objects = [(image, 0, A, False) for image in range(3)]
    found = [(n % 3, 0, random.choice([A, NOWHERE]), random.choice([1, 2])) for n in range(60)]
    choice = choose_thresholds(evaluate(*scenes.build(objects, found), iou=0.3, **rules)).shared
    assert choice.counts == filtered(objects, found, choice.threshold, rules)["shared"]
