"""Scoring many models in turn, so that none changes the images or classes of another."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ..dataset import Detections, GroundTruth
from ..dataset.declared import ImageChoice
from ..findings import Findings, InputError, Notice, Phrase, Place, within_memory
from ..formats.context import ReadContext
from ..formats.options import ReadOptions
from ..io.files import Source
from ..loading.data_sets import as_raw, context_for
from ..loading.detections import named_set_of, read_detections
from ..loading.folders import opened
from ..loading.iou_type import on_one_shape, only_shape
from ..loading.join import checked_truth, joined_detections
from ..loading.recognise import recognise
from ..loading.selection import Side, detected_images, is_open, with_images
from ..loading.truth import read_truth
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
        self._models, self._options = models, ReadOptions(**reading)
        self._shape: str | None = None  # that of the first model, if none is named
        self._notices: dict[str, list[Notice]] = {name: [] for name in models}
        self._first: tuple[Any, Side, ReadContext] | None = None  # it was read for its shape
        self._first_shape = ""
        self.truth = self._read_truth(opened(truth, Findings()))
        if self._shape is not None and not isinstance(protocol, Protocol):
            rules["iou_type"] = self._shape or "bbox"
            if self._shape == "obb":  # or probiou, by the preset
                del rules["iou_type"]
        self.protocol, self.chosen_by = protocol_for(self.truth, None, protocol, rules)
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
            cause = (
                "this model adds images, but comes from a pipe, so they cannot be added for the "
                "other models"
            )
            raise InputError(cause, remedy="Write it to a file.", kind="unknown-image")
        if _empty_classes_count(self.protocol):
            detections = _on_shared_classes(detections, self.classes)
        result = score(truth, detections, self.protocol, self.chosen_by, tolerated=())
        result.warnings += tuple(self._notices[name])
        return result

    def _context(self, source: Any) -> ReadContext:
        return context_for("det", source, self._options, Findings())

    def _joined(self, source: Any) -> tuple[GroundTruth, Detections]:
        det = self._context(source)
        if self._first and self._first[0] is source:
            (_, found, det), self._first = self._first, None
        else:
            found = read_detections(source, as_raw(self.truth, det), det)
        if (
            self._shape is not None
            and len(found.raw)
            and only_shape(found.raw) != self._first_shape
        ):
            cause = "this model's detections have a different type of shape from the first model's"
            remedy = Phrase("Choose what is scored with {iou_type}.")
            raise Place(found.name).error("not-comparable", cause, remedy)
        seen = self._options.image_set is None and found.raw.declared.seen
        if seen and len(seen.images) < len(self.truth.image_ids) and not _can_be_read_twice(source):
            cause = "it lists fewer images than are scored, and can be read only once"
            raise Place(found.name).error("several-sets", cause, Phrase("Give {image_set}."))
        if self._shape:
            det.options = replace(det.options, iou_type=self._shape)
            found = replace(found, raw=found.raw.declaring(only_shape=self._first_shape))
        return joined_detections(self.truth, found, det)

    def _read_ahead(self, ask: Callable[[Any], Answer]) -> Iterator[tuple[str, Answer]]:
        for name, source in self._models.items():
            if _can_be_read_twice(source):
                with suppress(InputError), within_memory(source):  # it is refused in its turn
                    yield name, ask(source)

    def _read_truth(self, truth: Any) -> GroundTruth:
        """Choose the images as `evaluate` would for each model, if they all agree."""
        gt = context_for("gt", truth, self._options, Findings())
        glances = dict(self._read_ahead(self._glance))
        sets = {model: name for model, (name, _) in glances.items()}
        names = {name for name in sets.values() if name}
        # Only a set that the ground truth has a list of counts, and reading it all shows which.
        named = min(names) if len(names) == 1 else None
        side = read_truth(truth, gt, named)
        if len(names) > 1 and self._options.image_set is None:
            lists = side.raw.declared.image_sets
            sets = {model: name if name in lists else None for model, name in sets.items()}
            if len({*(known := {m: name for m, name in sets.items() if name}).values()}) > 1:
                self._refuse_sets(known, "the results files name different image sets")
            if named := min(known.values(), default=None):
                gt = context_for("gt", truth, self._options, Findings())
                side = read_truth(truth, gt, named)
        if self._options.image_set is None and side.raw.declared.named_set in sets.values():
            self._note_borrowed(sets)

        if self._options.iou_type is None:
            side = self._on_first_shape(side, partial(read_truth, truth, named=named), gt)

        def images_of(source: Any) -> ImageChoice | None:
            found = read_detections(source, side.raw, self._context(source))
            return detected_images(side, found.raw, gt)

        may_choose = is_open(side) or any(lists_images for _, lists_images in glances.values())
        chosen = dict(self._read_ahead(images_of)) if may_choose else {}
        distinct = {frozenset(choice.images): choice for choice in chosen.values() if choice}
        if len(distinct) > 1:
            words = {m: f"{c.words} ({len(c.images):,} images)" for m, c in chosen.items() if c}
            self._refuse_sets(words, "the models have detections on different sets of images")
        return checked_truth(with_images(side, next(iter(distinct.values()), None), gt), gt)

    def _glance(self, given: Any) -> tuple[str | None, bool]:
        """Return the set that a model names, and whether it may say which images it saw.

        Files are not read to learn it, and an archive is opened once for both.
        """
        source = opened(given, Findings())
        lists_images = not isinstance(source, Source)
        if isinstance(source, Source):
            with suppress(InputError):
                lists_images = recognise(source, self._context(given))[0].name == "darknet-json"
        return named_set_of(source), lists_images

    def _on_first_shape(
        self, side: Side, read: Callable[[ReadContext], Side], gt: ReadContext
    ) -> Side:
        for source in self._models.values():
            det = self._context(source)
            try:
                found = read_detections(source, side.raw, det)
            except InputError:  # it is refused in its turn
                continue
            self._first, self._first_shape = (source, found, det), only_shape(found.raw)
            if len(found.raw):
                break
        self._shape = ""
        if self._first:
            source, found, det = self._first
            side, found = on_one_shape(side, found, read, gt, det)
            self._first, self._shape = (source, found, det), det.options.iou_type or ""
        return side

    def _refuse_sets(self, sets: Mapping[str, str], cause: str) -> NoReturn:
        first = {name: model for model, name in reversed([*sets.items()])}
        each = "; ".join(f"{name} in {model}" for name, model in sorted(first.items()))
        remedy = Phrase("Choose one with {image_set}.")
        raise InputError(f"{cause} ({each})", remedy=remedy, kind="several-sets")

    def _note_borrowed(self, sets: Mapping[str, str | None]) -> None:
        model, name = next((model, name) for model, name in sets.items() if name)
        message = f"It is scored on the image set {name}, taken from the files of {model}"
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
            "Skipped classes that are missing from the ground truth and from another model, so "
            "that every mAP covers the same classes. `evaluate` would count them"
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
