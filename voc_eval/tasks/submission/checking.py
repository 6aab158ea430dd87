"""Problems that would waste an upload. This is stricter than our readers, as the servers are."""

import os
from collections.abc import Mapping, Sequence

from ...findings import Findings, InputError, Place, within_memory
from ...formats.options import PathLike, ReadOptions
from ...formats.results_names import is_results_name
from ...io.files import File, Source
from ...io.spool import Spool
from ...io.text import peek
from ...loading.class_lists import VOC_CLASSES
from ...loading.folders import open_source
from ...loading.inspection import Inspection
from .benchmark import read_benchmark
from .checks import named_by, note_other_entry
from .coco_archive import check_coco
from .layout import NAME, years_and_sets
from .masks import MaskRules, holds_masks
from .voc_archive import check_voc


def check_submission(
    archive: PathLike,
    *,
    image_set: PathLike | Sequence[str | int],
    classes: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    images: PathLike | None = None,
) -> Inspection:
    """List every problem in a VOC archive or in zipped COCO results, before you upload it.

    Args:
        archive: The path of the archive. Its problems are returned, not raised.
        image_set: The benchmark's images, as for `write_submission`.
        classes: The benchmark's classes if they are not VOC's, as a file or as names.
        images: The folder of images, to check the sizes of masks.

    Returns:
        What was `read`, the `refusals` and the `warnings`. If there are no refusals, the archive is
        ready to upload.

    Raises:
        InputError: If `image_set` cannot be read.

    Examples:
        >>> import tempfile, voc_eval
        >>> images = "fixtures/demo/dataset/ImageSets/Main/test.txt"
        >>> classes = "circle diamond ring square star triangle".split()
        >>> folder = tempfile.TemporaryDirectory()
        >>> path, benchmark = folder.name + "/a.tar.gz", dict(image_set=images, classes=classes)
        >>> written = voc_eval.write_submission("fixtures/demo/good", path, **benchmark)
        >>> voc_eval.check_submission(path, **benchmark).refusals
        []
    """
    name, inspection, findings = os.fspath(archive), Inspection(), Findings(keep_going=True)
    options, listing = ReadOptions(classes=classes, images=images), Findings()
    benchmark = read_benchmark(image_set, options, listing)
    with findings.attempt(), within_memory(name), Spool() as spool:
        source = open_source(name, findings, spool)
        voc = any(map(_is_voc_results, source.files)) or holds_masks(source)
        coco = bool(source.having(".json")) and not voc
        _check_packing(source, coco, findings)
        if coco:
            inspection.read = check_coco(source, benchmark, findings)
        else:
            rules = MaskRules(benchmark, image_set, options)
            inspection.read = check_voc(source, benchmark, rules, findings)
        _check_entry(source, image_set, findings)
    inspection.add(listing)
    inspection.add(findings)
    return inspection


def is_submission(path: PathLike) -> bool:
    """Tell results from ground truth, either of which `voc-eval check` may be given."""
    try:
        if (source := open_source(path, Findings(keep_going=True))).having(".xml"):
            return False
        documents = [peek(file).lstrip("\ufeff \t\r\n") for file in source.having(".json")]
    except (InputError, MemoryError):
        return False  # it is refused in the same words either way
    packed, texts = source.folder is None, source.having(".txt")
    return (
        2 * sum(map(_is_voc_results, texts)) > len(texts)
        or holds_masks(source)
        or (
            packed
            and len(texts) < 2
            and bool(documents)
            and all(text.startswith("[") for text in documents)
        )
        or (packed and any(file.path.startswith("results/") for file in source.files))
        or (packed and sum(file.stem in VOC_CLASSES for file in texts) > 1)
    )


def _is_voc_results(file: File) -> bool:
    return file.suffix == ".txt" and (is_results_name(file) or bool(NAME.fullmatch(file.name)))


def _check_entry(source: Source, image_set: object, findings: Findings) -> None:
    """Hold the year and the set in the archive's names against those in the list's path."""
    year, set_name, where = named_by(image_set)
    years, sets = years_and_sets(source.files)
    signs = [("the archive's year", used, year, where) for used in years]
    signs += [("the archive's set", used, set_name, where) for used in sets]
    note_other_entry(signs, findings)


def _check_packing(source: Source, coco: bool, findings: Findings) -> None:
    magic, wanted = (b"PK", "a zip") if coco else (b"\x1f\x8b", "a gzipped tar")
    if source.folder is not None or not File.at(source.name).head(2).startswith(magic):
        cause = f"it is not {wanted}, which the {'COCO' if coco else 'VOC'} server requires"
        remedy = "Write it with voc-eval submit."
        findings.refuse(Place(source.name).error("archive-type", cause, remedy))
