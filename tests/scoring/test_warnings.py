"""Each known fault is planted in good detections, and must be named."""

import numpy as np
import pytest

from voc_eval import Detections, GroundTruth, InputError, evaluate

COUNT = 80
RANDOM = np.random.default_rng(5)
CORNER = RANDOM.uniform(150, 350, (COUNT, 2))
BOXES = np.hstack([CORNER, CORNER + RANDOM.uniform(20, 60, (COUNT, 2))])
COLUMNS = {
    "image_ids": [str(n) for n in range(COUNT)],
    "class_names": ["cat", "dog", "cow"],
    "image": np.arange(COUNT),
    "label": np.zeros(COUNT, int) + np.arange(COUNT) // 27,
    "boxes": BOXES,
}
TRUTH = GroundTruth(**COLUMNS, image_sizes=np.tile([1000, 500], (COUNT, 1)))
SCORES = np.linspace(0.01, 0.99, COUNT)


def scored(rows=slice(None), accept=None, **changes):
    columns = {**COLUMNS, "score": SCORES, **changes}
    columns |= {name: columns[name][rows] for name in ("image", "label", "boxes", "score")}
    # Without det_box, the loader would refuse some of the faults for their layout.
    return evaluate(TRUTH, Detections(**columns), det_box="xyxy", accept=accept)


def doubts(rows=slice(None), **changes):
    return {notice.kind: str(notice) for notice in scored(rows, **changes).warnings}


def test_good_detections_raise_no_doubt():
    assert doubts() == doubts(slice(8, None)) == doubts(score=SCORES / 2 + 0.5) == {}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"label": (COLUMNS["label"] + 1) % 3}, "dog on cat"),
        ({"boxes": np.hstack([CORNER, BOXES[:, 2:] - CORNER])}, "--det-box xywh"),
        ({"boxes": BOXES[:, [0, 2, 1, 3]]}, "xmin, xmax, ymin, ymax"),
        ({"boxes": BOXES[:, [1, 0, 3, 2]]}, "x and y swapped"),
        ({"boxes": BOXES * [0.416, 0.832, 0.416, 0.832]}, "416x416 to each"),
        ({"boxes": (BOXES + np.array([0, 250, 0, 250])) * 0.64}, "640x640 with letterbox"),
        ({"boxes": BOXES / [10, 5, 10, 5]}, "percentages"),
        ({"boxes": BOXES[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + [0, 500, 0, 500]}, "upwards"),
        ({"boxes": BOXES * [2, 0.5, 2, 0.5]}, "width and height swapped"),
        (
            {"boxes": np.column_stack([BOXES[:, 1:], 100 * SCORES]), "score": BOXES[:, 0]},
            "score were the last",
        ),
        ({"boxes": BOXES / 2}, "2 times"),
        ({"image": np.roll(COLUMNS["image"], 1)}, "next image"),
    ],
)
def test_a_near_zero_map_is_refused_with_its_cause(fault, cause):
    kind = "exchanged-classes" if "label" in fault else "misplaced-boxes"
    with pytest.raises(InputError, match=cause) as refused:
        scored(**fault)
    assert refused.value.kind == kind
    result = scored(**fault, accept=kind)
    assert (result.map < 0.05, f"{kind} accepted" in result.detections.source) == (True, True)
    assert {kind, "near-zero"}.isdisjoint(notice.kind for notice in result.warnings)


def test_a_near_zero_map_without_a_cause_is_scored():
    assert "no single cause" in doubts(boxes=BOXES + 3000)["near-zero"]


def test_a_score_threshold_is_noticed_when_objects_are_missed():
    assert "below 0.258" in doubts(SCORES > 0.25)["score-threshold"]
    assert "score-threshold" in doubts(SCORES > 0.25, score=100 * SCORES)
    assert "constant-score" in doubts(score=np.ones(COUNT))


def test_detections_for_a_part_of_the_images_are_noticed():
    assert "75% of the images" in doubts(slice(None, None, 4))["images-without-detections"]


def test_detections_that_stop_early_are_noticed_unless_such_gaps_are_usual():
    assert "8 in all, such as 72; 73" in doubts(slice(None, 72))["images-without-detections"]
    assert doubts(slice(None, -2)) == {}
    assert doubts([n for n in range(72) if n % 4]) == {}


def test_boxes_that_are_only_somewhat_off_are_refused_at_any_map():
    truth = GroundTruth(**COLUMNS, image_sizes=np.tile([640, 600], (COUNT, 1)))
    found = Detections(**COLUMNS | {"boxes": BOXES * [1, 640 / 600, 1, 640 / 600]}, score=SCORES)
    with pytest.raises(InputError, match=r"640x640.*--accept misplaced-boxes"):
        evaluate(truth, found)
    result = evaluate(truth, found, accept="misplaced-boxes")
    assert (result.map > 0.05, result.warnings) == (True, ())


@pytest.mark.parametrize("seed", range(5))
def test_a_loose_detector_is_not_told_that_its_boxes_are_misplaced(seed):
    assert not doubts(boxes=BOXES + np.random.default_rng(seed).normal(0, 3, BOXES.shape))


def test_copies_of_the_truth_among_the_detections_are_refused_if_their_score_is_1():
    def hybrid(first, score):
        twice = np.tile(np.arange(COUNT), 2)
        return {name: COLUMNS[name][twice] for name in ("image", "label")} | {
            "boxes": np.vstack([first, BOXES + 2]),
            "score": np.concatenate([np.full(COUNT, score), SCORES]),
        }

    kind = "truth-among-detections"
    with pytest.raises(InputError, match=f"--accept {kind}"):
        scored(**hybrid(BOXES, 1.0))
    result = scored(**hybrid(BOXES, 1.0), accept=kind)
    assert (result.map, result.warnings) == (1, ())
    assert kind in doubts(**hybrid(BOXES, 0.995))
    assert kind not in doubts(**hybrid(BOXES + 1, 1.0))
