"""Which of the annotated images are scored, and which images without annotations are added."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..dataset import Detections, GroundTruth
from ..findings import Phrase, Words, shown
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.images import bare, last_part
from .class_numbers import OwnList
from .image_index import AMBIGUOUS, UNKNOWN, Lookup, find_images
from .image_sets import ImageSet, Selection, no_such_set, spellings, split_of
from .images import look_up, note_inexact


@dataclass(frozen=True, eq=False, repr=False)
class Side:
    """The ground truth or the detections as they were read, and what lies around them."""

    raw: RawAnnotations
    name: str
    data: GroundTruth | Detections | None = None  # if a data set was given
    files: Sequence[File] = ()
    class_list: OwnList = lambda: None
    selection: str = Selection().words
    left_out: Sequence[str] = ()  # annotated images outside the selection
    unlabelled: Sequence[str] = ()  # image files that were added as images without objects
    image_files: Callable[[], Sequence[File]] = tuple
    image_folder: Path | None = None
    year: int | None = None


def selected(side: Side, selection: Selection, context: ReadContext) -> Side:
    """Narrow the ground truth to a list, or to a split that it declares."""
    declared = side.raw.declared
    if selection.listed:
        return _narrowed(side, _listed(side.raw, selection.listed, context), selection.words)
    if selection.split is None:
        return side
    wanted = spellings(selection.split)
    marks = (declared.splits.get(image, "").lower() for image in side.raw.images)
    if not (chosen := [n for n, split in enumerate(marks) if split in wanted]):
        known = [*declared.splits.values(), *declared.image_sets]
        raise no_such_set(side.name, selection.split, known)
    return _narrowed(side, side.raw.on_images(chosen), selection.words)


def _narrowed(side: Side, raw: RawAnnotations, words: str) -> Side:
    kept, names = set(raw.images), side.raw.file_names or side.raw.images
    pairs = zip(side.raw.images, names, strict=True)
    left_out = [name for image, file in pairs if image not in kept for name in {image, file}]
    if left_out and raw.declared.classes_are != "table":  # the others may have more classes
        raw = raw.without_unused_classes()
    raw = raw.declaring(splits={}, image_sets={})  # the choice is made
    return replace(side, raw=raw, selection=words, left_out=[*side.left_out, *left_out])


def splits_in(truth: RawAnnotations) -> list[str]:
    """Return the splits that there are to choose from."""
    splits = sorted({*truth.declared.splits.values()} - {""})
    return splits if len(splits) > 1 else []


def detected_split(
    truth: RawAnnotations, found: RawAnnotations, context: ReadContext
) -> str | None:
    """Return the split that holds all the detections, "" for several, or None if it is unknown."""
    if not splits_in(truth):
        return None
    positions = look_up(found, truth.images, truth.file_names, truth.declared)[1].positions
    if not found.declared.lists_seen_images:
        positions = [positions[n] for n in np.flatnonzero(np.bincount(found.image)).tolist()]
    detected = {*positions} - {UNKNOWN if context.options.unknown_images == "skip" else None}
    if not detected or min(detected) < 0:
        return None
    splits = {truth.declared.splits.get(truth.images[position], "") for position in detected}
    return min(splits) if len({spellings(split) for split in splits}) == 1 else ""


def choose_split(side: Side, split: str | None, context: ReadContext) -> Side:
    """Of several splits, take the one that holds all the detections."""
    if split:
        message = f"All detections are in the split {split}, so only that is scored"
        context.findings.warn("several-splits", message)
        return selected(side, Selection(f"split {split}", split=split), context)
    if splits := splits_in(side.raw):
        message = f"{side.name} holds several splits, and all are scored"
        advice = Phrase("To choose one, give {image_set}.")
        context.findings.warn("several-splits", message, splits, len(splits), advice)
    return side


def _listed(raw: RawAnnotations, wanted: ImageSet, context: ReadContext) -> RawAnnotations:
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
        remedy: Words = Phrase(
            "Correct the list, or give {unknown_images:background} if such images have no "
            "objects, or {unknown_images:skip} to leave them out."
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


def unlabelled_images(
    raw: RawAnnotations, files: Sequence[File], context: ReadContext
) -> list[str]:
    """YOLO and CSV have no record of an image without objects."""
    paths = [file.path for file in files]
    found = find_images(paths, raw.images, raw.file_names, are_ids=False)
    empty = [path for path, at in zip(paths, found.positions, strict=True) if at == UNKNOWN]
    if len(empty) == len(paths):
        return []
    orphans = sorted({*range(len(raw.images))} - {*found.positions})
    if orphans and raw.layout == "cxcywh" and AMBIGUOUS not in found.positions:
        message = "Labels without an image count here, where Ultralytics leaves them out"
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
