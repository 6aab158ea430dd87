"""`convert`: either side in another format, such that it scores the same."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from ..dataset import GIVE_SIZES, Detections, GroundTruth, Shapes, Side
from ..dataset.boxes import has_corners, to_pixels
from ..dataset.pairing import known_sizes, on_tables
from ..findings import Findings, InputError, Notice, Phrase, Place, shown, warn
from ..formats.context import ReadContext
from ..formats.options import ReadOptions, accepted_kinds
from ..formats.results_names import SET_NAME
from ..io.files import File
from ..io.images import image_size, short_ids
from ..kinds import KINDS
from ..loading.data_sets import as_raw
from ..loading.detections import read_detections
from ..loading.folders import list_images, opened
from ..loading.image_index import files_named
from ..loading.load import Found, Truth, load_pair, truth_from
from ..loading.shapes_present import shapes_present
from ..loading.truth import read_truth
from ..output import encoded, unwritable_as_error
from ..protocol.keywords import PathLike, ReadKeywords, Unpack, spelled_out
from .losses import losses
from .writers import WRITERS, Boxed

Target = Literal["coco", "voc-xml", "yolo", "csv", "voc-results"]

_UNSAFE = re.compile(r'(^|/)([./]|$)|[\\:*?"<>|\x00-\x1f]')  # or hidden, on any system
_RENAME = Phrase("Change the name (for a class, with {rename}), or convert to coco.")


@spelled_out
def convert(
    data: Truth | Found,
    to: Target,
    path: PathLike,
    *,
    truth: Truth | None = None,
    **options: Unpack[ReadKeywords],
) -> None:
    """Write ground truth or detections in another format.

    If the format cannot hold all of the data, this raises `InputError` and writes nothing. To
    convert anyway, give `accept="lossy"`.

    Args:
        data: Ground truth or detections, in any form that `evaluate` takes.
        to: "coco", "voc-xml", "yolo", "csv" or "voc-results".
        path: A file for COCO and CSV, and a new folder for the others.
        truth: The ground truth, if `data` is detections that are not loaded yet.
        **options: The options for reading, as in `evaluate`.

    Examples:
        >>> import tempfile, voc_eval
        >>> folder = tempfile.TemporaryDirectory()
        >>> voc_eval.convert("fixtures/demo/dataset", "coco", folder.name + "/gt.json")
        >>> voc_eval.load_ground_truth(folder.name + "/gt.json")
        <GroundTruth: 232 boxes, 60 images, 6 classes>
    """
    warn(converted(data, to, path, truth, dict(options))[1])


def converted(
    data: Any, to: str, path: PathLike, truth: Any, options: dict[str, Any]
) -> tuple[GroundTruth | Detections, tuple[Notice, ...]]:
    """Also returns what was written, and the warnings."""
    if to not in WRITERS:
        remedy = f"Use one of: {', '.join(WRITERS)}."
        raise InputError(f"there is no format {to!r}", remedy=remedy, kind="bad-option")
    findings = Findings()
    findings.accepted = accepted_kinds(options.get("accept"))
    if truth is None and not isinstance(data, Detections):
        try:
            side, shapes = _truth(data, ReadOptions(**options), findings)
        except InputError as error:
            if error.kind in ("detections-as-truth", "bad-line", "unknown-format"):
                error.advice = Phrase("For detections, give {truth:GT}. {}", error.advice)
            raise
        boxed = _in_pixels(side, side, shapes, to, options)
    else:
        truth, found, shapes = _detections(data, truth, options, findings)
        findings.add(found.warnings)
        boxed = _in_pixels(found, truth, shapes, to, options)
    _keep_inputs(boxed, to, path)
    findings.add(losses(boxed, to))
    with _draft_of(Path(path), is_folder=to not in ("coco", "csv")) as draft:
        _write(boxed, to, draft)
        _read_back(boxed, to, draft)
    return boxed.side, findings.notices


def _truth(
    given: Any, options: ReadOptions, findings: Findings
) -> tuple[GroundTruth, list[Shapes]]:
    """Without an `iou_type`, every kind of shape that the files have is loaded."""
    if isinstance(given, GroundTruth) or options.iou_type:
        truth = truth_from(given, options, findings)
        return truth, [truth.shapes] if truth.shapes and options.iou_type != "bbox" else []
    given = opened(given, findings)  # once, as a pipe cannot be read again
    truth = truth_from(given, options, trial := findings.fresh())
    read, context = partial(read_truth, given, named=None), ReadContext("gt", options, trial)
    kinds = shapes_present(truth._origin.declared.shapes_beside, read, context)
    sides = _by_shape(
        truth, kinds, lambda kind: truth_from(given, replace(options, iou_type=kind), findings)
    )
    findings.add(trial.notices if sides[0] is truth else ())
    return sides[0], [side.shapes for side in sides if side.shapes]


def _detections(
    given: Any, truth: Any, options: dict[str, Any], findings: Findings
) -> tuple[GroundTruth, Detections, list[Shapes]]:
    if truth is None and given._loaded_with:
        truth = given._loaded_with[0]
    elif truth is None:
        tables = {
            name: getattr(given, name) for name in ("image_ids", "class_names", "image_sizes")
        }
        truth = GroundTruth(**tables, image=[], label=[], boxes=[])  # type: ignore[arg-type]
        return truth, given, [given.shapes] if given.shapes else []
    if options.get("iou_type") or isinstance(given, Detections):
        annotated, found = load_pair(truth, given, **options)
        return annotated, on_tables(found, annotated), [found.shapes] if found.shapes else []
    truth = opened(truth, findings)
    given = list(given) if isinstance(given, Iterator) else opened(given, findings)
    annotated, found = load_pair(truth, given, **options)

    def load(kind: str) -> Detections:
        try:
            return load_pair(truth, given, **options | {"iou_type": kind})[1]
        except InputError as error:
            if error.kind != "no-shapes":
                raise
        return load_pair(annotated, given, **options | {"iou_type": kind})[1]  # it needs none

    context = ReadContext("det", ReadOptions(**options), Findings())
    read = partial(read_detections, given, as_raw(annotated, context))
    kinds = shapes_present(found._origin.declared.shapes_beside, read, context)
    sides = _by_shape(found, kinds, load)
    return annotated, on_tables(sides[0], annotated), [side.shapes for side in sides if side.shapes]


def _by_shape(plain: Side, kinds: list[str], load: Callable[[str], Side]) -> list[Side]:
    """Return the data once for each kind of shape, or `plain` alone if it has none."""
    own = plain.shapes.iou_types if plain.shapes else ()
    sides = [plain] if own else []
    sides += [load(kind) for kind in kinds if kind not in own]
    if sides[1:] and any(side.skipped != plain.skipped for side in sides):
        cause = "some rows were skipped for one kind of shape, and not for the others"
        remedy = Phrase("Correct them, or keep one kind with {iou_type}.")
        raise InputError(cause, remedy=remedy, kind="bad-option")
    return sides or [plain]


def _keep_inputs(data: Boxed, to: str, path: PathLike) -> None:
    """Labels can lie wherever a list or a data.yaml says, so files of other types stay too."""
    target = Path(path).resolve()
    inputs = [own for side in (data.side, data.truth) if (own := side._origin.path)]
    is_own_type = target.suffix.lower() == (".json" if to == "coco" else ".csv")
    if str(target) in inputs or (
        target.is_file() and (not is_own_type or any(map(target.is_relative_to, inputs)))
    ):
        cause = "the output would replace a file that may be an input"
        raise Place(os.fspath(path)).error("bad-option", cause, "Name another, or delete it first.")


def _in_pixels(
    side: GroundTruth | Detections,
    truth: GroundTruth,
    shapes: list[Shapes],
    to: str,
    options: dict[str, Any],
) -> Boxed:
    if to == "voc-results" and side is truth:
        remedy = Phrase("Choose voc-xml, or for detections give {truth:GT}.")
        raise InputError("voc-results contains only detections", remedy=remedy, kind="bad-option")
    paths = list(map(truth._file_or_id, range(len(truth.image_ids))))
    listed = list_images(truth.image_folder) if truth.image_folder else truth._origin.packed_images
    files, sizes = files_named(paths, listed), known_sizes(truth, side)
    for image in (image for image in files if np.isnan(sizes[image, 0])):
        sizes[image] = image_size(files[image])
    if (side.frame == "unit") != (to == "yolo") and (lack := np.isnan(sizes[side.image, 0])).any():
        cause = f"the size of the image {shown(paths[side.image[lack.argmax()]])} is not known"
        raise InputError(cause, remedy=GIVE_SIZES, kind="unknown-size")
    if side.frame == "unit" and to != "yolo":
        side = replace(side, boxes=to_pixels(side.boxes, sizes[side.image]), frame="xywh")
    split = str(truth._origin.declared.named_set or options.get("image_set"))
    usual = "test" if to == "voc-results" else "val"
    split = split if SET_NAME.fullmatch(split) else usual
    is_voc = has_corners(side.frame) and "voc" in (side.frame, truth.frame)
    return Boxed(side, truth, short_ids(paths), sizes, files, shapes, split, is_voc)


@contextmanager
def _draft_of(path: Path, is_folder: bool) -> Iterator[Path]:
    """Yield a place that is renamed to `path` once it is complete."""
    with unwritable_as_error(path):
        path = path.resolve()
        if path.exists() and not (not any(path.iterdir()) if is_folder else path.is_file()):
            cause = "the folder is not empty" if is_folder else "it is not a regular file"
            raise Place(str(path)).error("unwritable", cause, "Name a new one.")
        with TemporaryDirectory(".part", ".", path.parent) as folder:
            draft = Path(folder, "draft" if is_folder else f"draft{path.suffix}")
            yield draft
            if is_folder and path.exists():
                path.rmdir()
            draft.replace(path)


def _write(data: Boxed, to: str, draft: Path) -> None:
    try:
        for name, content in WRITERS[to](data):
            if name and (_UNSAFE.search(name) or (draft / name).exists()):
                raise InputError(
                    f"{shown(name)} cannot be a file name", remedy=_RENAME, kind="unwritable-id"
                )
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(
                content.read() if isinstance(content, File) else encoded(content)
            )
    except ValueError as error:  # XML has no control characters
        if isinstance(error, InputError):
            raise
        cause = f"{to} cannot hold a name ({error})"
        raise InputError(cause, remedy=_RENAME, kind="unwritable-id") from None


def _read_back(data: Boxed, to: str, draft: Path) -> None:
    """Read the files again: each format changes some names, as CSV does those like a formula."""
    side = data.side
    options: dict[str, Any] = {"accept": list(KINDS["refusal"]), "similar_classes": "keep"}
    options["iou_type"] = "bbox" if data.rotated is None else "obb"
    options["bad_boxes"] = "repair" if data.rotated is None else None
    if to == "yolo":  # what a few lines may not show
        columns = None if data.rotated is not None else "class,cx,cy,w,h,score"
        options |= {"image_size": "1000x1000", "det_columns": columns}
    again: GroundTruth | Detections
    try:
        if isinstance(side, Detections):
            again = load_pair(data.truth, draft, det_format=to, **options)[1]
            moved = _scores_by_image(again) - _scores_by_image(side)
        else:
            if is_data_set := to == "yolo" and bool(data.image_files):
                options["image_set"] = data.split
            source = draft / "data.yaml" if is_data_set else draft
            again = truth_from(source, ReadOptions(gt_format=to, **options), Findings())
            moved = set()
        names = [
            {each.class_names[n] for n in np.unique(each.label).tolist()} for each in (side, again)
        ]
        cause = f"detections would move to the image {shown(min(moved)[0])}" if moved else ""
        if lost := names[0] - names[1]:
            cause = f"the class {shown(min(lost))} would change"
    except InputError as error:
        cause = error.cause
    if cause:
        raise InputError(
            f"the {to} output would be read back differently: {cause}",
            remedy=_RENAME,
            kind="unwritable-id",
        )


def _scores_by_image(found: Detections) -> set[tuple[str, float]]:
    images = (found.image_ids[n] for n in found.image.tolist())
    return set(zip(images, found.score.tolist(), strict=True))
