"""The three functions of the `voc_eval.py` that many repositories carry, with its numbers."""

import hashlib
import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .dataset import Detections, GroundTruth
from .findings import Findings, InputError, Place, warn
from .formats import voc_results, voc_xml
from .formats.context import ReadContext
from .formats.options import PathLike, ReadOptions
from .io.files import File
from .io.text import number, truth_value
from .io.xml_tree import Parser, children, fields, line
from .kinds import KINDS
from .loading.image_sets import read_image_set
from .loading.join import checked_truth, joined_detections
from .loading.selection import Side
from .protocol import Protocol
from .scoring.ap import recall_levels
from .scoring.matching import Matcher, Outcome

Curve = NDArray[np.float64]

_parsed: dict[bytes, GroundTruth] = {}  # the latest annotations, under a digest of their bytes


def voc_eval(
    detpath: PathLike,
    annopath: PathLike,
    imagesetfile: PathLike,
    classname: str,
    *rest: Any,
    cachedir: PathLike | None = None,
    ovthresh: float | None = None,
    use_07_metric: bool | None = None,
) -> tuple[Curve, Curve, float]:
    """Score one class. This replaces the `voc_eval` function of py-faster-rcnn and detectron2.

    Args:
        detpath: The path of the results file, with `{}` in place of the class.
        annopath: The path of an annotation file, with `{}` in place of the image id.
        imagesetfile: The file that lists the images.
        classname: The class to score.
        *rest: `cachedir`, `ovthresh` and `use_07_metric` by position as in py-faster-rcnn, or only
            the last two as in detectron2.
        cachedir: Ignored, because nothing is cached.
        ovthresh: The IoU that a match must exceed. By default 0.5.
        use_07_metric: Whether to use 11-point AP. By default all-point AP is used.

    Returns:
        The recall and the precision after each ranked detection, and the AP.

    Examples:
        >>> results, data = "fixtures/demo/good/comp4_det_test_{}.txt", "fixtures/demo/dataset"
        >>> paths = data + "/Annotations/{}.xml", data + "/ImageSets/Main/test.txt"
        >>> recall, precision, ap = voc_eval(results, *paths, "star")
        >>> float(recall[-1])
        0.875
    """
    as_detectron2 = len(rest) == 2 and isinstance(rest[1], bool)  # True is no threshold
    if rest and _is_cachedir(rest[0]) and not as_detectron2:
        rest = rest[1:]
    if len(rest) > 2 or any(given is not None for given in (ovthresh, use_07_metric)[: len(rest)]):
        raise TypeError("voc_eval() got too many values for ovthresh and use_07_metric")
    ovthresh = rest[0] if rest else ovthresh
    use_07_metric = rest[1] if rest[1:] else use_07_metric
    protocol = Protocol.named("py-faster-rcnn", iou=ovthresh)
    if len(protocol.iou) > 1:
        raise InputError(f"ovthresh is {ovthresh!r}", remedy="Give one threshold per call.")

    findings = Findings()
    truth = _annotations(annopath, read_image_set(imagesetfile, findings=findings).ids)
    if classname not in truth.class_names:
        truth = replace(truth, class_names=(*truth.class_names, classname))
    label = truth.class_names.index(classname)
    detections = _results(File.at(os.fspath(detpath).format(classname)), truth, classname)
    matches = Matcher(truth, detections, protocol).table()

    outcome = matches.outcome[matches.ranked(label)]
    true = np.cumsum(outcome == Outcome.TRUE_POSITIVE, dtype=float)
    false = np.cumsum(outcome == Outcome.FALSE_POSITIVE, dtype=float)
    if not (objects := matches.counted[truth.label == label].sum()):
        findings.warn(
            "class-without-objects",
            "The class has no ground-truth object that counts towards AP",
            [classname],
        )
    others = "class-without-detections"  # each class has a call of its own
    warn(n for n in (*truth.warnings, *detections.warnings, *findings.notices) if n.kind != others)
    with np.errstate(invalid="ignore"):
        recall, precision = true / objects, true / np.maximum(true + false, 1)
    return recall, precision, voc_ap(recall, precision, bool(use_07_metric))


def voc_ap(rec: ArrayLike, prec: ArrayLike, use_07_metric: bool = False) -> float:
    """Return the average precision (AP) of a precision-recall curve.

    Let `p(r)` be the highest precision at a recall of `r` or more. All-point AP is the sum of
    `(rec[i] - rec[i - 1]) * p(rec[i])`. 11-point AP is the mean of `p(r)` for `r` = 0, 0.1, ..., 1.

    Args:
        rec: The recall after each ranked detection.
        prec: The precision after each ranked detection.
        use_07_metric: Whether to use 11-point AP instead of all-point AP.

    Returns:
        The AP, from 0 to 1.

    Examples:
        >>> float(voc_ap([0.5, 0.5, 1.0], [1.0, 0.5, 0.5]))
        0.75
    """
    recall, precision = np.asarray(rec, float), np.asarray(prec, float)
    if recall.ndim != 1 or recall.shape != precision.shape:
        cause = f"rec has shape {recall.shape}, but prec has shape {precision.shape}"
        raise InputError(cause, remedy="Give two lists of equal length.")
    if use_07_metric:
        peaks = [precision[recall >= level].max(initial=0) for level in recall_levels(10, "step")]
        return np.float64(np.cumsum(np.divide(peaks, 11))[-1])
    steps = np.diff(recall, prepend=0, append=1)
    envelope = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
    return np.float64((steps * envelope)[steps != 0].sum())


def parse_rec(filename: PathLike) -> list[dict[str, Any]]:
    """Read one VOC annotation, as py-faster-rcnn's function does.

    Args:
        filename: The XML file.

    Returns:
        A dict for each object, with its name, pose, truncated, difficult and bbox.

    Examples:
        >>> sorted(parse_rec("fixtures/demo/dataset/Annotations/000002.xml")[0])
        ['bbox', 'difficult', 'name', 'pose', 'truncated']
    """
    file, records = File.at(filename), []
    for element in children(Parser(None).parse(file)).get("object", []):
        texts, boxes = fields(element), children(element).get("bndbox", [])
        corners = fields(boxes[0]) if len(boxes) == 1 else {}
        box = [number(corners.get(key, "")) for key in ("xmin", "ymin", "xmax", "ymax")]
        flags = {key: truth_value(texts.get(key, "")) for key in ("truncated", "difficult")}
        if None in box or None in flags.values() or not texts.get("name", "").strip():
            cause = "the object needs a name, one bounding box of four numbers, and flags of 0 or 1"
            remedy = "Run voc-eval check on the annotations for the details."
            raise Place(file.label, line(element)).error("bad-xml", cause, remedy)
        records.append(
            {
                "name": texts["name"].strip(),
                "pose": texts.get("pose", "Unspecified").strip(),
                **{key: int(bool(flag)) for key, flag in flags.items()},
                "bbox": [int(x) if x.is_integer() else x for x in box if x is not None],
            }
        )
    return records


def _is_cachedir(given: Any) -> bool:
    return given is None or (isinstance(given, str | os.PathLike) and not _is_threshold(given))


def _is_threshold(given: Any) -> bool:
    """An argument parser may hand over "0.75", which nobody means as a folder."""
    return isinstance(given, str) and 0 < (number(given) or 0) < 1


def _annotations(template: PathLike, image_ids: list[str]) -> GroundTruth:
    """Read every file each time, and parse only if a byte has changed: times can lie."""
    files = {image: File.at(os.fspath(template).format(image)) for image in image_ids}
    digest = hashlib.sha256()
    for image, file in files.items():
        file.data = file.read()
        digest.update(f"{image!r} {file.label!r} {len(file.data)}".encode() + file.data)
    if (truth := _parsed.get(digest.digest())) is None:
        context = _context("gt")
        raw = voc_xml.read(files, context).declaring(classes_are="table")
        truth = checked_truth(Side(raw, os.fspath(template)), context)
        _parsed.clear()
        _parsed[digest.digest()] = truth
    return truth


def _results(file: File, truth: GroundTruth, name: str) -> Detections:
    context = _context("det")
    raw = voc_results.read({name: file}, context).declaring(classes_are="table")
    return joined_detections(truth, Side(raw, file.label), context)[1]


def _context(side: Literal["gt", "det"]) -> ReadContext:
    """The original takes every box and name as written, and these functions have no options."""
    remedies = {
        "unknown-image": "Use the image set that the detector was run on.",
        "inside-out": "",
    }
    options = ReadOptions(
        similar_classes="keep", **{f"{side}_box": "xyxy", f"{side}_units": "pixels"}
    )
    return ReadContext(side, options, Findings(False, {"inside-out", *KINDS["refusal"]}, remedies))
