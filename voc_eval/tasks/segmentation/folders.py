"""Finding the folders of masks, and pairing the true mask of each image with its result."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from ...findings import Findings, Phrase, Place, Words, joined, shown
from ...formats.options import ReadOptions
from ...io.files import IMAGE_SUFFIXES, File, Source
from ...io.images import short_ids
from ...io.masks import SAVE_NUMBERS
from ...io.text import clean
from ...loading.folders import year_in
from ...loading.image_sets import choose_images, lists_in, no_such_set
from ...output import counted
from . import folders as mask_folders

RESULTS_FOLDER = re.compile(r"(?P<competition>comp[56])_(?P<set>.+)_cls", re.IGNORECASE)
_LISTS = "ImageSets/Segmentation"


class MaskFolder(NamedTuple):
    """A folder in a source, and what its path says."""

    source: Source
    path: str  # "" for the source itself
    name: str
    year: int | None
    competition: str | None
    set_name: str | None

    @classmethod
    def at(cls, source: Source, path: str) -> "MaskFolder":
        whole = Path(os.path.abspath(source.folder or source.name), path)  # noqa: PTH100 (keeps links)
        if named := RESULTS_FOLDER.fullmatch(whole.name):
            year, competition = year_in(whole.parent.parent.name), named["competition"].lower()
            return cls(source, path, whole.name, year, competition, named["set"])
        return cls(source, path, whole.name, year_in(whole.parent.name), None, None)

    @property
    def label(self) -> str:
        return f"{self.source.name.rstrip('/')}/{self.path}" if self.path else self.source.name

    def files(self) -> list[File]:
        start = f"{self.path}/" if self.path else ""
        return [file for file in self.source.files if file.path.startswith(start)]


def truth_folders(source: Source) -> list[MaskFolder]:
    """Return each SegmentationClass, or else the source itself."""
    folders = _folders(source)
    if found := [folder for folder in folders if folder.name.lower() == "segmentationclass"]:
        return found
    if objects := [folder for folder in folders if folder.name.lower() == "segmentationobject"]:
        cause = "its masks number the objects, not their classes"
        raise Place(objects[0].label).error(
            "wrong-task", cause, "Use the SegmentationClass folder."
        )
    return [MaskFolder.at(source, "")]


def truth_folder(folders: Sequence[MaskFolder], year: int | None) -> MaskFolder:
    """The year in the results' path chooses among the folders of a VOCdevkit."""
    return _the_one([folder for folder in folders if year and folder.year == year] or folders, "")


def results_folder(
    source: Source,
    findings: Findings,
    *,
    year: int | None,
    competition: str | None,
    set_name: str | None,
    options: Words,
) -> MaskFolder:
    """Return the folder such as comp5_val_cls that fits best, or else the source itself."""
    folders = [folder for folder in _folders(source) if folder.competition]
    for field, wanted in (("competition", competition), ("set_name", set_name), ("year", year)):
        folders = [f for f in folders if wanted and getattr(f, field) == wanted] or folders
    chosen = _the_one(
        folders or [MaskFolder.at(source, "")], Phrase(", or choose with {}", options)
    )
    others = [
        folder.label
        for folder in _folders(source)
        if chosen.path and not f"{folder.path}/".startswith(f"{chosen.path}/")
    ]
    if others:
        message = (
            f"Only {chosen.name} was read as results, and the PNG files in other folders were "
            "skipped"
        )
        findings.warn("unread-folder", message, others, len(others))
    return chosen


def _folders(source: Source) -> list[MaskFolder]:
    paths = sorted({file.folder for file in source.having(".png")})
    return [MaskFolder.at(source, path) for path in paths]


def _the_one(folders: Sequence[MaskFolder], otherwise: Words) -> MaskFolder:
    if len(folders) > 1:
        source, paths = folders[0].source, [folder.path or "." for folder in folders[:10]]
        cause = f"it contains several folders of masks: {', '.join(paths)}"
        remedy = Phrase(
            "{} one of them{}.", "Give" if source.folder else "Unpack it and give", otherwise
        )
        raise Place(source.name).error("several-sets", cause, remedy)
    return folders[0]


def masks_by_image(folder: MaskFolder, findings: Findings) -> dict[str, File]:
    """Return the PNGs in the folder and below it, by their stems."""
    files, masks = folder.files(), dict[str, File]()
    for file in files:
        if file.suffix == ".png" and masks.setdefault(clean(file.stem), file) is not file:
            first = masks[clean(file.stem)]
            cause = f"{first.path} and {file.path} are masks of the same image"
            remedy = "Give a folder that contains one mask for each image."
            raise Place(folder.source.name).error("repeated-image", cause, remedy)
    if not masks:
        cause = "it contains no PNG mask" + (
            f", only files such as {files[0].path}" if files else ""
        )
        raise Place(folder.label).error("no-masks", cause, f"Check the path. {SAVE_NUMBERS}")
    others = [f.label for f in files if f.suffix in IMAGE_SUFFIXES and clean(f.stem) not in masks]
    if others:
        findings.warn("unread-file", "Skipped images that are not PNG files", others, len(others))
    return masks


def require_masks(
    ids: Sequence[str], masks: Iterable[str], where: str, remedy: Words, findings: Findings
) -> None:
    """Refuse the images that have no mask."""
    known, spare = set(masks), set(masks).difference(ids)
    missing = [image for image in ids if image not in known]
    if spare and len(missing) == len(ids):
        remedy = joined(
            [
                f"Masks must be named ID.png, but those here have names like {shown(min(spare))}.",
                remedy,
            ]
        )
    errors = (
        Place(where).error("missing-image", f"there is no mask {shown(f'{image}.png')}", remedy)
        for image in missing
    )
    findings.refuse_all(errors, len(missing))


def image_sets(folder: MaskFolder) -> dict[str, File]:
    """Return the lists of the VOC folder around the masks."""
    if folder.path:
        return lists_in(folder.source, f"{folder.path.rpartition('/')[0]}/{_LISTS}".lstrip("/"))
    # SegmentationClassAug shares the lists too.
    inside = folder.name.lower().startswith("segmentationclass")
    return lists_in(folder.source, f"../{_LISTS}" if inside else _LISTS)


class MaskPairs(NamedTuple):
    files: list[tuple[File, File]]  # truth, result
    truth: str  # what was read, in words
    results: str


def pair_masks(
    truth: Source,
    results: Source,
    competition: str | None,
    options: ReadOptions,
    findings: Findings,
) -> MaskPairs:
    given, candidates = options.image_set, mask_folders.truth_folders(truth)
    predicted = mask_folders.results_folder(
        results,
        findings,
        year=candidates[0].year if len(candidates) == 1 else None,
        competition=competition,
        set_name=Path(given).stem if isinstance(given, str | os.PathLike) else None,
        options=Phrase("{competition} and {image_set}"),
    )
    if competition and predicted.competition != competition:
        cause = f"it contains no folder {competition}_SET_cls"
        raise Place(results.name).error("no-masks", cause, Phrase("Remove {competition}."))
    labelled = mask_folders.truth_folder(candidates, predicted.year)
    true_masks, result_masks = (masks_by_image(side, findings) for side in (labelled, predicted))
    lists = mask_folders.image_sets(labelled)
    selection = choose_images(lists.get, predicted.set_name, options, findings)
    if selection.split:
        raise no_such_set(truth.name, selection.split, lists)
    listed = selection.listed and short_ids(selection.listed.ids)
    ids, words = listed or list(true_masks), selection.words if listed else "every mask"

    remedy = Phrase("Check {image_set}, or give the folder that contains the masks of this set.")
    require_masks(ids, true_masks, labelled.label, remedy, findings)
    names = f", or one of: {', '.join(lists)}" if lists else ""
    remedy = Phrase(
        "Write a result for every image, or score fewer with {image_set:FILE}{}.", names
    )
    require_masks(ids, result_masks, predicted.label, remedy, findings)
    if spare := sorted(result_masks.keys() - ids):
        reason = "are not in the image set" if listed else "have no ground-truth mask"
        message = f"Some results were not scored, because their images {reason}"
        findings.warn("unknown-image", message, spare, len(spare))
    return MaskPairs(
        [(true_masks[image], result_masks[image]) for image in ids],
        f"Masks in {labelled.label}: {words} ({counted(len(ids), 'image')})",
        f"Masks in {predicted.label}",
    )
