"""Putting results on the benchmark's images and classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...dataset import GIVE_SIZES, Detections
from ...dataset.pairing import pair
from ...findings import Findings, InputError, Phrase, Place, Words, shown
from ...formats.options import ReadOptions
from ...io.files import Source
from ...loading.class_lists import VOC_CLASSES
from .benchmark import Benchmark
from .checks import joined_to, note_coverage


def class_counts(detections: Detections) -> dict[str, int]:
    counts = np.bincount(detections.label, minlength=len(detections.class_names))
    return dict(zip(detections.class_names, counts.tolist(), strict=True))


def in_pixels(
    source: Any,
    benchmark: Benchmark,
    classes: Sequence[str],
    options: ReadOptions,
    findings: Findings,
) -> Detections:
    """Return the detections on the benchmark's images, in pixels."""
    images = benchmark.expecting(classes)
    texts = source.having(".txt") if isinstance(source, Source) else []
    if texts and all(file.stem.startswith(("comp1_cls_", "comp2_cls_")) for file in texts):
        cause = "it contains classification results, not detections"
        raise Place(source.name).error(
            "wrong-task", cause, Phrase("Give {competition:comp1} or comp2.")
        )
    if not isinstance(source, Detections):
        # Without any class to hold them against, all would be skipped.
        options = options if classes else replace(options, unknown_classes=None)
        source = joined_to(images, source, options, findings)
    elif given := [
        name
        for name, value in vars(options).items()
        if value is not None and name not in ("classes", "unknown_classes", "accept")
    ]:
        cause = f"{given[0]} is an option for reading files, but the detections are already loaded"
        raise InputError(cause, remedy="Pass it to load_detections().", kind="bad-option")
    detections = pair(images, source)[1]
    # Scoring can assume the size of an image that has no objects, which here is every image.
    assumed = [notice for notice in detections.warnings if notice.kind == "assumed-size"]
    if len(detections) and (assumed or detections.frame == "unit"):
        name = assumed[0].examples[0] if assumed else _first_unsized(detections)
        raise InputError(
            f"the boxes are normalised, but the size of the image {shown(name)} is unknown",
            remedy=GIVE_SIZES,
            kind="unknown-size",
        )
    note_coverage(detections, findings)
    return detections


def _first_unsized(detections: Detections) -> str:
    sizes = detections.image_sizes
    row = 0 if sizes is None else np.isnan(sizes[detections.image, 0]).argmax()
    return detections.image_ids[int(detections.image[row])]


def resolve_classes(
    counts: Mapping[str, int], benchmark: Benchmark, options: ReadOptions, findings: Findings
) -> Sequence[str]:
    """Return the classes that get a file, given how many results each class has."""
    classes = benchmark.voc_classes(list(counts))
    if classes is None and options.unknown_classes != "skip":
        message = (
            "The classes are not VOC's, so files were written only for the classes that have "
            "results"
        )
        advice = Phrase("To list them all, give {classes:FILE}.")
        foreign = [name for name in counts if name not in VOC_CLASSES]
        findings.warn("not-voc-classes", message, foreign, len(foreign), advice)
        return sorted(counts)
    classes = classes or VOC_CLASSES
    resolve_foreign(
        counts, classes, Phrase("list its classes with {classes:FILE}"), options, findings
    )
    return classes


def resolve_foreign(
    counts: Mapping[str, int],
    classes: Sequence[str],
    way: Words,
    options: ReadOptions,
    findings: Findings,
) -> None:
    foreign = {name: count for name, count in counts.items() if count and name not in classes}
    if foreign and options.unknown_classes == "skip":
        what = "results for classes that are not in the benchmark"
        findings.skip("unknown-class", what, foreign, sum(foreign.values()))
    elif foreign:
        raise InputError(
            f"the benchmark has no class {', '.join(map(shown, list(foreign)[:10]))}"
            + (f" (and {len(foreign) - 10:,} more)" if len(foreign) > 10 else ""),
            remedy=Phrase("Give {rename:OLD=NEW} or {unknown_classes:skip}, or {}.", way),
            kind="unknown-class",
        )
