"""The segmentation task's archive: a PNG for each image. Writing and checking share its rules."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...findings import Findings, InputError, Option, Phrase, Place, shown
from ...formats.options import ReadOptions
from ...io.files import IMAGE_SUFFIXES, File, Source
from ...io.images import image_size
from ...io.masks import SAVE_NUMBERS, ClassMask, Size, as_png, read_mask
from ...io.text import clean
from ...loading.class_lists import VOC_CLASSES
from ...loading.folders import list_images
from ...output import counted
from ...progress import track
from ..segmentation.classes import VOC_NUMBERS, MaskClasses
from ..segmentation.folders import RESULTS_FOLDER, masks_by_image, require_masks, results_folder
from .benchmark import Benchmark
from .checks import REWRITE, note_other_entry, note_strays
from .layout import MASK_FOLDER, NAME, Entry, is_file_name

_OPTIONS = ("classes", "images", "image_size", "encoding", "unknown_images", "accept")
_MEANT_FOR_MASKS = re.compile(r"(?i)(^|/)(segmentation|comp\d_[^/]+_cls)(/|$)")
_EVERY_IMAGE = Phrase(
    "Every image in the set needs a mask. Check {image_set}: VOC's sets for this task are in "
    "ImageSets/Segmentation."
)


class MaskRules:
    """What the benchmark asks of each mask."""

    def __init__(self, benchmark: Benchmark, image_set: Any, options: ReadOptions) -> None:
        self._benchmark, self._options = benchmark, options
        self._image_folder = options.images or _images_near(image_set)
        # The list for VOC's other tasks has no background, and an image-info file's ids are COCO's.
        listed = {} if benchmark.official else benchmark.categories
        names = {int(number): name for name, number in listed.items()}
        self._names = VOC_NUMBERS if tuple(listed) in ((), VOC_CLASSES) else names

    def read(
        self, files: Mapping[str, File], findings: Findings
    ) -> Iterator[tuple[str, ClassMask]]:
        """Yield the masks that are sound, by image, and refuse the others."""
        classes, sizes = MaskClasses(self._names), self._known_sizes()
        for image, file in track(files.items(), "Reading masks", len(files)):
            with findings.attempt():
                if isinstance(size := sizes.get(image), File):
                    mask = read_mask(file, image_size(size), size.label)
                else:
                    mask = read_mask(file, size, "its image")
                for _ in classes.positions(mask, file):  # it refuses what is no class
                    pass
                classes.check_palette(mask, file, findings)
                yield image, mask
        if unsized := [image for image in files if image not in sizes]:
            message = "The sizes of the masks were not checked, because the image sizes are unknown"
            advice = Phrase("Give the images with {images:DIR}.")
            findings.warn("unchecked-size", message, unsized, len(unsized), advice)

    def _known_sizes(self) -> dict[str, Size | File]:
        """Return each image's size as stated, else by the flag, or else its image."""
        ids, sizes = self._benchmark.voc_ids, dict[str, Size | File]()
        if given := self._options.size():
            sizes = dict.fromkeys(ids, (round(given[0]), round(given[1])))
        elif self._image_folder:
            sizes = {clean(file.stem): file for file in list_images(self._image_folder)}
        if (stated := self._benchmark.images.image_sizes) is not None:
            for image, size in zip(ids, stated, strict=True):
                if np.isfinite(size).all():
                    sizes[image] = round(size[0]), round(size[1])
        return sizes


def _images_near(image_set: Any) -> Path | None:
    """Return what has the images' sizes, if the list is in the ImageSets of a VOC folder."""
    if not isinstance(image_set, str | os.PathLike):
        return None
    lists = Path(image_set).absolute().parent.parent
    names = ("JPEGImages", "SegmentationClass") if lists.name == "ImageSets" else ()
    return next(filter(Path.is_dir, map(lists.with_name, names)), None)


def holds_masks(source: Source) -> bool:
    """Say whether most files are in a folder such as comp5_test_cls, or all are packed PNGs."""
    pngs = source.having(".png")
    above = Path(source.name).name
    named = sum(bool(RESULTS_FOLDER.fullmatch(f.folder.split("/")[-1] or above)) for f in pngs)
    return 2 * named > len(source.files) or (
        bool(pngs) and not source.folder and pngs == source.files
    )


def mask_files(
    source: Source,
    benchmark: Benchmark,
    image_set: Any,
    entry: Entry,
    options: ReadOptions,
    findings: Findings,
) -> Iterator[tuple[str, bytes]]:
    """Yield the archive's files one by one, so that they are never in memory together."""
    if given := [
        k for k, value in vars(options).items() if value is not None and k not in _OPTIONS
    ]:
        cause = "does not apply to masks"
        raise InputError(
            Phrase("{} {}", Option(given[0]), cause), remedy="Remove it.", kind="bad-option"
        )
    ids = benchmark.voc_ids
    if unfit := [image for image in ids if not is_file_name(f"{image}.png")]:
        cause = f"the image id {shown(unfit[0])} cannot be the name of a file"
        raise InputError(cause, remedy="Rename the image.", kind="unwritable-id")
    folder = results_folder(
        source,
        findings,
        year=entry.year,
        competition=entry.competition,
        set_name=entry.set_name,
        options=Phrase("{competition}, {set_name} and {year}"),
    )
    masks = masks_by_image(folder, findings)
    require_masks(ids, masks, folder.label, _EVERY_IMAGE, findings)
    foreign = {image: masks[image] for image in sorted(masks.keys() - ids)}
    if foreign and options.unknown_images == "skip":
        findings.skip("unknown-image", "masks of images outside the set", foreign, len(foreign))
    else:
        _refuse_foreign(foreign, ids, findings)
    signs = [
        (Option("year"), str(entry.year), str(folder.year or ""), "the results folder"),
        (Option("competition"), entry.competition, folder.competition, "the results folder"),
        (Option("set_name"), entry.set_name, folder.set_name, "the results folder"),
    ]
    note_other_entry(signs if folder.competition else [], findings)
    rules = MaskRules(benchmark, image_set, options)
    for image, mask in rules.read({image: masks[image] for image in ids}, findings):
        yield entry.mask_path(image), as_png(mask)


def _refuse_foreign(files: Mapping[str, File], ids: Sequence[str], findings: Findings) -> None:
    cause = f"its image is not in the set, whose ids look like {shown(ids[0])}"
    remedy = Phrase("Check {image_set}. voc-eval submit {unknown_images:skip} skips such images.")
    errors = (Place(file.label).error("unknown-image", cause, remedy) for file in files.values())
    findings.refuse_all(errors, len(files))


def meant_as_masks(source: Source, ids: Sequence[str]) -> list[File]:
    """Return the files of an archive that belong to the segmentation task, misplaced ones too."""
    # Beside the results of another task, a PNG named after an image is not a mask.
    listed = set() if any(NAME.fullmatch(file.name) for file in source.files) else set(ids)
    return [
        file
        for file in source.files
        if (_MEANT_FOR_MASKS.search(file.folder) and file.suffix != ".txt")
        or (file.suffix == ".png" and file.stem in listed)
    ]


def check_masks(
    source: Source, files: Sequence[File], ids: Sequence[str], rules: MaskRules, findings: Findings
) -> list[str]:
    """Report the problems, and return what was read, in words."""
    read, listed = [], set(ids)
    for folder, masks in _by_folder(source, files, listed, findings).items():
        where = f"{source.name}/{folder}".rstrip("/")
        require_masks(ids, masks, where, _EVERY_IMAGE, findings)
        _refuse_foreign(
            {image: f for image, f in masks.items() if image not in listed}, ids, findings
        )
        wanted = {image: file for image, file in masks.items() if image in listed}
        if grey := [image for image, mask in rules.read(wanted, findings) if mask.palette is None]:
            message = (
                "The masks are greyscale, but should have the VOC palette. voc-eval submit adds it"
            )
            findings.warn("no-palette", message, grey, len(grey))
        read.append(f"{where}: {counted(len(masks), 'mask')} for {counted(len(ids), 'image')}")
    return read


def _by_folder(
    source: Source, files: Sequence[File], listed: set[str], findings: Findings
) -> dict[str, dict[str, File]]:
    folders: dict[str, dict[str, File]] = {}
    for file in files:
        place = Place(file.label)
        if file.suffix not in IMAGE_SUFFIXES and file.stem not in listed:
            note_strays([file.path], findings)
            continue
        if source.folder is None and not MASK_FOLDER.fullmatch(file.folder):
            cause = "it is not in results/VOC<year>/Segmentation/comp5_SET_cls/, or comp6_SET_cls/"
            findings.refuse(place.error("layout", cause, REWRITE))
        if not file.name.endswith(".png"):
            findings.refuse(place.error("file-name", "the name is not ID.png", SAVE_NUMBERS))
        if file.suffix == ".png":
            folders.setdefault(file.folder, {})[file.stem] = file
    return folders
