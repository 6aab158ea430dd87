"""KITTI's 2D benchmark: two passes in which the objects choose, and AP over 41 score cut-offs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import Boxes, to_corners
from ..dataset.pairing import pair, positions_in
from ..kernels.arrays import Flags, Floats, Floats2D, Indices, Longs
from ..kernels.kitti import Offers, Rounds, let_objects_choose
from ..kernels.matching import FALSE_POSITIVE, IGNORED, NO_MATCH, TRUE_POSITIVE
from ..protocol import Protocol
from .benchmarks import prepared
from .geometry import thresholds_by_class
from .matching import Matches, outside_levels
from .metrics import Metrics
from .pairs import touching
from .ranking import descending, rank_detections

STEPS = 40
_LEAST_HEIGHT = {"easy": 40, "moderate": 25, "hard": 25}


class Tally(NamedTuple):
    """One class at one level. It gives the precisions for any number of copies of each image."""

    object_image: Indices  # of each object that counts
    hit_score: Floats  # the first pass's hits, best first
    hit_image: Indices
    score: Floats  # descending: the detections that add a TP or an FP to the second pass
    image: Indices
    true: Flags

    def precisions(self, copies: Longs) -> Floats:
        """Return the envelope at each cut-off, or NaN without any object."""
        if not (objects := int(copies.take(self.object_image).sum())):
            return np.full(STEPS + 1, np.nan)
        cut_offs = _cut_offs(self.hit_score.repeat(copies.take(self.hit_image)), objects)
        weight, kept = copies.take(self.image), (-self.score).searchsorted(-cut_offs, "right")
        true, false = (np.append(0, (weight * n).cumsum())[kept] for n in (self.true, ~self.true))
        precision = np.zeros(STEPS + 1)
        precision[: len(kept)] = true / np.maximum(true + false, 1)
        return np.maximum.accumulate(precision[::-1])[::-1]


def _cut_offs(hits: Floats, objects: int) -> Floats:
    """The form of this test, and adding up the steps, decide which of two equally near is taken."""
    chosen, recall, rank = list[int](), 0.0, 1
    while rank <= len(hits) and len(chosen) <= STEPS:
        rank = min(max(rank, int(recall * objects) - 1), len(hits))
        while rank < len(hits) and (rank + 1) / objects - recall < recall - rank / objects:
            rank += 1
        chosen.append(rank - 1)
        recall, rank = recall + 1 / STEPS, rank + 1
    return hits[chosen]


def ap_of(precisions: Floats2D) -> Floats:
    """Average the last axis, as the benchmark has since October 2019."""
    return np.asarray(precisions[..., 1:].mean(axis=-1))


def ap11_of(precisions: Floats2D) -> Floats:
    return np.asarray(precisions[..., ::4].mean(axis=-1))


class KittiMatcher:
    """It stands in for `Matcher`. `others` has the detections of the classes that are left out."""

    def __init__(
        self, truth: GroundTruth, detections: Detections, others: Detections, protocol: Protocol
    ) -> None:
        self.protocol, self.pairs, self.others = protocol, None, others
        self.ranking = rank_detections(detections, protocol)
        self._truth, self._scored = truth, len(detections)
        # A short detection can be taken by an object of any class, so all stay, in their order.
        line = np.concatenate([side._line for side in (detections, others)])
        self._image = np.append(detections.image, others.image)
        self._label = np.append(detections.label, np.full(len(others), NO_MATCH))
        self._score = np.append(detections.score, others.score)
        corners = np.vstack([to_corners(side.boxes, side.frame) for side in (detections, others)])
        self._height = abs(corners[:, 3] - corners[:, 1])
        least = np.append(thresholds_by_class(truth.class_names, protocol), np.inf)

        objects = to_corners(truth.boxes, truth.frame)
        found, row, common = _meeting(self._image, corners, truth.image, objects)
        overlap = common / (_area(corners)[found] + _area(objects)[row] - common)
        passing = np.flatnonzero(overlap > least[truth.label[row]])
        passing = passing[np.lexsort((line[found[passing]], row[passing]))]
        self._found, self._row, self._overlap = found[passing], row[passing], overlap[passing]
        self._forgiven = np.zeros(len(corners), bool)
        if regions := truth._origin.declared.regions:
            image = positions_in(truth.image_ids, regions.images)[regions.image]
            found, _, common = _meeting(self._image, corners, image, regions.boxes)
            self._forgiven[found[common / _area(corners)[found] > least[self._label[found]]]] = True

        heights = np.array([[_LEAST_HEIGHT[level]] for level in protocol.levels])
        tall = objects[:, 3] - objects[:, 1] > heights
        self._counts = tall & ~outside_levels(truth, protocol) & ~truth.difficult & ~truth.crowd
        self._outcome = np.full(len(corners), IGNORED, np.int8)
        self._object = np.full(len(corners), NO_MATCH, np.int32)
        self.tallies = [
            [self._tally(label, level) for label in range(len(truth.class_names))]
            for level in range(len(protocol.levels))
        ]

    def _tally(self, label: int, level: int) -> Tally:
        truth, score, image = self._truth, self._score, self._image
        rows = np.flatnonzero(truth.label == label)
        rows = rows[np.argsort(truth.image[rows], kind="stable")]
        counts, object_image = self._counts[level, rows], truth.image[rows]
        short = self._height < _LEAST_HEIGHT[self.protocol.levels[level]]
        full = ~short & (self._label == label)
        false = full & ~self._forgiven  # unless an object takes it
        position = np.full(len(truth), NO_MATCH)
        position[rows] = np.arange(len(rows))

        def choose(
            among: Flags, merit: Floats, score: Floats, *rounds: np.ndarray
        ) -> tuple[Indices, Rounds]:
            at = np.flatnonzero((position[self._row] >= 0) & among[self._found])
            at = at[np.argsort(position[self._row[at]], kind="stable")]
            first = position[self._row[at]].searchsorted(np.arange(len(rows) + 1))
            offers = Offers(first, self._found[at], merit[at])
            done = Rounds(*rounds, *np.empty((2, len(rounds[0])), np.int64))
            chosen = np.full(len(rows), NO_MATCH, np.int32)
            let_objects_choose(offers, score, false, done, np.full(len(score), -1), chosen)
            return chosen, done

        everything = np.array([0]), np.array([len(rows)]), np.array([-np.inf])
        chosen, _ = choose(full | short, score[self._found], score, *everything)
        hits = chosen[counts & (chosen != NO_MATCH)]
        hits = descending(score, hits[full[hits]])

        # As the cut-off falls, each detection adds one TP, one FP or nothing to its image, even
        # where it takes the place of another. So one round for each gives all cut-offs.
        offered = np.zeros(len(score), bool)
        offered[self._found[position[self._row] >= 0]] = True
        steps = np.flatnonzero(offered & full)
        steps, rank = steps[np.lexsort((-score[steps], image[steps]))], np.zeros(len(score))
        rank[steps] = -np.arange(len(steps))
        ends = (object_image.searchsorted(image[steps], side) for side in ("left", "right"))
        _, done = choose(full, self._overlap, rank, *ends, rank[steps])
        goes_on = np.diff(image[steps], prepend=-1) == 0
        false[steps] = false[steps] - (done.saved - np.roll(done.saved, 1) * goes_on) > 0
        finds, true = done.newly_found != NO_MATCH, np.zeros(len(score), bool)
        true[steps[finds]] = counts[done.newly_found[finds]]
        if level == 0:
            self._outcome[false], self._outcome[true] = FALSE_POSITIVE, TRUE_POSITIVE
            self._object[steps[finds]] = rows[done.newly_found[finds]]
        at = descending(score, np.flatnonzero(true | false).astype(np.int32))
        return Tally(object_image[counts], score[hits], image[hits], score[at], image[at], true[at])

    def metrics(self) -> Metrics:
        once = np.ones(len(self._truth.image_ids), np.int64)

        def table(value: Callable[[Tally], Any]) -> Floats2D:
            return np.array([list(map(value, level)) for level in self.tallies], np.float64)

        objects = table(lambda tally: len(tally.object_image))
        sampled = table(lambda tally: tally.precisions(once)).reshape(*objects.shape, STEPS + 1)
        return Metrics(
            self.protocol,
            objects,
            ap=ap_of(sampled)[:, None],
            true=table(lambda tally: tally.true.sum())[:, None],
            false=table(lambda tally: (~tally.true).sum())[:, None],
            sampled=[own[n > 0, None] for own, n in zip(sampled, objects, strict=True)],
            true_within=np.empty((0, 1, objects.shape[1])),
        )

    def table(self) -> Matches:
        """Tabulate what each detection adds to the second pass, at the main level."""
        own, overlap = slice(self._scored), np.zeros(len(self._score))
        matched = self._object[self._found] == self._row
        overlap[self._found[matched]] = self._overlap[matched]
        columns = self._outcome[own], self._object[own], overlap[own], self._counts[0]
        return Matches(self.protocol.iou[0], *columns, self.ranking)


def kitti_matcher(
    truth: GroundTruth,
    detections: Detections,
    given: tuple[GroundTruth, Detections],
    protocol: Protocol,
) -> KittiMatcher:
    """`given` has the sides with all their classes."""
    whole = prepared(*pair(*given), protocol)[1]
    left_out = positions_in(truth.class_names, whole.class_names)[whole.label] < 0
    return KittiMatcher(truth, detections, whole._take(np.flatnonzero(left_out)), protocol)


def _meeting(
    image: Indices, corners: Boxes, other_image: Indices, others: Boxes
) -> tuple[Indices, Indices, Floats]:
    """Return the pairs of boxes that meet in one image, and the area that each pair shares."""
    found, row = touching(image, corners, other_image, others)
    ours, theirs = corners[found], others[row]
    sides = np.minimum(ours[:, 2:], theirs[:, 2:]) - np.maximum(ours[:, :2], theirs[:, :2])
    meet = (sides > 0).all(axis=1)
    return found[meet].astype(np.int32), row[meet], sides[meet].prod(axis=1)


def _area(corners: Boxes) -> Floats:
    return np.asarray((corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1]))
