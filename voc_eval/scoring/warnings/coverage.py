"""Detections that seem to be missing: cut off by a threshold or a limit, or never made."""

import numpy as np

from ...findings import Notice, Phrase
from ..limits import in_words, limits_of
from ..ranking import keys_of
from ..result import Result

_HIGH_THRESHOLD = 0.2  # Ultralytics predicts at 0.25, and scores at 0.001
_ENOUGH = 50  # detections, for their lowest score to mean something


def coverage_warnings(result: Result) -> tuple[Notice | None, ...]:
    return _cut_off(result), _over_limit(result), _partial(result) or _stopped_early(result)


def _cut_off(result: Result) -> Notice | None:
    score = result.detections.score
    if len(score) < _ENOUGH or (lowest := score.min()) < _HIGH_THRESHOLD:
        return None
    if (highest := score.max()) == lowest:
        message = f"Every score is {lowest:g}, so AP depends only on the order of the detections"
        return Notice("constant-score", message)
    if highest > 100 or (highest > 1 and lowest < 100 * _HIGH_THRESHOLD):  # not even percentages
        return None
    if result._metrics.true[0, 0].sum() >= result._metrics.objects[0].sum():
        return None  # nothing is left to find
    return Notice(
        "score-threshold",
        f"No score is below {lowest:.3g}, so the detections seem to be filtered by a confidence "
        "threshold. That ends the precision-recall curve early and lowers AP. Published results "
        "use a threshold of about 0.001",
    )


def _over_limit(result: Result) -> Notice | None:
    """In a crowded image, even a perfect detector loses the objects beyond the limit."""
    truth, found = result.truth, result.detections
    for limit in limits_of(result.protocol):
        if "image" not in limit.per or np.bincount(truth.image).max() <= limit.most:
            continue
        objects, detections = (
            keys_of(side, slice(None)) if "class" in limit.per else side.image
            for side in (truth, found)
        )
        rows = np.flatnonzero(~(truth.difficult | truth.crowd))
        keys, first, counts = np.unique(objects[rows], return_index=True, return_counts=True)
        crowded = counts > limit.most
        given = np.sort(detections[np.isin(detections, keys[crowded])])
        crowded &= given.searchsorted(keys, "right") - given.searchsorted(keys) > limit.most
        if images := sorted({*truth.image[rows[first[crowded]]].tolist()}):
            message = (
                f"Some images have more objects than {in_words(limit)}. Objects that are found "
                "only beyond that limit count as missed"
            )
            names = map(truth._image_name, images)
            return Notice.about("detection-limit", message, names, len(images), limit.remedy)
    return None


def _partial(result: Result) -> Notice | None:
    """Detections for one split, scored against all, give a low result that looks plausible."""
    truth = result.truth
    if not result.map < 0.5 or len(truth.image_ids) < 20:
        return None
    annotated, missed = _without_detections(result)
    if len(missed) < max(annotated / 2, 10):
        return None
    message = f"{len(missed) / annotated:.0%} of the images with objects have no detection"
    advice = Phrase("If the detector was run on only some images, list those with {image_set}.")
    examples = map(truth._image_name, missed.tolist())
    return Notice.about("images-without-detections", message, examples, len(missed), advice)


def _stopped_early(result: Result) -> Notice | None:
    """A run that died, or a loader that dropped its last batch, lowers the result a little."""
    truth, last = result.truth, result.detections.image.max()
    if last >= truth.image.max():
        return None
    annotated, missed = _without_detections(result)
    tail = missed[missed > last]
    before = annotated - len(tail)
    # How often the detector finds nothing in the other images says whether this can be chance.
    if before < 20 or ((len(missed) - len(tail) + 1) / (before + 1)) ** len(tail) > 1e-9:
        return None
    message = (
        "The last images with objects have no detection. Did the detector stop early, or did its "
        "data loader drop the last batch?"
    )
    advice = Phrase("If it was run only on the other images, list those with {image_set}.")
    examples = map(truth._image_name, tail.tolist())
    return Notice.about("images-without-detections", message, examples, len(tail), advice)


def _without_detections(result: Result) -> tuple[int, np.ndarray]:
    """Return the number of images that have objects, and those of them that have no detection."""
    seen, image = np.zeros(len(result.truth.image_ids), bool), result.detections.image
    seen[image[0]] = seen[image[1:][image[1:] != image[:-1]]] = True
    annotated = np.flatnonzero(np.bincount(result.truth.image))  # np.unique imports numpy.ma
    return len(annotated), annotated[~seen[annotated]]
