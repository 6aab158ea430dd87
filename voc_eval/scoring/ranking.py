"""Which detections and objects are scored, and the ranking under each evaluator's order of ties."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap
from operator import itemgetter
from typing import TypeVar

import numpy as np

from ..dataset import Detections, GroundTruth, ReadOnly, Rows
from ..dataset.boxes import Boxes, to_corners
from ..dataset.pairing import positions_in
from ..kernels import sorting
from ..kernels.arrays import Flags, Floats, Indices, Longs
from ..kernels.overlaps import Sweep
from ..kernels.scalar_sort import STACK_DEPTH, scalar_sort
from ..kernels.threads import run_all
from ..protocol import FIXED_AP_CAP, Protocol
from .geometry import Measure, is_single
from .limits import in_words, limits_of

Done = TypeVar("Done")

# Classes are worked on in blocks of about this size: in the CPU's cache, yet not mostly Python.
_BLOCK_DETECTIONS = 25_000
_WHOLE_NUMBER = re.compile(r"-?\d{1,99}")  # int() would also take 1_10


@dataclass(frozen=True)
class Ranking(ReadOnly):
    """The detections that are scored, by class and then best first."""

    order: Indices  # in which the curve counts them
    visit: Indices  # in which they claim objects; it differs where an evaluator sorts twice
    start: Indices  # class k has the positions start[k] .. start[k + 1] - 1

    def span(self, label: int) -> slice:
        return slice(self.start[label], self.start[label + 1])

    def for_each_block(self, work: Callable[[slice], Done]) -> list[Done]:
        """Work on ranges of classes side by side, and return what each gave, in their order."""
        sizes, filled = np.diff(self.start), self.start[:-1] // _BLOCK_DETECTIONS
        begins = (np.diff(filled, prepend=-1) > 0) | (sizes >= _BLOCK_DETECTIONS)
        edges = np.append(np.flatnonzero(begins), len(sizes))
        blocks = list(starmap(slice, pairwise(edges.tolist())))
        # Largest first, so that the threads stay evenly busy.
        order = np.argsort(-np.diff(self.start[edges]), kind="stable").tolist()
        done = dict(zip(order, run_all(work, [blocks[n] for n in order]), strict=True))
        return [done[n] for n in range(len(blocks))]


def part(start: Indices, classes: slice) -> tuple[slice, Indices]:
    """Return the positions of a range of classes, and where each class starts among them."""
    own = start[classes.start : classes.stop + 1]
    return slice(own[0], own[-1]), own - own[0]


def rank_detections(
    detections: Detections, protocol: Protocol, items: Indices | None = None
) -> Ranking:
    """Rank all rows, or the ascending ones in `items`."""
    score = as_ranked(detections.score, protocol)
    items = np.arange(len(score), dtype=np.int32) if items is None else items
    classes, images = len(detections.class_names), len(detections.image_ids)
    ties = protocol.ties

    if ties == "quick-all":
        by_image, _ = group(descending(score, items), detections.image, images)
        ranked = _quick(-score, by_image, np.array([0, len(items)], np.int32))
        order, start = group(ranked, detections.label, classes)
        return Ranking(order, group(by_image, detections.label, classes)[0], start)

    if ties not in ("file", "quick"):
        place = _image_places(detections.image_ids, ties).take(detections.image)
        if (place[1:] < place[:-1]).any():
            items, _ = group(items, place, images)
    listed, start = group(items, detections.label, classes)

    if ties == "quick":
        order = visit = _quick(-score, listed, start)
    elif ties == "quick-2":
        visit = _quick(-score, listed, _image_runs(detections, listed))
        order = _quick(-score, listed, start)
    elif ties == "quick-2-rev":
        visit = _quick_reversed(score, listed, _image_runs(detections, listed))
        order = _quick_reversed(score, visit, start)
    else:
        order = listed.view()  # which alone becomes read-only
        ranking = Ranking(order, order, start)
        ranking.for_each_block(lambda classes: sort_runs(score, listed, *part(start, classes)))
        return ranking
    return Ranking(order, visit, start)


def as_ranked(score: Floats, protocol: Protocol) -> Floats:
    """Return the scores as the protocol compares them: in float32, more of them are equal."""
    if not is_single(protocol):
        return score
    with np.errstate(over="ignore"):
        return score.astype(np.float32).astype(np.float64)


def group(items: Indices, key: Indices, keys: int) -> tuple[Indices, Indices]:
    """Return the items stably ordered by `key[item]`, and where each key's run starts."""
    grouped, start = np.empty_like(items), np.zeros(keys + 2, np.int32)
    sorting.group(items, key, start, grouped)
    return grouped, start[:-1]


def descending(score: Floats, items: Indices) -> Indices:
    """Return the items by descending `score[item]`. Equal scores keep their order."""
    ranked = items.copy()
    sort_runs(score, ranked, slice(None), np.array([0, len(items)], np.int32))
    return ranked


def sort_runs(score: Floats, items: Indices, span: slice, start: Indices) -> None:
    bits, slots = score.take(items[span]).view(np.uint64), np.empty(sorting.DIGITS, np.int32)
    spare = np.empty_like(bits), np.empty(len(bits), np.int32)
    sorting.sort_runs(bits, items[span], start, *spare, slots)


def sweep_of(corners: Boxes, first: Indices) -> Sweep:
    """Sort each group of objects by left edge."""
    by_left = np.arange(len(corners), dtype=np.int32)
    sort_runs(-corners[:, 0], by_left, slice(None), first)
    furthest = corners[:, 2].take(by_left)
    sorting.running_maximum(
        furthest, np.arange(len(first) - 1, dtype=np.int32).repeat(np.diff(first))
    )
    return Sweep(by_left, furthest)


def _image_places(image_ids: Sequence[str], ties: str) -> Indices:
    """Return each image's place in the order that the evaluator goes through them."""
    images = list(range(len(image_ids)))
    if ties == "image":
        images.sort(key=[f"{name}.txt" for name in image_ids].__getitem__)
    elif ties == "image-id":
        numbered = all(map(_WHOLE_NUMBER.fullmatch, image_ids))
        images.sort(key=(list(map(int, image_ids)) if numbered else image_ids).__getitem__)
    places = np.empty(len(images), np.int32)
    places[images] = np.arange(len(images))
    return places


def _image_runs(detections: Detections, listed: Indices) -> Indices:
    """Return where each run of one class in one image starts."""
    image, label = detections.image[listed], detections.label[listed]
    breaks = np.flatnonzero((image[1:] != image[:-1]) | (label[1:] != label[:-1])) + 1
    return np.concatenate([[0], breaks, [len(listed)]]).astype(np.int32)


def _quick(key: Floats, items: Indices, start: Indices) -> Indices:
    """Sort each run by ascending key, as NumPy's scalar argsort does."""
    keys, positions = key.take(items), np.arange(len(items), dtype=np.int32)
    shares = np.linspace(0, len(start) - 1, min(len(start), 33)).astype(int)
    run_all(
        lambda runs: scalar_sort(keys, positions, runs, np.empty((STACK_DEPTH, 3), np.int64)),
        [start[first : last + 1] for first, last in pairwise(shares)],
    )
    return items.take(positions)


def _quick_reversed(score: Floats, items: Indices, start: Indices) -> Indices:
    mirror = np.repeat(start[:-1].astype(np.int64) + start[1:] - 1, np.diff(start))
    return np.asarray(_quick(score, items, start)[mirror - np.arange(len(items))])


# The rules that `ranking_of` reads, beside `ties` and the float width.
SELECTING = ("min_score", "flat_dets", "max_dets_per_image", "fixed_ap", "unverified", "no_area")


def ranking_of(truth: GroundTruth, detections: Detections, protocol: Protocol) -> Ranking:
    """Rank the detections that are scored."""
    rows, score = np.arange(len(detections), dtype=np.int32), as_ranked(detections.score, protocol)
    if protocol.min_score > -math.inf:
        rows = rows[score > as_ranked(np.array([protocol.min_score]), protocol)]
    if protocol.flat_dets == "drop" and protocol.iou_type == "bbox":
        rows = rows[have_extent(to_corners(detections.boxes, detections.frame))[rows]]
    if protocol.first_dets and detections._line is not None:
        rows = rows[detections._line[rows] < protocol.first_dets[-1]]
    if protocol.score_steps:
        annotated = np.bincount(truth.image, minlength=len(truth.image_ids)) > 0
        rows = rows[annotated[detections.image[rows]]]
    if protocol.fixed_ap:
        rows = _best_of_each(rows, detections.label, detections, FIXED_AP_CAP)
    elif protocol.max_dets_per_image < len(rows):
        rows = _best_of_each(rows, detections.image, detections, int(protocol.max_dets_per_image))
    if protocol.unverified == "drop":
        objects = scored_objects(truth, Measure(truth, detections, protocol), protocol)
        known = np.append(
            keys_of(truth, objects),
            _named_keys(truth, truth._labels.checked if truth._labels else ()),
        )
        rows = rows[np.isin(keys_of(detections, slice(None)), known)[rows]]
    if protocol.no_area == "drop":
        measure = Measure(truth, detections, protocol)
        rows = rows[measure.sizes(detections, rows, measure.detections(rows)[1]) > 0]
    return rank_detections(detections, protocol, rows)


def scored_objects(truth: GroundTruth, measure: Measure, protocol: Protocol) -> Indices:
    rows = np.arange(len(truth), dtype=np.int32)
    if protocol.no_area == "drop":
        rows = rows[measure.sizes(truth, rows, measure.objects(rows)[1]) > 0]
    if measure.clips:
        rows = rows[have_extent(measure.objects(rows)[0])]
    return rows


def incomplete_keys(truth: GroundTruth, protocol: Protocol) -> Longs:
    """Return the keys at which a class was only partly annotated."""
    labels = truth._labels if protocol.unverified == "drop" else None
    return _named_keys(truth, labels.incomplete if labels else ())


def reasons(protocol: Protocol) -> Iterator[str]:
    """Say where a detection that is neither TP nor FP may be."""
    yield "on objects of another level" if protocol.levels else "on difficult objects or crowds"
    if protocol.is_kitti:
        yield "on vans or sitting persons, or in DontCare regions, or too short"
    if protocol.score_steps:
        yield "in an image without objects"
    if limits := [*limits_of(protocol)]:
        yield f"beyond {in_words(*limits)}"
    if protocol.areas:
        yield "outside the area range"
    if protocol.min_score > -math.inf:
        yield f"with a score of {protocol.min_score:g} or less"
    if "drop" in (protocol.flat_dets, protocol.no_area):
        yield "without area"
    if protocol.unverified == "drop":
        yield "of a class that is not fully annotated in their image"


def have_extent(corners: np.ndarray) -> Flags:
    return np.asarray((corners[:, 2] > corners[:, 0]) & (corners[:, 3] > corners[:, 1]))


def _best_of_each(rows: Indices, key: Indices, detections: Detections, most: int) -> Indices:
    """Keep the best rows of each key. Equal scores keep file order."""
    counts = np.bincount(key)
    if counts.max(initial=0) <= most:
        return rows
    ranked, start = group(rows, key, len(counts))
    sort_runs(detections.score, ranked, slice(None), start)
    kept = np.zeros(len(key), bool)
    kept[ranked] = np.arange(len(ranked)) - start[:-1].repeat(np.diff(start)) < most
    return np.flatnonzero(kept).astype(np.int32)


def keys_of(side: GroundTruth | Detections, rows: Rows | slice) -> Longs:
    """Return one number for the image and the class of each row."""
    return np.asarray(side.image[rows] * np.int64(len(side.class_names)) + side.label[rows])


def _named_keys(truth: GroundTruth, pairs: Sequence[tuple[str, str]]) -> Longs:
    if not pairs:
        return np.zeros(0, np.int64)
    images, classes = (list(map(itemgetter(side), pairs)) for side in (0, 1))
    image, label = positions_in(truth.image_ids, images), positions_in(truth.class_names, classes)
    return np.asarray(
        (image * np.int64(len(truth.class_names)) + label)[(image >= 0) & (label >= 0)]
    )
