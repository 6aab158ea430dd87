"""Images with many objects, where the matcher passes over most of them unseen."""

import random

import numpy as np
import pytest

from tests import reference, scenes
from tests.effort import some
from voc_eval import Outcome, Protocol, evaluate


def some_row(rng, last):
    x, y = rng.randint(1, 60), rng.randint(1, 3)
    width = rng.choice([0, 1, 2, 2, 3, 3, 3, 4] * 8 + [40])
    return rng.choice([0, 0, 1]), rng.choice([0, 0, 0, 1]), (x, y, x + width, y + 3), last


@pytest.mark.parametrize("pad", some([1, 0, 2]))
@pytest.mark.parametrize("iou_tie", ["first", "last"])
@pytest.mark.parametrize("match", ["any", "free"])
def test_every_match_equals_the_plain_scorer(pad, iou_tie, match):
    rng = random.Random(f"{pad} {iou_tie} {match}")
    objects = [some_row(rng, rng.random() < 0.2) for _ in range(150)]
    detections = [some_row(rng, rng.randint(0, 9) / 9) for _ in range(400)]
    protocol = Protocol(iou=(0.01, 0.5), pad=pad, iou_tie=iou_tie, match=match)
    result = evaluate(*scenes.build(objects, detections), protocol)
    for threshold in protocol.iou:
        matches = result.matches(threshold)
        for label in range(len(scenes.CLASSES)):
            labelled, _ = reference.label(objects, detections, label, threshold, protocol)
            for row, outcome, to in labelled:
                assert Outcome(matches.outcome[row]).name == outcome
                assert to is None or matches.object[row] == to

    unmatched = result.matches(1.0)
    for row in np.flatnonzero(unmatched.outcome == Outcome.FALSE_POSITIVE):
        *place, box, _ = detections[row]
        near = [reference.overlap(box, o[2], pad) for o in objects if list(o[:2]) == place]
        assert unmatched.overlap[row] == max(near)


def test_right_boxes_among_thousands_of_objects_raise_no_doubt():
    """The cap of 100 leaves mAP near zero, though every detection is on an object."""
    places = [(20 * (n % 100) + 1, 20 * (n // 100) + 1) for n in range(5000)]
    objects = [(0, 0, (x, y, x + 9, y + 9), False) for x, y in places]
    detections = [(0, 0, box, n / 5000) for n, (_, _, box, _) in enumerate(objects)]
    result = evaluate(*scenes.build(objects, detections), "coco")
    assert result.map < 0.05
    assert "near-zero" not in [notice.kind for notice in result.warnings]
