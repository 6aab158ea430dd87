"""From detections, classification results or masks to an archive."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...dataset import Detections
from ...findings import Findings, InputError, Notice, Phrase, Place, shown, warn
from ...formats.context import ReadContext
from ...formats.options import PathLike, ReadOptions, accepted_kinds
from ...formats.results_names import is_results_name
from ...io.files import Source
from ...io.spool import Spool
from ...io.text import whole_number
from ...loading.data_sets import as_raw
from ...loading.detections import read_detections
from ...loading.folders import open_source, opened
from ...loading.shapes_present import shapes_present
from ...output import SCHEMA, Tabular, atomic_file, counted
from ...protocol import Protocol
from ...protocol.keywords import ReadKeywords, Unpack, spelled_out
from ..classification import scores as class_scores
from . import contents, packing
from .benchmark import Benchmark, Id, read_benchmark
from .checks import REMEDIES, note_conversion
from .entry import entry_for
from .layout import Entry
from .masks import mask_files
from .results import class_counts, in_pixels, resolve_classes, resolve_foreign


@dataclass(frozen=True, repr=False)
class Submission(Tabular):
    """An archive that was written."""

    path: str
    files: Mapping[str, int]  # by path in the archive: how many results it holds
    images: int  # in the image set
    skipped: Mapping[str, int]  # results left out, by reason
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Submission: {self.path}, {counted(len(self.files), 'file')}>"

    def to_dict(self) -> dict[str, Any]:
        warnings = [notice.to_dict() for notice in self.warnings]
        return {"schema": SCHEMA, **vars(self), "warnings": warnings}


@spelled_out
def write_submission(
    results: Any,
    path: PathLike,
    *,
    image_set: PathLike | Sequence[str | int],
    year: int | None = None,
    competition: str | None = None,
    set_name: str | None = None,
    width_height: Literal["continuous", "corner-difference"] = "continuous",
    **options: Unpack[ReadKeywords],
) -> Submission:
    """Write an archive for an evaluation server. Bad input raises `InputError`, and writes nothing.

    Args:
        results: Anything that `load_detections` takes, or `Detections`. For comp1 and comp2,
            give the path of classification results. For comp5 and comp6, give that of PNG masks.
        path: NAME.tar.gz or NAME.tgz for the VOC archive, or NAME.zip for COCO results.
        image_set: The benchmark's images: a list, their ids, or a COCO image-info file.
        year: The default is the year in the input paths, or else 2012 (2017 for COCO).
        competition: From comp1 to comp6. The default is the one in the results' file names, or
            else comp4.
        set_name: The default is the one in the file names, or else test (test-dev for COCO).
        width_height: Whether a width is the box's true size, or xmax - xmin.
        **options: The options for reading, as in `load_detections`.

    Returns:
        A `Submission`, with the archive's `files` and any `warnings`.

    Examples:
        >>> import tempfile, voc_eval
        >>> images = "fixtures/demo/dataset/ImageSets/Main/test.txt"
        >>> classes = "circle diamond ring square star triangle".split()
        >>> folder = tempfile.TemporaryDirectory()
        >>> path, benchmark = folder.name + "/a.tar.gz", dict(image_set=images, classes=classes)
        >>> written = voc_eval.write_submission("fixtures/demo/good", path, **benchmark)
        >>> sum(written.files.values())
        338
    """
    coco = _is_coco(path, competition, results)
    continuous = Protocol(width_height=width_height).width_height != "corner-difference"
    settings, findings = ReadOptions(**options), Findings(remedies=REMEDIES)
    findings.accepted = accepted_kinds(settings.accept)
    shapes = results.shapes if isinstance(results, Detections) else None
    iou_type = shapes.iou_types[0] if shapes else settings.iou_type
    if iou_type not in (None, "bbox", *["segm", "keypoints"] * coco):
        cause = f"this archive cannot hold {iou_type} results"
        remedy = "Masks and keypoints go into COCO results: -o FILE.zip."
        raise InputError(cause, remedy=remedy, kind="bad-option")
    if settings.unknown_images == "background":
        cause = "a submission cannot add images to the benchmark"
        raise InputError(cause, remedy=Phrase("Give {unknown_images:skip}."), kind="bad-option")
    benchmark = read_benchmark(image_set, settings, findings)
    with Spool() as spool:
        is_path = isinstance(results, str | os.PathLike)
        source = open_source(results, findings, spool) if is_path else opened(results, findings)
        entry = entry_for(coco, source, image_set, year, competition, set_name, findings)
        if entry.task == "seg":
            counts = _write_masks(source, path, benchmark, image_set, entry, settings, findings)
    if entry.task != "seg":
        if coco:
            if iou_type is None and not isinstance(source, Detections | Iterator):
                iou_type = _shape_to_keep(source, Path(path).name, benchmark, settings)
                settings = replace(settings, iou_type=iou_type)
            data = _coco_file(source, benchmark, continuous, settings, findings)
            files = {entry.coco_path(Path(path).stem, iou_type == "keypoints"): data}
        else:
            files = _voc_files(source, benchmark, entry, continuous, settings, findings)
        packed = packing.zipped(files) if coco else packing.tar_gz(files)
        with atomic_file(path) as stream:
            stream.write(packed)
        counts = {name: data.count(b"\n") for name, data in files.items()}
    submission = Submission(
        os.fspath(path),
        counts,
        len(benchmark.voc_ids),
        dict(findings.skipped),
        findings.notices,
    )
    warn(submission.warnings)
    return submission


def _is_coco(path: PathLike, competition: str | None, results: Any) -> bool:
    name, place = os.fspath(path).lower(), Place(os.fspath(path))
    if not name.endswith((".tar.gz", ".tgz", ".zip")):
        remedy = "End it in .tar.gz for VOC, or in .zip for COCO."
        raise place.error("bad-option", "the name does not say which archive to write", remedy)
    if name.endswith(".zip") and competition:
        cause = f"a .zip contains COCO results, and {competition} is a VOC competition"
        raise place.error("bad-option", cause, "End the name in .tar.gz.")
    if isinstance(results, str | os.PathLike) and os.path.realpath(results) == os.path.realpath(
        path
    ):
        raise place.error("bad-option", "the archive would replace its source", "Name another.")
    return name.endswith(".zip")


def _shape_to_keep(source: Any, archive: str, benchmark: Benchmark, options: ReadOptions) -> Any:
    """Return the IoU type that the archive's name or the results call for, or None."""
    if archive.startswith("person_keypoints"):
        return "keypoints"
    context = ReadContext("det", options, Findings(keep_going=True))
    read = partial(read_detections, source, as_raw(benchmark.images, context))
    wanted = ("segm",) if archive.startswith("detections_") else ("keypoints", "segm")
    possible = [kind for kind in read(context).raw.declared.shapes_beside if kind in wanted]
    if len(present := shapes_present(possible, read, context)) > 1:
        cause = "the detections have both masks and keypoints, and an archive is for one task"
        remedy = Phrase("Give {iou_type:segm}, {iou_type:keypoints} or {iou_type:bbox}.")
        raise InputError(cause, remedy=remedy, kind="bad-option")
    return next(iter(present), None)


def _write_masks(
    source: Any,
    path: PathLike,
    benchmark: Benchmark,
    image_set: Any,
    entry: Entry,
    options: ReadOptions,
    findings: Findings,
) -> dict[str, int]:
    if not isinstance(source, Source):
        cause = f"{entry.competition} takes PNG masks"
        raise InputError(cause, remedy="Give their path.", kind="unknown-format")
    files = mask_files(source, benchmark, image_set, entry, options, findings)
    with atomic_file(path) as stream:
        packing.write_tar_gz(stream, files)
    return {entry.mask_path(image): 1 for image in benchmark.voc_ids}


def _voc_files(
    source: Any,
    benchmark: Benchmark,
    entry: Entry,
    continuous: bool,
    options: ReadOptions,
    findings: Findings,
) -> dict[str, bytes]:
    contents.vet_ids(benchmark.voc_ids, findings)
    if entry.task == "cls":
        files = _classification_files(source, benchmark, entry, options, findings)
    else:
        if isinstance(source, Source) and any(map(is_results_name, source.files)):
            options = replace(options, image_set=entry.set_name)  # a folder may hold several sets
        expected = benchmark.voc_classes(()) or ()
        detections = in_pixels(source, benchmark, expected, options, findings)
        counts = class_counts(detections)
        found = [name for name, count in counts.items() if count or name not in expected]
        classes = resolve_classes(
            {name: counts[name] for name in found}, benchmark, options, findings
        )
        if len(detections) and (empty := [name for name in classes if not counts.get(name)]):
            message = "Classes without detections got an empty file, and will score 0"
            advice = (
                ""
                if benchmark.categories
                else Phrase("If they are not wanted, give {classes:FILE}.")
            )
            findings.warn("class-without-detections", message, empty, len(empty), advice)
        note_conversion(detections, False, continuous, findings)
        files = contents.detection_files(detections, benchmark.voc_ids, classes, continuous)
    for name in files:
        if not entry.can_name(name):
            cause = f"the class {shown(name)} cannot be part of a file name"
            raise InputError(
                cause, remedy=Phrase("Give {rename:OLD=NEW}."), kind="unwritable-class"
            )
    return {entry.voc_path(name): data for name, data in files.items()}


def _classification_files(
    source: Any, benchmark: Benchmark, entry: Entry, options: ReadOptions, findings: Findings
) -> dict[str, bytes]:
    if not isinstance(source, Source):
        cause = f"{entry.competition} takes files of `id score` lines"
        raise InputError(cause, remedy="Give their path.", kind="unknown-format")
    new_names, files = options.new_names(), dict[str, bytes]()
    names = [*(benchmark.voc_classes(()) or ()), *new_names]
    named = class_scores.files_by_class(source, names, entry.set_name, findings)
    for old, file in named.items():
        if (name := new_names.get(old, old)) in files:
            cause = f"two classes become {shown(name)}, and their files cannot be merged"
            raise Place(file.label).error("repeated-class", cause, "Give them different names.")
        if is_results_name(file):
            cause = f"it contains detections, and {entry.competition} is for classification"
            raise Place(file.label).error(
                "wrong-task", cause, Phrase("Give {competition:comp3} or comp4.")
            )
        score = class_scores.read_scores(file, benchmark.voc_ids, options, findings)
        files[name] = contents.classification_file(score, benchmark.voc_ids)
    counts = {name: data.count(b"\n") for name, data in files.items()}
    classes = resolve_classes(counts, benchmark, options, findings)
    # An empty file would rank the images in the order of their list, and earn an AP by chance.
    kept = {name: files[name] for name in classes if files.get(name)}
    if not kept:
        cause = "it contains no score for any of the benchmark's images and classes"
        raise Place(source.name).error("empty", cause, Phrase("Check the path and {image_set}."))
    if absent := [name for name in classes if name not in kept]:
        message = "Classes have no results, so the archive lacks their files"
        findings.warn("class-without-results", message, absent, len(absent))
    return kept


def _coco_file(
    source: Any, benchmark: Benchmark, continuous: bool, options: ReadOptions, findings: Findings
) -> bytes:
    categories: Mapping[str, Id] = benchmark.categories
    detections = in_pixels(source, benchmark, list(categories), options, findings)
    counts, way = class_counts(detections), Phrase("name its image-info JSON as {image_set}")
    if not categories:
        categories = {name: n for name in counts if (n := whole_number(name)) is not None}
        if named := [name for name, count in counts.items() if count and name not in categories]:
            cause = f"the category id of the class {shown(named[0])} is not known"
            remedy = Phrase(
                "Name the benchmark's image-info JSON as {image_set}, or give {classes:FILE}. "
                "For a VOC archive, end the output's name in .tar.gz."
            )
            raise InputError(cause, remedy=remedy, kind="class-list")
    resolve_foreign(counts, list(categories), way, options, findings)
    kept = np.array([name in categories for name in counts], bool)[detections.label]
    if not kept.any():
        cause = "there are no detections, and COCO's evaluator fails on an empty list"
        raise InputError(cause, remedy="Check the path.", kind="empty")
    ids = {categories[name] for name, count in counts.items() if count and name in categories}
    # A list of 80 that counts from 1 shows in the last ids that COCO leaves out.
    positions = 0 in categories.values() or (ids <= {*range(81)} and ids & {66, 68, 69, 71})
    if positions and not benchmark.official:
        cause = "the category ids are positions in a list, but COCO's go from 1 to 90 with gaps"
        remedy = Phrase("Give the model's names with {classes:FILE}, and {}.", way)
        findings.refuse(InputError(cause, remedy=remedy, kind="category-ids"))
    note_conversion(detections, True, continuous, findings)
    detections = detections._take(np.flatnonzero(kept))
    return contents.coco_file(detections, benchmark.coco_ids, categories, continuous)
