"""Which of the annotated images are scored, and which images without annotations are added."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..findings import shown
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.image_names import bare, last_part
from .image_index import AMBIGUOUS, UNKNOWN, Lookup, find_images
from .image_sets import ImageSet, spellings, split_of
from .images import look_up, note_inexact


def select_images(raw: RawAnnotations, wanted: ImageSet, context: ReadContext) -> RawAnnotations:
    """Keep the images of the set, in its order."""
    found = find_images(wanted.ids, raw.images, raw.file_names, True, raw.declared.former_names)
    note_inexact(found, wanted.ids, context.findings)
    chosen = list(dict.fromkeys(position for position in found.positions if position >= 0))
    if len(chosen) < len(wanted.ids) - len(found.missing):
        message = f"{wanted.name} lists images more than once, and each counts once"
        context.findings.warn("repeated-image", message)
    background = _unannotated(found, wanted, raw, context)
    if chosen != list(range(len(raw.images))):
        raw = raw.on_images(chosen)
    return with_background(raw, background)


def _unannotated(
    found: Lookup, wanted: ImageSet, raw: RawAnnotations, context: ReadContext
) -> list[str]:
    """Return the listed images that have no annotation and count as empty."""
    missing, policy = found.missing, context.options.unknown_images
    names = [wanted.ids[n] for n in missing]
    # An id that is merely misspelt must not pass for an empty image.
    plausible = len(missing) < len(wanted.ids) and AMBIGUOUS not in found.positions
    if missing and policy == "skip":
        message = f"Images in {wanted.name} have no annotation, and were left out"
        context.findings.warn("unannotated-image", message, names, len(names))
    elif missing and (
        policy == "background" or (plausible and not raw.declared.lists_empty_images)
    ):
        return names
    elif missing:
        remedy = (
            "Correct the list, or give --unknown-images background if such images have no "
            "objects, or --unknown-images skip to leave them out."
        )
        if not plausible and found.table:
            remedy = (
                f"List the images as the annotations name them, such as {shown(found.table[0])}."
            )
        errors = (
            wanted.place(n).error(
                "unannotated-image",
                f"the image {shown(wanted.ids[n])} has "
                + ("several annotations" if found.positions[n] == AMBIGUOUS else "no annotation"),
                remedy,
            )
            for n in missing
        )
        context.findings.refuse_all(errors, len(missing))
    return []


def unlabelled_pictures(
    raw: RawAnnotations, pictures: Sequence[File], context: ReadContext
) -> list[str]:
    """YOLO and CSV have no record of a picture without objects."""
    paths = [file.path for file in pictures]
    found = find_images(paths, raw.images, raw.file_names, are_ids=False)
    empty = [path for path, at in zip(paths, found.positions, strict=True) if at == UNKNOWN]
    if len(empty) == len(paths):
        return []
    orphans = sorted({*range(len(raw.images))} - {*found.positions})
    if orphans and raw.layout == "cxcywh" and AMBIGUOUS not in found.positions:
        message = "Labels without a picture count here, where Ultralytics leaves them out"
        names = (raw.images[n] for n in orphans)
        context.findings.warn("label-without-picture", message, names, len(orphans))
    return empty


def with_background(raw: RawAnnotations, names: Sequence[str]) -> RawAnnotations:
    """Add images that have no objects."""
    if not names:
        return raw
    ids = [last_part(bare(name)) for name in names]
    if len({*raw.images, *ids}) < len(raw.images) + len(ids):
        ids = list(names)
    splits = (split_of(name.rpartition("/")[0]) for name in names)
    if raw.declared.splits:
        raw = raw.declaring(splits={**raw.declared.splits, **dict(zip(ids, splits, strict=True))})
    return replace(
        raw,
        images=[*raw.images, *ids],
        file_names=[*(raw.file_names or raw.images), *names],
        sizes=None if raw.sizes is None else np.vstack([raw.sizes, np.full((len(ids), 2), np.nan)]),
    )


def detected_split(truth: RawAnnotations, found: RawAnnotations, context: ReadContext) -> str:
    """Return the split that holds all the detections, or ""."""
    positions = look_up(found, truth.images, truth.file_names, truth.declared.former_names)[
        1
    ].positions
    detected = {positions[n] for n in np.flatnonzero(np.bincount(found.image)).tolist()}
    if context.options.unknown_images == "skip":
        detected.discard(UNKNOWN)
    splits = {
        truth.declared.splits.get(truth.images[position], "") if position >= 0 else ""
        for position in detected
    }
    return min(splits) if len({spellings(split) for split in splits}) == 1 else ""
