"""Scoring many models in turn, so that none changes the images or classes of another."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..dataset import Detections, GroundTruth
from ..findings import Findings, InputError, Notice, within_memory
from ..formats.options import ReadOptions
from ..formats.results_names import named_set
from ..io.files import Source
from ..loading.folders import open_source, opened, voc_folder
from ..loading.image_sets import near
from ..loading.load import OF_THE_TRUTH, truth_from
from ..protocol import RULES, Protocol, default_protocol
from ..scoring.classes import listed_classes, narrowed, of_classes
from ..scoring.evaluation import prepare, score
from ..scoring.result import Result


class SharedGroundTruth:
    """One ground truth and one protocol. A fault in either, or in the options, is raised here."""

    def __init__(
        self,
        truth: Any,
        models: Mapping[str, Any],
        protocol: str | Protocol | None,
        options: Mapping[str, Any],
    ) -> None:
        self._models, self._asked = models, protocol
        self._rules = {name: value for name, value in options.items() if name in RULES}
        self._reading = {name: value for name, value in options.items() if name not in RULES}
        chosen = listed_classes(options.get("only_classes"), options.get("encoding"))
        self._rules["only_classes"] = chosen
        iou_type = Protocol.named(protocol or Protocol(), **self._rules).iou_type
        reading = ReadOptions(**self._reading, iou_type=iou_type)
        self._notices: dict[str, list[Notice]] = {name: [] for name in models}

        self.truth = self._read_truth(truth, reading)
        self._reading |= dict.fromkeys(OF_THE_TRUTH)
        self.protocol = Protocol.named(protocol or default_protocol(self.truth.year), **self._rules)
        nothing: dict[str, Any] = dict.fromkeys(("image", "label", "boxes", "score"), ())
        empty = Detections(image_ids=(), class_names=(), **nothing)
        self.classes = narrowed(self.truth, empty, self.protocol)[0].class_names
        if reading.unknown_images == "background":
            self._add_background()
        if empty_classes_count(self.protocol):
            self.classes = (*self.classes, *self._classes_that_all_add())

    def score(self, name: str) -> Result:
        """Evaluate one model. The result's first classes are `classes`, and no other counts."""
        truth, detections, protocol = self._prepare(name)
        if len(truth.image_ids) > len(self.truth.image_ids):
            cause = "it adds images, and a pipe cannot be read ahead to add them for all models"
            raise InputError(cause, remedy="Write it to a file.", kind="unknown-image")
        if empty_classes_count(protocol):
            detections = on_shared_classes(detections, self.classes)
        result = score(truth, detections, protocol)
        result.warnings += tuple(self._notices[name])
        return result

    def _prepare(self, name: str) -> tuple[GroundTruth, Detections, Protocol]:
        source = self._models[name]
        reading = {} if isinstance(source, Detections) else self._reading
        return prepare(self.truth, source, self._asked, **self._rules, **reading)

    def _read_truth(self, truth: Any, options: ReadOptions) -> GroundTruth:
        if isinstance(truth, GroundTruth):
            if given := [name for name in OF_THE_TRUTH if getattr(options, name) is not None]:
                cause, remedy = "cannot change loaded data", "Pass it to load_ground_truth()."
                raise InputError(f"{given[0]} {cause}", remedy=remedy, kind="bad-option")
            return truth
        source = opened(truth, findings := Findings())
        unsettled = options.image_set is None and isinstance(source, Source)
        return truth_from(source, options, findings, self._set_in(source) if unsettled else None)

    def _set_in(self, truth: Source) -> str | None:
        """Return the image set of a VOC folder that the results files agree on."""
        if not (voc := voc_folder(truth)):
            return None
        sets = {
            model: name
            for model, source in self._models.items()
            if (name := _named_set(source)) and near(truth, f"{voc.root}ImageSets/Main/{name}.txt")
        }
        first = {name: model for model, name in reversed(sets.items())}
        if len(first) > 1:
            named = "; ".join(f"{name} in {model}" for name, model in sorted(first.items()))
            cause = f"the results files name different image sets ({named})"
            raise InputError(cause, remedy="Choose one with --image-set.", kind="several-sets")
        for name, model in first.items():
            message = f"It is scored on the image set {name}, which {model} names (see --image-set)"
            for other in self._models.keys() - sets.keys():
                self._notices[other].append(Notice("borrowed-image-set", message))
        return next(iter(first), None)

    def _add_background(self) -> None:
        """Read each model ahead, as the resamples must know every image before the first score."""
        for name, source in self._models.items():
            if _is_on_disk(source):
                with suppress(InputError, MemoryError):  # it is refused when its turn comes
                    truth, detections, _ = self._prepare(name)
                    self.truth = replace(truth, warnings=self.truth.warnings)
                    added = (n for n in detections.warnings if n.kind == "background-image")
                    self._notices[name] += added

    def _classes_that_all_add(self) -> list[str]:
        """DOTA's results have a file for each class, and its mean counts those without objects."""
        shared = None
        for name, source in self._models.items():
            if not isinstance(source, str | os.PathLike) or _is_on_disk(source):
                with suppress(InputError, MemoryError):
                    own = set(self._prepare(name)[1].class_names).difference(self.classes)
                    if not (shared := own if shared is None else shared & own):
                        break  # usually at the first, so that no other is read twice
        return sorted(shared or ())


def empty_classes_count(protocol: Protocol) -> bool:
    """Tell whether a class that only the detections have would enter the mean."""
    return protocol.no_gt != "skip" and not (protocol.class_agnostic or protocol.only_classes)


def on_shared_classes(detections: Detections, classes: Sequence[str]) -> Detections:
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


def _is_on_disk(source: Any) -> bool:
    """Tell whether it can be read twice, which a pipe cannot."""
    with suppress(OSError, ValueError):
        is_path = isinstance(source, str | os.PathLike)
        return is_path and (Path(source).is_dir() or Path(source).is_file())
    return False


def _named_set(source: Any) -> str | None:
    with suppress(InputError), within_memory(source):
        return named_set(open_source(source).files) if _is_on_disk(source) else None
    return None
