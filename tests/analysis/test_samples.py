"""Weights must give what repeating the images gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import scenes
from tests.effort import rounds, some
from voc_eval import PRESETS, Protocol, Result
from voc_eval.analysis.samples import SampleScorer
from voc_eval.kernels.ap import Weights
from voc_eval.scoring.ap import score_lists

copies = st.lists(st.integers(0, 3), min_size=3, max_size=3)
# WIDER FACE's resamples keep the steps of the whole set's scores.
COPIED = {name: preset for name, preset in PRESETS.items() if not preset.score_steps}


def repeated(objects, detections, copies):
    """Follow each image by its copies: in the image table, by id, and in both files."""
    originals = np.repeat(range(3), copies)

    def rows(table):
        return [
            (new, *row[1:]) for new, old in enumerate(originals) for row in table if row[0] == old
        ]

    ids = [f"{new:02}" for new in range(len(originals))]
    return scenes.build(rows(objects), rows(detections), images=ids)


def check(objects, detections, copies, protocol):
    detections = sorted(detections, key=lambda row: row[0])
    scorer = SampleScorer(Result(*scenes.build(objects, detections), protocol))
    ap, counts = scorer.score(np.array([[1, 1, 1], copies]))
    real = Result(*repeated(objects, detections, copies), protocol)
    assert ap[1] == pytest.approx(list(real.ap.values()), abs=1e-12, nan_ok=True)
    assert counts[1].tolist() == [row.objects for row in real.classes.values()]


@pytest.mark.parametrize("name", some(COPIED))
@settings(max_examples=rounds(40))
@given(scenes.objects, scenes.detections, copies, st.randoms())
def test_equal_to_real_copies_with_distinct_scores(name, objects, detections, copies, random):
    scores = random.sample(range(len(detections)), len(detections))
    distinct = [(*row[:3], score) for row, score in zip(detections, scores, strict=True)]
    check(objects, distinct, copies, PRESETS[name])


@pytest.mark.parametrize(
    "protocol",
    [
        *(protocol for protocol in COPIED.values() if not protocol.ties.startswith("quick")),
        Protocol.named("coco", max_dets=2, iou="0.1,0.5"),
        Protocol.named("voc2012", no_gt="natural", difficult="fallback", iou="0.2,0.4"),
        Protocol.named("voc2012", ap="trapezoid-sloped", no_gt="zero", iou=0.3),
    ],
    ids=Protocol.describe,
)
@settings(max_examples=rounds(60))
@given(scenes.objects, scenes.detections, copies)
def test_equal_to_real_copies_with_tied_scores(protocol, objects, detections, copies):
    check(objects, detections, copies, protocol)


@pytest.mark.parametrize("name", ["voc2007", "voc2012", "coco", "ultralytics"])
@settings(max_examples=rounds(40))
@given(scenes.objects, scenes.detections, copies)
def test_equal_to_the_weighted_count(name, objects, detections, copies):
    distinct = [(*row[:3], score) for score, row in enumerate(detections)]
    result = Result(*scenes.build(objects, distinct), PRESETS[name])
    (ap,), (counts,) = SampleScorer(result).score(np.array([copies]))
    tables = [result.matches(iou) for iou in result.protocol.iou]
    for label in np.flatnonzero(counts):
        rows = tables[0].ranked(label)
        outcomes = np.array([table.outcome[rows] for table in tables])
        weights = Weights(result.detections.image[rows], np.array(copies, float))
        scores = score_lists(outcomes, counts[[label] * len(tables)], result.protocol, weights)
        assert ap[label] == pytest.approx(scores.ap.mean(), abs=1e-12)


def test_tied_boxes_of_one_image_repeat_together():
    box, elsewhere = (1, 1, 9, 9), (20, 20, 29, 29)
    pair = scenes.build([(0, 0, box, False)], [(0, 0, box, 0.5), (0, 0, elsewhere, 0.5)])
    ap, _ = SampleScorer(Result(*pair, PRESETS["voc2012"])).score(np.array([[2, 0, 0]]))
    assert ap[0, 0] == pytest.approx((1 + 2 / 3) / 2)  # hit, miss, hit, miss; not hit, hit
