"""Scoring many models in turn, so that none changes the images or classes of another."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..dataset import Detections, GroundTruth
from ..findings import Findings, InputError, Notice, Phrase, within_memory
from ..formats.context import ReadContext
from ..formats.options import ReadOptions
from ..loading.data_sets import as_raw, context_for
from ..loading.folders import opened
from ..loading.join import checked_truth, joined_detections
from ..loading.selection import choose_split, detected_split, splits_in
from ..loading.sources import named_set_of, read_detections, read_truth
from ..protocol import Protocol
from ..scoring.classes import narrowed, of_classes
from ..scoring.evaluation import protocol_for, score, split_options
from ..scoring.result import Result

Answer = TypeVar("Answer")


class SharedGroundTruth:
    """One ground truth and one protocol. A fault in either, or in the options, is raised here."""

    def __init__(
        self,
        truth: Any,
        models: Mapping[str, Any],
        protocol: str | Protocol | None,
        options: Mapping[str, Any],
    ) -> None:
        rules, reading = split_options(protocol, options)
        self._models, self._options, self._named = models, ReadOptions(**reading), bool(protocol)
        self._notices: dict[str, list[Notice]] = {name: [] for name in models}
        self.truth = self._read_truth(truth)
        self.protocol = protocol_for(self.truth, protocol, rules)
        nothing: dict[str, Any] = dict.fromkeys(("image", "label", "boxes", "score"), ())
        empty = Detections(image_ids=(), class_names=(), **nothing)
        self.classes = narrowed(self.truth, empty, self.protocol)[0].class_names
        if self._options.unknown_images == "background":
            # The resamples must know every image before the first score.
            for name, (extended, detections) in self._read_ahead(self._joined):
                self.truth = extended
                self._notices[name] += (
                    n for n in detections.warnings if n.kind == "background-image"
                )
        if _empty_classes_count(self.protocol):
            self.classes = (*self.classes, *self._classes_that_all_add())

    def score(self, name: str) -> Result:
        """Evaluate one model. The result's first classes are `classes`, and no other counts."""
        truth, detections = self._joined(self._models[name])
        if len(truth.image_ids) > len(self.truth.image_ids):
            cause = "it adds images, and a pipe cannot be read ahead to add them for all models"
            raise InputError(cause, remedy="Write it to a file.", kind="unknown-image")
        if _empty_classes_count(self.protocol):
            detections = _on_shared_classes(detections, self.classes)
        result = score(truth, detections, self.protocol, self._named)
        result.warnings += tuple(self._notices[name])
        return result

    def _context(self, source: Any) -> ReadContext:
        return context_for("det", source, self._options, Findings())

    def _joined(self, source: Any) -> tuple[GroundTruth, Detections]:
        det = self._context(source)
        found = read_detections(source, as_raw(self.truth, det), det)
        return joined_detections(self.truth, found, det)

    def _read_ahead(self, ask: Callable[[Any], Answer]) -> Iterator[tuple[str, Answer]]:
        for name, source in self._models.items():
            if _can_be_read_twice(source):
                with suppress(InputError), within_memory(source):  # it is refused in its turn
                    yield name, ask(source)

    def _read_truth(self, truth: Any) -> GroundTruth:
        """Choose the images as `evaluate` would for each model, if they all agree."""
        gt = context_for("gt", truth, self._options, Findings())
        sets = dict(self._read_ahead(lambda source: named_set_of(opened(source, Findings()))))
        names = {name for name in sets.values() if name}
        # Only a set that the ground truth has a list of counts, and reading it all shows which.
        side = read_truth(truth, gt, min(names) if len(names) == 1 else None)
        if len(names) > 1:
            lists = side.raw.declared.image_sets
            sets = {model: name if name in lists else None for model, name in sets.items()}
            if named := self._agreed(sets, "the results files name different image sets"):
                gt = context_for("gt", truth, self._options, Findings())
                side = read_truth(truth, gt, named)
        if self._options.image_set is None and side.raw.declared.named_set:
            self._note_borrowed(sets)

        def split_of(source: Any) -> str | None:
            return detected_split(
                side.raw, read_detections(source, side.raw, self._context(source)).raw, gt
            )

        splits = dict(self._read_ahead(split_of)) if splits_in(side.raw) else {}
        split = self._agreed(splits, "the models have detections in different splits")
        return checked_truth(choose_split(side, split, gt), gt)

    def _agreed(self, answers: Mapping[str, str | None], otherwise: str) -> str | None:
        first = {name: model for model, name in reversed([*answers.items()]) if name is not None}
        if len(first) > 1:
            each = "; ".join(
                f"{name or 'several'} in {model}" for name, model in sorted(first.items())
            )
            remedy = Phrase("Choose one with {image_set}.")
            raise InputError(f"{otherwise} ({each})", remedy=remedy, kind="several-sets")
        return next(iter(first), None)

    def _note_borrowed(self, sets: Mapping[str, str | None]) -> None:
        model, name = next((model, name) for model, name in sets.items() if name)
        message = f"It is scored on the image set {name}, which {model} names"
        advice = Phrase("To choose another, give {image_set}.")
        for other in self._models:
            if not sets.get(other):
                self._notices[other].append(Notice("borrowed-image-set", message, advice=advice))

    def _classes_that_all_add(self) -> list[str]:
        """DOTA's results have a file for each class, and its mean counts those without objects."""
        shared = None
        for _, (_, detections) in self._read_ahead(self._joined):
            own = set(detections.class_names).difference(self.classes)
            if not (shared := own if shared is None else shared & own):
                break  # usually at the first, so that no other is read twice
        return sorted(shared or ())


def _empty_classes_count(protocol: Protocol) -> bool:
    """Tell whether a class that only the detections have would enter the mean."""
    return protocol.no_gt != "skip" and not (protocol.class_agnostic or protocol.only_classes)


def _on_shared_classes(detections: Detections, classes: Sequence[str]) -> Detections:
    if detections.class_names == tuple(classes):
        return detections
    notices, shared = detections.warnings, set(classes)
    if extra := [name for name in detections.class_names if name not in shared]:
        message = (
            "Classes that the ground truth and another model lack are left out, so that every mean"
            " is over the same classes. `evaluate` would count them"
        )
        notices += (Notice.about("extra-classes", message, extra),)
    return of_classes(detections, list(classes), warnings=notices)


def _can_be_read_twice(source: Any) -> bool:
    """A pipe cannot, and nor can a stream of results."""
    if not isinstance(source, str | os.PathLike):
        return not isinstance(source, Iterator)
    with suppress(OSError, ValueError):
        return Path(source).is_dir() or Path(source).is_file()
    return False
