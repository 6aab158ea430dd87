"""Which classes are taken for which, and which images go worst, at a score threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...dataset import frozen
from ...kernels.arrays import Flags, Longs, Longs2D
from ...kernels.matching import NO_MATCH
from ...lazy import cached_property
from ...scoring.matching import Matches, Outcome
from ...scoring.ranking import descending
from ...scoring.result import Result
from .mistakes import CLASS, Mistakes, most_confident

MOST_DENSE = 4000  # classes; beyond, the zeros of the matrix would fill hundreds of megabytes


@dataclass(frozen=True, eq=False)
class Confusion:
    """`matrix[true class, detected class]`. The last row and column are the background.

    A class's row adds up to its objects, and its column to its true and false positives. `cells`
    has a row (true, detected, count) for each cell that is not 0.
    """

    classes: tuple[str, ...]
    cells: Longs2D

    @cached_property
    def matrix(self) -> Longs2D:
        matrix = np.zeros((len(self.classes) + 1,) * 2, np.int64)
        matrix[self.cells[:, 0], self.cells[:, 1]] = self.cells[:, 2]
        return frozen(matrix)

    def to_dict(self) -> dict[str, Any]:
        matrix = self.matrix.tolist() if len(self.classes) <= MOST_DENSE else None
        return {"classes": list(self.classes), "matrix": matrix, "cells": self.cells.tolist()}

    def between_classes(self) -> Longs2D:
        """Return the cells in which one class is taken for another."""
        true, called, _ = self.cells.T
        return np.asarray(
            self.cells[(true != called) & (np.maximum(true, called) < len(self.classes))]
        )


@dataclass(frozen=True)
class ConfusedPair:
    """One cell of the confusion matrix."""

    true_class: str
    detected_as: str
    objects: int

    def other(self, name: str) -> str:
        return self.detected_as if name == self.true_class else self.true_class


@dataclass(frozen=True)
class ImageErrors:
    """One image at the score threshold."""

    image: str
    objects: int
    false_positives: int
    misses: int
    file: str | None = None  # its name, if the ground truth gives one


def balanced_score(result: Result, matches: Matches) -> float:
    """Return the one threshold that gives the highest F1 over all boxes; of several, the lowest."""
    judged = np.isin(matches.outcome, (Outcome.TRUE_POSITIVE, Outcome.FALSE_POSITIVE))
    rows = descending(result.detections.score, np.flatnonzero(judged).astype(np.int32))
    if not len(rows):
        return 0.0
    score, true = result.detections.score[rows], matches.outcome[rows] == Outcome.TRUE_POSITIVE
    cuts = np.flatnonzero(np.append(score[1:] != score[:-1], True))[::-1]
    half_f1 = true.cumsum()[cuts] / (cuts + 1 + matches.counted.sum())
    return float(score[cuts[half_f1.argmax()]])


def _above(matches: Matches, kept: Flags) -> tuple[Flags, Flags]:
    """Return the false positives and the objects found, with only these detections kept.

    Detections claim objects best first, so dropping the worst changes no other match.
    """
    found = np.zeros(len(matches.counted), bool)
    found[matches.object[kept & (matches.outcome == Outcome.TRUE_POSITIVE)]] = True
    return kept & (matches.outcome == Outcome.FALSE_POSITIVE), found


def confusion_at(result: Result, matches: Matches, mistakes: Mistakes, kept: Flags) -> Confusion:
    truth, detections = result.truth, result.detections
    background = len(truth.class_names)
    false, found = _above(matches, kept)
    misnamed = np.flatnonzero(false & (mistakes.mistaken != NO_MATCH))
    taker = most_confident(misnamed, mistakes.mistaken, detections.score, matches.counted & ~found)
    taken = taker != NO_MATCH
    called = np.where(found, truth.label, background)
    called[taken] = detections.label[taker[taken]]
    false[taker[taken]] = False

    true = np.append(truth.label[matches.counted], np.full(false.sum(), background))
    called = np.append(called[matches.counted], detections.label[false])
    cells = _cells(true, called, np.ones(len(true), int))
    return Confusion(tuple(truth.class_names), frozen(cells))


def _cells(row: NDArray[np.integer], column: NDArray[np.integer], weight: Longs) -> Longs2D:
    """Sum the weights of equal pairs. Returns rows of (row, column, sum), in the matrix's order."""
    keys, cell = np.unique(row.astype(np.int64) << 32 | column, return_inverse=True)
    sums = np.zeros(len(keys), np.int64)
    np.add.at(sums, cell, weight)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF, sums])


def largest_first(cells: Longs2D) -> Longs2D:
    """Equal cells keep the matrix's order, so that every list of them starts with the same one."""
    return np.asarray(cells[np.argsort(-cells[:, 2], kind="stable")])


def most_confused(
    result: Result, mistakes: Mistakes, confusion: Confusion
) -> dict[str, ConfusedPair]:
    """For each class, return the largest cell between classes in its row or its column.

    If there is none, the class errors that the matrix leaves out name a cell, which holds 0.
    """
    rows, names = np.flatnonzero(mistakes.kind == CLASS), confusion.classes
    ends = result.truth.label[mistakes.object[rows]], result.detections.label[rows]
    guesses = largest_first(_cells(*ends, np.ones(len(rows), int))) * [1, 1, 0]
    cells = np.vstack([largest_first(confusion.between_classes()), guesses])
    labels, first = np.unique(cells[:, :2], return_index=True)
    return {
        names[label]: ConfusedPair(names[true], names[called], count)
        for label, (true, called, count) in zip(labels, cells[first // 2].tolist(), strict=True)
    }


def image_errors(
    result: Result, matches: Matches, kept: Flags, most: int | None = None
) -> list[ImageErrors]:
    """Return the images by their false positives and misses together, worst first."""
    truth = result.truth
    false, found = _above(matches, kept)
    objects, false_positives, misses = (
        np.bincount(images, minlength=len(truth.image_ids))
        for images in (
            truth.image[matches.counted],
            result.detections.image[false],
            truth.image[matches.counted & ~found],
        )
    )
    errors = false_positives + misses
    return [
        ImageErrors(
            truth.image_ids[i],
            int(objects[i]),
            int(false_positives[i]),
            int(misses[i]),
            truth._file_name(i),
        )
        for i in np.argsort(-errors, kind="stable")[:most]
    ]
