"""Handing files, or data in memory, to the reader of their format."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import chain, islice
from typing import Any

from ..dataset import Detections, GroundTruth
from ..findings import InputError, Phrase, Place
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.registry import Format
from ..io.files import File, Source
from ..progress import reading
from .data_sets import as_raw
from .selection import Side


def read_files(
    source: Source, form: Format, files: Mapping[str, File], context: ReadContext
) -> RawAnnotations:
    if form.holds == "set" and len(files) > 1:
        paths = ", ".join(file.path for file in list(files.values())[:6])
        cause = f"it has several files to choose from: {paths}"
        remedy = Phrase("Name one of them, or its split with {image_set}.")
        raise Place(source.name).error("several-sets", cause, remedy)
    reading(file.label for file in files.values() if file.data is None)
    raw: RawAnnotations | None = None
    if form.fast:
        raw = import_module(f"..formats.{form.module}_scanner", __package__).read(files, context)
    if raw is None:
        raw = import_module(f"..formats.{form.module}", __package__).read(files, context)
    return raw


def read_object(given: Any, name: str, context: ReadContext) -> Side:
    """Read a data set, Ultralytics' Results, or parsed COCO JSON, which a COCO object holds too."""
    if isinstance(given, Detections if context.is_detections else GroundTruth):
        data = given._checked()
        name, selection, left_out = data._origin.name, data._origin.selection, data._origin.left_out
        return Side(as_raw(data, context), name, data, selection=selection, left_out=left_out)
    from ..formats import coco, ultralytics_results

    given = first = [given] if ultralytics_results.is_results(given) else given
    if isinstance(given, Iterator):  # as with stream=True
        given = chain(first := list(islice(given, 1)), given)
    if (
        context.is_detections
        and isinstance(first, list | tuple)
        and any(map(ultralytics_results.is_results, first[:1]))
    ):
        return Side(ultralytics_results.read(given, context), name)
    given = list(given) if isinstance(given, Iterator) else given
    document = getattr(given, "dataset", given)
    if isinstance(document, list | tuple) and any(
        isinstance(one, Mapping) and one.keys() & {"boxes", "masks"} for one in document[:1]
    ):
        remedy = "Give those to voc_eval.MeanAveragePrecision().update(preds, target)."
        cause = "this is a list with the arrays of each image"
        raise InputError(cause, remedy=remedy, kind="unknown-format")
    if not isinstance(document, Mapping | list | tuple):
        side = "detections" if context.is_detections else "ground truth"
        raise InputError(
            f"{side} cannot be a {type(given).__name__}",
            remedy="Give a path, a DataFrame, parsed COCO JSON, or a pycocotools.COCO.",
            kind="unknown-format",
        )
    return Side(coco.read_document(document, name, context), name)
