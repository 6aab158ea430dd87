"""Pairing the true mask of each image with its result."""

import os
from pathlib import Path
from typing import NamedTuple

from ...findings import Findings, Phrase, Place
from ...formats.options import ReadOptions
from ...io.files import File, Source
from ...io.image_names import short_ids
from ...loading.image_sets import choose_images, no_such_set
from ...output import counted
from . import folders as mask_folders
from .folders import masks_by_image, require_masks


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
        cause = f"it holds no folder {competition}_SET_cls"
        raise Place(results.name).error("no-masks", cause, Phrase("Leave out {competition}."))
    labelled = mask_folders.truth_folder(candidates, predicted.year)
    true_masks, result_masks = (masks_by_image(side, findings) for side in (labelled, predicted))
    lists = mask_folders.image_sets(labelled)
    selection = choose_images(lists.get, predicted.set_name, options, findings)
    if selection.split:
        raise no_such_set(truth.name, selection.split, lists)
    listed = selection.listed and short_ids(selection.listed.ids)
    ids, words = listed or list(true_masks), selection.words if listed else "every mask"

    remedy = Phrase("Check {image_set}, or name the folder that holds the masks of this set.")
    require_masks(ids, true_masks, labelled.label, remedy, findings)
    names = f", or one of: {', '.join(lists)}" if lists else ""
    remedy = Phrase(
        "Write a result for every image, or score fewer with {image_set:FILE}{}.", names
    )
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
