"""From the detections that a user names to their rows: recognise, pick the files and read."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..findings import InputError, Phrase, Place, within_memory
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.registry import FORMATS, Format
from ..formats.results_names import (
    DOTA_NAME,
    PREDICTIONS,
    is_classification,
    is_results_name,
    named_set,
)
from ..formats.sample import Sample
from ..io.files import File, Source
from ..io.images import as_path, by_image, shared_folder
from ..io.text import check_first_line, is_prose
from . import image_sets
from .class_lists import class_list_near
from .folders import opened
from .image_sets import in_split
from .recognise import recognise
from .selection import Side
from .sources import read_files, read_object
from .text_files import other_format


def named_set_of(detections: Any) -> str | None:
    """Return the image set that opened detections are named after."""
    return named_set(detections.files) if isinstance(detections, Source) else None


def read_detections(given: Any, truth: RawAnnotations, context: ReadContext) -> Side:
    return begin_detections(given, context)(truth)


def begin_detections(given: Any, context: ReadContext) -> Callable[[RawAnnotations], Side]:
    """Read as much as needs no ground truth. What is returned does the rest, or raises."""

    def finish(truth: RawAnnotations) -> Side:
        with within_memory(given):
            if isinstance(done, InputError):
                raise done
            if not isinstance(source, Source):
                return read_object(source, "the given results", context)
            return done or _with_truth(source, form, files, truth, context)

    done: Side | InputError | None = None
    try:
        with within_memory(given):
            if isinstance(source := opened(given, context.findings), Source):
                source = (context.format in (None, "coco") and _predictions_in(source)) or source
                form, files = recognise(source, context)
                if form.holds != "image":
                    done = _read_detections(source, form, files, context)
    except InputError as error:
        done = error
    return finish


def _predictions_in(run: Source) -> Source | None:
    """The labels in the folder of an Ultralytics run are rounded, and may have no scores."""
    file = next((file for file in run.files if file.path == PREDICTIONS), None)
    others = {one.folder for one in run.having(".json", ".txt", ".xml") if one is not file}
    return Source(file.label, [file], run.folder, True) if file and others <= {"labels"} else None


def _with_truth(
    source: Source, form: Format, files: list[File], truth: RawAnnotations, context: ReadContext
) -> Side:
    """The ground truth's names and its keypoints tell how a file for each image is to be read."""
    context.poses = bool(truth.declared.pose_width) or None
    context.pose_numbers = truth.declared.pose_numbers
    if form.name in ("text", "yolo") and not context.format:
        form = FORMATS[other_format(files, truth, context) or form.name]
    return _read_detections(source, form, files, context, truth)


def _read_detections(
    source: Source,
    form: Format,
    files: list[File],
    context: ReadContext,
    truth: RawAnnotations | None = None,
) -> Side:
    if form.name == "dota-results":  # those of task 2 may lie beside them
        own = [file for file in files if DOTA_NAME.fullmatch(file.stem)] or files
        for file in sorted({*files} - {*own}, key=lambda file: file.path):
            context.findings.unread(file.label)
        files = own
    elif form.holds == "class":
        if context.iou_type in ("obb", "probiou") and files[0].stem.lower().startswith("task2_"):
            cause = "DOTA's task 2 has axis-aligned boxes, but rotated boxes are scored"
            remedy = Phrase(
                "Give {iou_type:bbox} and {bad_boxes:repair}, for the boxes around those."
            )
            raise Place(files[0].label).error("rotated-box", cause, remedy)
        files = _results_files(source, files, context)
    elif isinstance(split := context.options.image_set, str):
        files = _of_split(files, split, form.holds == "image", context)
    keyed = {file.label: file for file in files}
    if form.holds == "image" and truth is not None:
        above = _folders_in_truth(source, files, truth)
        keyed = {above + image: file for image, file in by_image(files, with_folders=True).items()}
    raw = read_files(source, form, keyed, context)
    return Side(raw, source.name, None, files, partial(class_list_near, source, context))


def _results_files(source: Source, files: list[File], context: ReadContext) -> list[File]:
    """Leave out the other tasks, other image sets and summaries that lie among VOC results."""
    chosen = [file for file in files if not is_classification(file)]
    usual = any(map(is_results_name, chosen))

    def has_boxes(file: File) -> bool:
        sample = Sample(file, context, False)
        return any(len(row) > 5 for row in sample.box_rows) if usual else not is_prose(sample.rows)

    chosen = [file for file in chosen if is_results_name(file) or has_boxes(file)]
    if isinstance(wanted := context.options.image_set, str):
        chosen = [file for file in chosen if f"det_{wanted}_" in file.stem] or chosen
    if not chosen:
        cause = "it holds classification results, and no detections"
        raise Place(source.name).error("unknown-format", cause, "Use voc-eval classify.")
    for file in files:
        check_first_line(file) if file in chosen else context.findings.unread(file.label)
    return chosen


def _of_split(files: list[File], split: str, per_image: bool, context: ReadContext) -> list[File]:
    """Files of another split are plainly not meant. Any others that are left out are named."""
    chosen = in_split(files, split, per_image) or files
    for file in sorted({*files} - {*chosen}, key=lambda file: file.path):
        if not image_sets.names_a_split(file, per_image):
            context.findings.unread(file.label)
    return chosen


def _folders_in_truth(source: Source, files: Sequence[File], truth: RawAnnotations) -> str:
    """Files that all lie in seqA are not of seqB. A run may be called val, whatever it saw."""
    paths = (as_path(name) for name in truth.file_names or truth.images if "/" in name)
    known = {part for path in paths for part in path.split("/")[:-1]} - {*image_sets.SPLITS}
    parts = [
        source.folder.absolute().name if source.folder else "",
        *shared_folder(files).split("/"),
    ]
    return "".join(f"{part}/" for part in parts if part and part in known)
