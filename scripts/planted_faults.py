"""Plant faults in a ground truth, and count how many the top of `diagnose --suspects` finds.

    python scripts/planted_faults.py GT DET [--faults 150] [--top 50] [--seeds 0 1 2 3 4]

The faults go to objects that count, drawn at random whether or not the model finds them. Beside the
suspects stands the plain ranking of false positives by score. A row of either finds a fault if its
detection overlaps the object's real box by 0.5 and names its real class. A fault is found once, and
the data's own faults count as false alarms.
"""

import argparse
import warnings
from dataclasses import replace

import numpy as np

import voc_eval
from voc_eval.dataset.boxes import to_corners

KINDS = ("missing", "wrong-class", "loose")


def iou(a, b):
    def area(box):
        return (box[..., 2:] - box[..., :2]).clip(0).prod(axis=-1)

    shared = area(np.hstack([np.maximum(a[:2], b[:, :2]), np.minimum(a[2:], b[:, 2:])]))
    return shared / (area(a) + area(b) - shared)


def loosened(box, rng):
    """Move each edge at random, until the box overlaps the real one by 0.2 to 0.5."""
    while True:
        moved = box + rng.normal(0, 0.3, 4) * np.tile(box[2:] - box[:2], 2)
        if 0.2 < iou(box, moved[None])[0] < 0.5:
            return moved


def plant(truth, kinds, faults, rng):
    """Return the damaged ground truth, and the rows and kinds of its faults."""
    rows = rng.choice(np.flatnonzero(~truth.difficult & ~truth.crowd), faults, replace=False)
    kind, classes = np.resize(kinds, faults), len(truth.class_names)
    label, boxes = truth.label.copy(), to_corners(truth.boxes, truth.frame).copy()
    renamed = rows[kind == "wrong-class"]
    label[renamed] = (label[renamed] + rng.integers(1, classes, len(renamed))) % classes
    for row in rows[kind == "loose"]:
        boxes[row] = loosened(boxes[row], rng)
    if truth.frame in ("xywh", "unit"):
        boxes[:, 2:] -= boxes[:, :2]
    kept = np.setdiff1d(np.arange(len(truth)), rows[kind == "missing"])
    return replace(truth, label=label, boxes=boxes)._take(kept), rows, kind


def found(clean, rows, ranked):
    """Map each fault that these detections find to the first place that does."""
    truth, detections = clean.truth, clean.detections
    real, places = to_corners(truth.boxes[rows], truth.frame), {}
    for place, box in enumerate(to_corners(detections.boxes[ranked], detections.frame)):
        same = truth.image[rows] == detections.image[ranked[place]]
        same &= truth.label[rows] == detections.label[ranked[place]]
        if (overlap := iou(box, real) * same).max() >= 0.5:
            places.setdefault(overlap.argmax(), place)
    return places


def trial(clean, kinds, faults, top, seed):
    """Return the faults found by score, by the suspects, and by those with the right kind too."""
    damaged, rows, kind = plant(clean.truth, kinds, faults, np.random.default_rng(seed))
    result = voc_eval.Result(damaged, clean.detections, clean.protocol)
    false = np.flatnonzero(result.matches().outcome == voc_eval.Outcome.FALSE_POSITIVE)
    plain = false[np.argsort(-result.detections.score[false], kind="stable")]
    suspects = voc_eval.diagnose(result)._suspects
    places = found(clean, rows, suspects.detection[:top])
    named = sum(KINDS[suspects.kind[place]] == kind[fault] for fault, place in places.items())
    return len(found(clean, rows, plain[:top])), len(places), named


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("gt")
    parser.add_argument("det")
    parser.add_argument("--faults", type=int, default=150)
    parser.add_argument("--top", type=int, default=50)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    given = parser.parse_args()
    warnings.simplefilter("ignore", voc_eval.InputWarning)
    clean = voc_eval.evaluate(given.gt, given.det)
    print(f"Planted faults among the top {given.top}: mean (least to most)\n")
    print("| Planted | False positives by score | Suspects | With the right kind |")
    print("|---|--:|--:|--:|")
    for name, kinds in {**{kind: [kind] for kind in KINDS}, "mixed": KINDS}.items():
        trials = [trial(clean, kinds, given.faults, given.top, seed) for seed in given.seeds]
        cells = (f"{n.mean():.1f} ({n.min()} to {n.max()})" for n in np.transpose(trials))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
