"""Detections that do not fit their objects, or fit too well, and the mix-up that would explain it.

What chance or a poor model could explain gets a warning, and the rest is refused. A healthy result
costs one look at its most confident detections.
"""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dataset import Detections, GroundTruth
from ...dataset.boxes import Boxes, Layout, from_layout, has_corners, to_corners
from ...findings import InputError, Notice, Phrase, Words
from ...io.images import last_part
from ...kernels.arrays import Floats, Indices
from ...loading.nearest import Objects, class_pairs, confident_rows
from ..result import Result

Finding = Notice | InputError


class _Guess(NamedTuple):
    cause: str
    remedy: Words
    fit: Floats
    beyond_chance: bool


_NEAR_ZERO = 0.05
_SAMPLE = 500
_FEW = 50
_TIGHT = 0.8  # mean IoU of the hits of a trained model
_PROOF = 8  # detections; fewer may agree by chance
_HEALTHY = 0.7  # mean IoU of the sample with its own objects; no correction could add a quarter
_OFF_BY_ONE = "Are the image ids off by one?"


class _Sample:
    """Some detections, and how well they would fit if they were somewhere else."""

    def __init__(self, result: Result, rows: NDArray[np.intp]) -> None:
        self.truth, detections, self.rows = result.truth, result.detections, rows
        self.image, self.label = detections.image[rows], detections.label[rows]
        self.corners = to_corners(detections.boxes[rows], detections.frame)
        self.as_read = self.fit(self.image, self.corners)

    def fit(self, image: Indices, corners: Boxes) -> Floats:
        return _fit(self.truth, Objects(self.truth, image), image, self.label, corners)


def _fit(
    truth: GroundTruth, objects: Objects, image: Indices, label: Indices, corners: Boxes
) -> Floats:
    """Return each box's IoU with an object of its own class, or 0 if that is below 0.5."""
    under, overlaps = objects.under(image, corners)
    return np.asarray(overlaps * (truth.label[under] == label))


def likely_causes(result: Result) -> tuple[Finding | None, ...]:
    rows = confident_rows(result.detections, min(_SAMPLE, len(result.truth)))
    sample = _Sample(result, rows)
    cause = _ids_or_names(sample) or _exchanged_classes(result)
    if not result.map < _NEAR_ZERO:
        return cause or _misplaced(result, sample), _copies(result, sample)
    return (cause or _near_zero(result, sample),)


def _finding(notice: Notice, certain: bool) -> Finding:
    return notice._as_error() if certain else notice


def _near_zero(result: Result, sample: _Sample) -> Finding | None:
    truth, count, hits = result.truth, len(sample.rows), int((sample.as_read > 0).sum())
    enough = max(0.3 * count, 3 * hits, 2)
    if hits >= 0.3 * count:  # the result may be low for reasons of its own
        return _misplaced(result, sample)
    if len(pairs := class_pairs(truth, result.detections, count)) >= enough:
        names = truth.class_names
        examples = [
            f"{names[a]} on {names[b]}" for (a, b), _ in Counter(pairs).most_common() if a != b
        ]
        message = "mAP is near zero because the detections lie on objects of other classes"
        advice = Phrase("Check the order of {classes}, or give {category_offset} or {rename}.")
        return Notice.about("near-zero", message, examples, advice=advice)
    guess = _best_guess(result, sample)
    lowest = np.argsort(result.detections.score)[: min(_SAMPLE, len(truth))]
    if (best := np.count_nonzero(guess.fit)) >= enough:
        words = f"{best} of the {count} most confident detections would fit {guess.cause}"
        kind = "misplaced-boxes" if guess.beyond_chance else "near-zero"
        notice = Notice(kind, f"mAP is near zero. {words}", advice=guess.remedy)
        return _finding(notice, guess.beyond_chance)
    if np.count_nonzero(_Sample(result, lowest).as_read) >= enough:
        words = ", and the lowest-scoring detections fit best. Are the scores distances or ranks?"
    else:
        words = (
            ", and no single cause was found. Unless the model is untrained, check that the "
            "ground truth and the detections have the same images, classes, box layout and image "
            "size"
        )
    return Notice("near-zero", f"mAP is near zero{words}")


def _misplaced(result: Result, sample: _Sample) -> Finding | None:
    """Boxes that are only somewhat off leave a result that looks plausible."""
    as_read = sample.as_read
    if as_read.mean() >= _HEALTHY or len(as_read) < _PROOF:
        return None
    cause, remedy, fit, beyond_chance = _best_guess(result, sample)
    better, worse = (int((change > 0.05).sum()) for change in (fit - as_read, as_read - fit))
    if fit.sum() < 1.25 * as_read.sum() or better < max(_PROOF, 4 * worse, 0.3 * len(fit)):
        return None
    message = f"{better} of the {len(fit)} most confident detections would fit better {cause}"
    # A model whose boxes all lean one way gains a little from some guess too, and stays loose.
    # One that lags behind a moving object fits the frame before tightly.
    tight = fit[fit > 0].mean() >= _TIGHT and remedy != _OFF_BY_ONE
    decisive = better >= 2 * _PROOF and (tight or fit.sum() >= 2 * as_read.sum())
    return _finding(Notice("misplaced-boxes", message, advice=remedy), beyond_chance and decisive)


def _copies(result: Result, sample: _Sample) -> Finding | None:
    """No detector hits its objects to the pixel, each time with its highest score."""
    score = result.detections.score[sample.rows]
    if result.detections.score.min() == score.max():  # the truth against itself
        return None
    top = score == score.max()
    image, corners, truth = sample.image[top], sample.corners[top], result.truth
    under = Objects(truth, image).under(image, corners)[0]
    apart = np.abs(to_corners(truth.boxes[under], truth.frame) - corners).max(axis=1)
    # Copies may have been rounded. A model whose scores saturate adds true ones to them.
    rounding = np.where((corners % 1).any(axis=1), 0.11, 1)
    exact, near = sample.as_read[top] > 0.999, (sample.as_read[top] > 0) & (apart < rounding)
    copies = int((exact if truth.frame == "unit" else exact | near).sum())
    if copies < max(5, 0.9 * top.sum()) and exact.sum() < max(20, 0.5 * top.sum()):
        return None
    message = (
        f"The detections with score {score.max():g} are copies of the ground truth, so the mAP is "
        "too high. Ultralytics' save_hybrid option causes this"
    )
    notice = Notice(
        "truth-among-detections",
        message,
        advice="Run the detector again without adding the labels.",
    )
    return _finding(notice, score.max() in (1, 100) and copies >= 2 * _PROOF)


def _best_guess(result: Result, sample: _Sample) -> _Guess:
    objects = Objects(result.truth, np.concatenate([sample.image + step for step in (-1, 0, 1)]))
    fit = partial(_fit, result.truth, objects)
    guesses = _guesses(result.truth, result.detections, sample.rows, sample.corners)
    causes, remedies, images, corners = zip(*guesses, strict=True)
    # All guesses at once on a few detections, and then the best ones on the whole sample.
    few = slice(None, None, len(sample.rows) // _FEW + 1)
    promise = fit(
        np.concatenate([image[few] for image in images]),
        np.tile(sample.label[few], len(causes)),
        np.vstack([each[few] for each in corners]),
    ).reshape(len(causes), -1)
    best = sorted(np.argsort(-promise.sum(axis=1), kind="stable")[:4])
    fits = {n: fit(images[n], sample.label, corners[n]) for n in best}
    n = max(fits, key=lambda n: fits[n].sum())
    # A model that has only learnt where objects usually are fits any other image as well.
    others = images[n][np.argsort(np.arange(len(images[n])) * 0.618034 % 1)]  # a fixed shuffle
    by_chance = objects.under(others, corners[n])[0][others != images[n]] >= 0
    hits, hit = np.count_nonzero(fits[n]), objects.under(images[n], corners[n])[0][fits[n] > 0]
    clear = len({*hit.tolist()}) >= _PROOF and hits * len(by_chance) >= 2 * by_chance.sum() * len(
        others
    )
    return _Guess(causes[n], remedies[n], fits[n], bool(clear))


def _guesses(
    truth: GroundTruth, detections: Detections, rows: np.ndarray, corners: Boxes
) -> Iterator[tuple[str, Words, np.ndarray, Boxes]]:
    """Yield what may have gone wrong, its remedy, and the images and corners that would follow."""
    image, boxes = detections.image[rows], detections.boxes[rows]
    layouts: tuple[Layout, ...] = ("xyxy", "xywh", "cxcywh")
    for layout in layouts:
        moved = to_corners(*from_layout(boxes, layout))
        yield (
            f"if their coordinates were {layout}",
            Phrase("Try {det_box:{}}.", layout),
            image,
            moved,
        )
    # Scores outside 0..1 do not show where they stand in a line.
    rolled = to_corners(np.column_stack([detections.score[rows], boxes[:, :3]]), detections.frame)
    columns = Phrase("Try {det_columns}.")
    yield "if the score were the last number of a line", columns, image, rolled
    # Both sides may be widths and heights, or only the ground truth.
    other, sign = ("xywh", -1) if has_corners(truth.frame) else ("xyxy", 1)
    moved = np.hstack([corners[:, :2], corners[:, 2:] + sign * corners[:, :2]])
    yield (
        f"if the ground truth's coordinates were {other}",
        Phrase("Try {gt_box:{}}.", other),
        image,
        moved,
    )
    yield (
        "with x and y swapped, as in TensorFlow",
        columns,
        image,
        corners[:, [1, 0, 3, 2]],
    )
    yield "in the order xmin, xmax, ymin, ymax", columns, image, corners[:, [0, 2, 1, 3]]
    rescale = "Scale them back to the size of the annotated images."
    for scale in (2, 0.5, 4, 0.25):
        yield f"at {scale:g} times their size", rescale, image, corners * scale
    known = detections.image_sizes if truth.image_sizes is None else truth.image_sizes
    if known is None and truth.frame != "unit":  # all are taken to be as large as the objects reach
        known = np.tile(
            to_corners(truth.boxes, truth.frame)[:, 2:].max(axis=0), (len(truth.image_ids), 1)
        )
    if known is not None:
        sizes = np.tile(np.nan_to_num(known[image]), 2)
        turned = corners * sizes[:, ::-1] / np.maximum(sizes, 1)
        yield "with each image's width and height swapped", "Check the image sizes.", image, turned
        yield (
            "if the coordinates were percentages of the image size",
            "Give them in pixels.",
            image,
            corners * sizes / 100,
        )
        upside_down = corners[:, [0, 3, 2, 1]] * [1, -1, 1, -1] + sizes * [0, 1, 0, 1]
        yield (
            "if y were measured upwards from the bottom of the image",
            "Measure it from the top.",
            image,
            upside_down,
        )
        longest, shortest = sizes.max(axis=1, keepdims=True), sizes.min(axis=1, keepdims=True)
        padding = np.tile(longest - sizes[:, :2], 2) / 2
        for side in (224, 256, 300, 320, 384, 416, 448, 512, 544, 608, 640, 800, 1000, 1024, 1280):
            fault = f"if scaled back from {side}x{side}"
            yield f"{fault} to each image's own size", rescale, image, corners * sizes / side
            yield (
                f"{fault} with letterbox padding",
                rescale,
                image,
                corners * longest / side - padding,
            )
            yield (
                f"{fault} with padding at the right and bottom",
                rescale,
                image,
                corners * longest / side,
            )
        for side, most in ((480, 800), (600, 1000), (800, 1333)):
            moved = corners * np.maximum(shortest / side, longest / most)
            yield f"if scaled back from a shorter side of {side}", rescale, image, moved
        for width, height in ((640, 480), (1280, 720), (1333, 800), (1920, 1080)):
            moved = corners * sizes / np.tile([width, height], 2)
            yield f"if scaled back from {width}x{height}", rescale, image, moved
    for step, word in ((1, "next"), (-1, "previous")):
        yield f"in the {word} image", _OFF_BY_ONE, image + step, corners


def _exchanged_classes(result: Result) -> Finding | None:
    """A list of classes in a partly wrong order leaves a result that looks plausible."""
    truth, detections, names = result.truth, result.detections, result.truth.class_names
    ap, objects, found, *_ = result._class_columns()
    if (failed := np.where(objects > 0, ap < _NEAR_ZERO, found > 0)).sum() < 2:
        return None
    pairs = class_pairs(truth, detections, min(4 * _SAMPLE, len(truth)))
    detected, covered = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    # A model that confuses two classes does not do so every time, nor with those two alone.
    moved = {
        (a, b): count
        for (a, b), count in Counter(pairs).most_common()
        if a != b
        and failed[a]
        and failed[b]
        and count >= max(4, 0.85 * detected[a], 0.85 * covered[b])
    }
    if not moved:
        return None
    # A poor one may call all cats dogs, but then it does not also call all dogs something else.
    taken = {b for _, b in moved}
    certain = any(a in taken or (not objects[a] and n >= _PROOF) for (a, _), n in moved.items())
    examples = [f"{names[a]} on {names[b]}" for a, b in moved]
    message = (
        "Some classes score near zero because their detections lie on the objects of one other "
        "class"
    )
    advice = Phrase("Check the order of {classes}, or give {rename}.")
    return _finding(Notice.about("exchanged-classes", message, examples, advice=advice), certain)


def _ids_or_names(sample: _Sample) -> Finding | None:
    """Where images are called 1.jpg, 2.jpg..., a number may be an id or an image's name."""
    ids, files = sample.truth.image_ids, sample.truth.file_names
    step = len(ids) // 50 + 1
    if not files or all(
        not image.isdigit() or not _number(name).isdigit() or _number(image) == _number(name)
        for image, name in zip(ids[::step], files[::step], strict=True)
    ):
        return None
    numbers, stems = ([_number(name) for name in names] for names in (ids, files))
    image, as_read = sample.image, sample.as_read > 0
    for read, meant in ((numbers, stems), (stems, numbers)):
        position = {name: n for n, name in enumerate(meant)}
        other = np.array([position.get(read[n], -1) for n in image.tolist()])
        moved = other != image
        hits = (sample.fit(other, sample.corners) > 0)[moved].sum() if (other >= 0).all() else 0
        if hits >= max(2, 3 * as_read[moved].sum(), 0.3 * moved.sum()):
            message = (
                "The detections refer to images by number, and fit better if those numbers are "
                f"{'file names' if meant is stems else 'ids'}"
            )
            advice = (
                f"Use each image's full name, such as {last_part(files[0])}. In COCO results, add "
                "file_name to each record."
            )
            return _finding(Notice("ids-or-names", message, advice=advice), hits >= _PROOF)
    return None


def _number(name: str) -> str:
    return last_part(name).partition(".")[0].lstrip("0") or "0"
