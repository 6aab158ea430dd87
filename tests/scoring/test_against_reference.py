import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import reference, scenes
from tests.effort import rounds
from voc_eval import Outcome, Protocol, evaluate
from voc_eval.protocol import SWITCHES

_FREE = ("difficult", "pad", "gt_offset", "compare", "match", "iou_tie", "flat_dets")
_THRESHOLDS = st.sets(st.sampled_from([0.1, 0.25, 1 / 3, 0.5, 0.75, 1.0]), min_size=1, max_size=3)
devkits = st.builds(
    Protocol,
    iou=_THRESHOLDS,
    ap=st.sampled_from(["11-point", "all-point"]),
    recall_grid=st.sampled_from(list(SWITCHES["recall_grid"])),
    difficult=st.sampled_from(["ignore", "count", "drop"]),
)
mixtures = st.builds(
    Protocol,
    iou=_THRESHOLDS,
    ap=st.sampled_from(["11-point", "all-point", "101-point", "uninterpolated"]),
    min_score=st.sampled_from(["none", 0, 0.25]),
    max_dets_per_image=st.sampled_from(["none", 3]),
    ties=st.sampled_from(["file", "image-id"]),
    max_dets=st.sampled_from([(), (2,), (1, 5)]),
    **{switch: st.sampled_from(list(SWITCHES[switch])) for switch in _FREE},
)


@settings(max_examples=rounds(500))
@given(scenes.objects, scenes.detections, devkits | mixtures)
def test_every_match_and_ap_equal_the_plain_scorer(objects, detections, protocol):
    result = evaluate(*scenes.build(objects, detections), protocol)
    for threshold in protocol.iou:
        matches = result.matches(threshold)
        for label, name in enumerate(scenes.CLASSES):
            labelled, wanted = reference.label(objects, detections, label, threshold, protocol)
            rows, outcomes = [row for row, _, _ in labelled], [kind for _, kind, _ in labelled]
            assert matches.ranked(label).tolist() == rows
            assert [Outcome(code).name for code in matches.outcome[rows]] == outcomes
            assert all(matches.object[row] == to for row, _, to in labelled if to is not None)
            assert result.classes[name].objects == wanted
            ap = reference.average_precision(outcomes, wanted, protocol.ap, protocol.recall_grid)
            assert result.ap_by_iou[threshold][name] == pytest.approx(ap, abs=1e-14, nan_ok=True)


@pytest.mark.parametrize("threads", ["1", "4"])
@pytest.mark.parametrize("match", ["any", "free"])
def test_a_crowded_class_that_is_split_over_threads_equals_it_too(monkeypatch, match, threads):
    """With over 32 images, a share holds several. The first and last have no detection."""
    monkeypatch.setenv("VOC_EVAL_THREADS", threads)
    rng, images = random.Random(match), [str(n) for n in range(41)]

    def some_row(image, last):
        x, y = rng.randint(1, 40), rng.randint(1, 2)
        return image, 0, (x, y, x + rng.choice([2, 3, 3, 4] * 5 + [30]), y + 3), last

    objects = [some_row(rng.randint(0, 40), rng.random() < 0.2) for _ in range(800)]
    detections = [some_row(rng.randint(1, 39), rng.randint(0, 9) / 9) for _ in range(900)]
    protocol = Protocol(match=match, max_dets=(20,))
    result = evaluate(*scenes.build(objects, detections, images), protocol)
    labelled, wanted = reference.label(objects, detections, 0, 0.5, protocol)
    matches, outcomes = result.matches(), [kind for _, kind, _ in labelled]
    assert [Outcome(matches.outcome[row]).name for row, _, _ in labelled] == outcomes
    assert all(matches.object[row] == to for row, _, to in labelled if to is not None)
    ap = reference.average_precision(outcomes, wanted, protocol.ap, protocol.recall_grid)
    assert 0.05 < result.ap["cat"] == pytest.approx(ap, abs=1e-14)


@given(scenes.objects, scenes.detections)
def test_an_unmatched_detection_names_its_nearest_object(objects, detections):
    matches = evaluate(*scenes.build(objects, detections)).matches()
    for row, (image, label, box, _) in enumerate(detections):
        near = [reference.overlap(box, o[2], 1) if o[:2] == (image, label) else 0 for o in objects]
        assert matches.overlap[row] == max(near, default=0)
        assert matches.object[row] == (np.argmax(near) if any(near) else -1)


@settings(max_examples=rounds(200))
@given(scenes.objects, scenes.detections, st.booleans())
def test_trapezoid_ap_is_linear_interpolation_of_the_envelope(objects, detections, sloped):
    rule = "trapezoid-sloped" if sloped else "trapezoid"
    result = evaluate(*scenes.build(objects, detections), ap=rule, difficult="count")
    matches, wanted = result.matches(), result.classes["cat"].objects
    hit = matches.outcome[matches.ranked(0)] == Outcome.TRUE_POSITIVE
    if not wanted or not hit.size:
        assert not result.ap["cat"] > 0
        return
    recall, precision = hit.cumsum() / wanted, hit.cumsum() / np.arange(1, hit.size + 1)
    recall = [0, *recall, *([] if sloped else [recall[-1]]), 1]
    precision = np.array([1, *precision, *([] if sloped else [0]), 0])
    levels = np.linspace(0, 1, 101)
    curve = np.interp(levels, recall, np.maximum.accumulate(precision[::-1])[::-1])
    area = (np.diff(levels) * (curve[1:] + curve[:-1]) / 2).sum()
    assert result.ap["cat"] == pytest.approx(area, abs=1e-12)
