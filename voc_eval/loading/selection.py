"""Which of the annotated images are scored, and which images without annotations are added."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..dataset import Detections, GroundTruth
from ..dataset.declared import ImageChoice
from ..dataset.pairing import positions_in
from ..findings import InputError, Phrase, Place, Words, shown
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.images import bare, last_part
from .class_numbers import OwnList
from .image_index import AMBIGUOUS, UNKNOWN, Lookup, find_images
from .image_sets import ImageSet, Selection, no_such_set, read_image_set, spellings, split_of
from .images import look_up, note_inexact

# For each kind of spare image: how the rest is called, and the warning if they are scored.
_SPARE = {
    "label-without-picture": (
        "without the labels that have no image file",
        "Labels without an image file are scored here, but Ultralytics skips them",
    ),
    "same-name": (
        "without the accidental copies",
        "Some annotations look like accidental copies of others, but count as separate images",
    ),
}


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
        gone = {*side.raw.classes, *raw.declared.borrowed_classes} - {*raw.classes}
        raw = raw.declaring(borrowed_classes=sorted(gone))
    spare = {kind: [i for i in ids if i in kept] for kind, ids in raw.declared.spare.items()}
    raw = raw.declaring(splits={}, spare=spare)
    return replace(side, raw=raw, selection=words, left_out=[*side.left_out, *left_out])


def is_open(side: Side) -> bool:
    """Whether the ground truth has splits, lists or spare images that the detections may choose."""
    declared = side.raw.declared
    lists = declared.image_sets and side.selection == Selection().words
    return bool(_splits_in(side.raw) or lists or any(declared.spare.values()))


def _splits_in(truth: RawAnnotations) -> list[str]:
    splits = sorted({*truth.declared.splits.values()} - {""})
    return splits if len(splits) > 1 else []


def detected_images(side: Side, found: RawAnnotations, context: ReadContext) -> ImageChoice | None:
    """Return the images that the detections were made on, or None if they show nothing of it."""
    truth, seen = side.raw, found.declared.seen if context.options.image_set is None else None
    if not (seen or is_open(side)):
        return None
    positions = look_up(found, truth.images, truth.file_names, truth.declared)[1].positions
    listed = {truth.images[n] for n in positions if n >= 0 and not found.declared.is_data_set}
    if not found.declared.is_batches:
        positions = [positions[n] for n in np.flatnonzero(np.bincount(found.image)).tolist()]
    known = {*positions} - {UNKNOWN if context.options.unknown_images == "skip" else None}
    if min(known, default=0) < 0:
        return None
    detected = {truth.images[position] for position in known}
    if seen and (images := _annotated(seen.images, truth)) and detected <= {*images}:
        return ImageChoice(side.selection if {*images} == {*truth.images} else seen.words, images)
    if not detected:
        return None
    words, kept, _ = _set_with(detected, side, context) or ImageChoice(side.selection, truth.images)
    for kind, spare in truth.declared.spare.items():
        if (unseen := {*spare} & {*kept}) and not unseen & (detected | listed):
            words, kept = f"{words}, {_SPARE[kind][0]}", [i for i in kept if i not in unseen]
    return ImageChoice(words, kept)


def _annotated(names: Sequence[str], truth: RawAnnotations) -> list[str]:
    found = find_images(names, truth.images, truth.file_names, True, truth.declared.former_names)
    return list(dict.fromkeys(truth.images[n] for n in found.positions if n >= 0))


def _set_with(detected: set[str], side: Side, context: ReadContext) -> ImageChoice | None:
    """Return the split or the smallest list that holds all the detections."""
    truth, splits, sets = side.raw, side.raw.declared.splits, {}
    if _splits_in(truth) and len(own := {spellings(splits.get(i, "")) for i in detected}) == 1:
        if name := min(splits.get(image, "") for image in detected):
            images = [image for image in truth.images if spellings(splits.get(image, "")) in own]
            sets[f"split {name}"] = images
    elif side.selection == Selection().words:
        for name, file in truth.declared.image_sets.items():
            with suppress(InputError):  # a list that was not requested may be empty or damaged
                listed = read_image_set(file, encoding=context.options.encoding).ids
                if detected <= {*(images := _annotated(listed, truth))}:
                    sets[f"image set {name}"] = images
    if not sets:
        return None
    name = min(sets, key=lambda name: len(sets[name]))
    if rivals := [other for other in sets if not {*sets[name]} <= {*sets[other]}]:
        cause = f"all detections are in the {name}, but also in the {rivals[0]}"
        raise Place(side.name).error("several-sets", cause, Phrase("Choose one with {image_set}."))
    if len(sets[name]) == len(truth.images):
        return None
    return ImageChoice(f"{name}, which contains all the detections", sets[name])


def with_images(side: Side, choice: ImageChoice | None, context: ReadContext) -> Side:
    """Narrow the ground truth to the choice, and warn about what it leaves open."""
    if choice and len(choice.images) < len(side.raw.images):
        rows = positions_in(side.raw.images, choice.images).tolist()
        side = _narrowed(side, side.raw.on_images(rows), choice.words)
    if splits := _splits_in(side.raw):
        message = f"{side.name} contains several splits, and all of them are scored"
        advice = Phrase("To choose one, give {image_set}.")
        context.findings.warn("several-splits", message, splits, len(splits), advice)
    for kind, spare in side.raw.declared.spare.items():
        if spare:
            context.findings.warn(kind, _SPARE[kind][1], spare, len(spare))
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
        message = f"Skipped images in {wanted.name} that have no annotation"
        context.findings.warn("unannotated-image", message, names, len(names))
    elif missing and (
        policy == "background" or (plausible and not raw.declared.lists_empty_images)
    ):
        return names
    elif missing:
        remedy: Words = Phrase(
            "Correct the list, or give {unknown_images:background} if such images have no "
            "objects, or {unknown_images:skip} to skip them."
        )
        if not plausible and found.table:
            remedy = f"Use the image names of the annotations, such as {shown(found.table[0])}."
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


def paired_with_files(side: Side) -> Side:
    """YOLO and CSV have no record of an image without objects, so the image files are that."""
    raw, paths = side.raw, [file.path for file in side.image_files()]
    found = find_images(paths, raw.images, raw.file_names, are_ids=False)
    empty = [path for path, at in zip(paths, found.positions, strict=True) if at == UNKNOWN]
    if len(empty) == len(paths):
        return side
    orphans = [raw.images[n] for n in sorted({*range(len(raw.images))} - {*found.positions})]
    if orphans and raw.layout == "cxcywh" and AMBIGUOUS not in found.positions:
        raw = raw.declaring(spare={**raw.declared.spare, "label-without-picture": orphans})
    return replace(side, raw=with_background(raw, empty), unlabelled=empty)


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
