"""The checks and remedies that writing and checking share."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...dataset import Detections, GroundTruth
from ...findings import Findings, Option, Phrase, Place, joined
from ...formats.options import ReadOptions
from ...io.files import Source
from ...loading.data_sets import as_raw, context_for
from ...loading.detections import read_detections
from ...loading.folders import year_in
from ...loading.image_sets import SPLITS
from ...loading.join import joined_detections
from .benchmark import unlabelled

Sign = tuple[
    str | Option, str, str | None, str
]  # a setting, its value, and another that something names
REWRITE = "Correct it, or write the archive with voc-eval submit."
SPACED_ID = "Some image ids contain spaces, which voc-eval can read but the VOC devkit cannot"
_KEEP_SHAPES = Phrase(
    "The archive contains only bounding boxes. To keep the shapes, write COCO results with "
    "{iou_type:segm} or {iou_type:keypoints}."
)
# In place of the loader's, which name options that only scoring has.
REMEDIES = {
    "unknown-image": Phrase("Check {image_set}, or give {unknown_images:skip} to skip them."),
    **dict.fromkeys(("passed-over", "polygon", "keypoints"), _KEEP_SHAPES),
}
_MOST_MALFORMED = 1000  # results in one file
_MOST_FAULTS = 50_000  # in all files, foreign ids included


def gave_up(malformed: int, place: Place, findings: Findings) -> bool:
    """Say whether a file is beyond checking. A small upload can hold millions of faults."""
    if beyond := malformed >= _MOST_MALFORMED or findings.error_counts.total() >= _MOST_FAULTS:
        findings.warn(
            "partly-read", "Some files have too many errors, and were not read to the end", [place]
        )
    return beyond


def note_other_entry(signs: Iterable[Sign], findings: Findings) -> None:
    for what, used, named, where in signs:
        if named and named != used:
            message = "The inputs seem to be for another year, image set or competition"
            findings.warn("other-entry", message, [f"{what} is {used}, but {named} for {where}"])


def named_by(image_set: Any) -> tuple[str | None, str | None, str]:
    """Return the year and the set in a path like VOC2007/ImageSets/Main/val.txt, and its name."""
    if not isinstance(image_set, str | os.PathLike):
        return None, None, ""
    listed = Path(image_set).absolute()
    year = year_in(listed.parent.parent.parent.name)
    return str(year) if year else None, listed.stem if listed.stem in SPLITS else None, listed.name


def note_strays(paths: Sequence[str], findings: Findings) -> None:
    if paths:
        findings.warn("stray-file", "Some files are not part of a submission", paths, len(paths))


def joined_to(
    images: GroundTruth, results: Any, options: ReadOptions, findings: Findings
) -> Detections:
    """Send results down the loader's line, against a benchmark's images and classes."""
    det = replace(context_for("det", results, options, findings), truth_is="the benchmark")
    return joined_detections(images, read_detections(results, as_raw(images, det), det), det)[1]


def check_boxes(
    results: Source,
    ids: Sequence[str],
    classes: Sequence[str],
    options: ReadOptions,
    findings: Findings,
) -> None:
    """Put well-formed results to the loader's checks: their layout, units and repeats."""
    found = Findings(keep_going=True, remedies=REMEDIES)
    detections = joined_to(unlabelled(ids, classes), results, options, found)
    for error in chain.from_iterable(found.errors.values()):
        # A server takes no options.
        error.advice = joined(["Write the archive with voc-eval submit.", error.advice])
        findings.refuse(error)
    findings.add(n for n in found.notices if n.kind not in ("passed-over", "polygon", "keypoints"))
    note_coverage(detections, findings)


def note_coverage(detections: Detections, findings: Findings) -> None:
    """A run on part of the set, or one that stopped early, is a valid upload with a poor score."""
    counts = np.bincount(detections.image, minlength=len(detections.image_ids))
    bare = np.flatnonzero(counts == 0).tolist()
    if len(detections) and 4 * len(bare) > len(counts):
        message = (
            f"{len(bare) / len(counts):.0%} of the images have no detection. Did the detector run "
            "on all of them?"
        )
        names = (detections.image_ids[image] for image in bare)
        findings.warn("images-without-detections", message, names, len(bare))


def note_conversion(
    detections: Detections, coco: bool, continuous: bool, findings: Findings
) -> None:
    """Protocols disagree on the pixel between the frames, so a converted box suits only some."""
    if not len(detections) or detections.frame == ("xywh" if coco else "voc"):
        return
    if coco:
        done, same = "Corners were converted to widths and heights", "coco with COCO ground truth"
    elif detections.frame == "xyxy":
        done = "Corners were assumed to start at 1, as in VOC. Add 1 if yours start at 0"
        same = "voc2007 and voc2012"
    else:
        done, same = "Widths and heights were converted to VOC's corners", "voc2007 and voc2012"
    given = "" if continuous else Phrase(", with {width_height:corner-difference}")
    advice = Phrase(
        "The archive gives the same mAP as its source under {}{}. Otherwise a box can differ by "
        "one pixel.",
        same,
        given,
    )
    findings.warn("converted-boxes", done, advice=advice)
