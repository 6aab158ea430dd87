"""Pairing the true mask of each image with its result."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...findings import Findings, Place
from ...formats.options import ReadOptions
from ...io.files import File, Source, is_file
from ...io.image_names import short_ids
from ...loading.image_sets import read_image_set
from ...output import counted
from . import folders as mask_folders
from .folders import MaskFolder, masks_by_image, require_masks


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
        flags="--competition and --image-set",
    )
    if competition and predicted.competition != competition:
        cause = f"it holds no folder {competition}_SET_cls"
        raise Place(results.name).error("no-masks", cause, "Leave out --competition.")
    labelled = mask_folders.truth_folder(candidates, predicted.year)
    true_masks, result_masks = (masks_by_image(side, findings) for side in (labelled, predicted))
    listed, words = _listed(labelled, predicted.set_name, options, findings)
    ids = listed or list(true_masks)

    remedy = "Check --image-set, or name the folder that holds the masks of this set."
    require_masks(ids, true_masks, labelled.label, remedy, findings)
    remedy = f"Write a result for every image, or score fewer with {_ways(labelled)}."
    require_masks(ids, result_masks, predicted.label, remedy, findings)
    if spare := sorted(result_masks.keys() - ids):
        reason = "are not in the image set" if listed else "have no true mask"
        message = f"Results were not scored, as their images {reason}"
        findings.warn("unknown-image", message, spare, len(spare))
    return MaskPairs(
        [(true_masks[image], result_masks[image]) for image in ids],
        f"Masks in {labelled.label}: {words} ({counted(len(ids), 'image')})",
        f"Masks in {predicted.label}",
    )


def _listed(
    folder: MaskFolder, suggested: str | None, options: ReadOptions, findings: Findings
) -> tuple[list[str] | None, str]:
    """Return the images to score, or None for all, and the choice in words."""
    source: File | Sequence[str | int] | None
    if (given := options.image_set) is None:
        if not (suggested and (source := mask_folders.list_named(folder, suggested))):
            return None, "every mask"
        words = f"image set {suggested}, which the results folder names"
    elif isinstance(given, str | os.PathLike):
        name = os.fspath(given)
        source = File.at(name) if is_file(name) else mask_folders.list_named(folder, name)
        if source is None:
            cause = f"there is no image set or file {name!r}"
            raise Place(folder.source.name).error("image-set", cause, f"Give {_ways(folder)}.")
        words = f"image set {name}"
    else:
        source, words = given, "the images given"
    listed = read_image_set(source, encoding=options.encoding, findings=findings)
    return short_ids(listed.ids), words


def _ways(folder: MaskFolder) -> str:
    names = mask_folders.list_names(folder)
    return "--image-set FILE" + f", or one of: {', '.join(names)}" * bool(names)
