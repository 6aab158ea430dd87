"""Putting the detections on the images of the ground truth."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..dataset import GroundTruth
from ..dataset.declared import Declared
from ..dataset.pairing import positions_in
from ..findings import Findings, InputError, Phrase, Place, Words, shown
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.images import is_image_file
from .image_index import AMBIGUOUS, UNKNOWN, Index, Lookup, find_images

_LAST_NUMBER = re.compile(r"\d{1,18}(?=(\.[a-zA-Z]\w*)?$)")


def detection_images(
    raw: RawAnnotations, truth: GroundTruth, context: ReadContext
) -> RawAnnotations:
    """Images that are added as background come after the truth's own."""
    for name, error in raw.unread.items():  # a note may lie among the files, but not for an image
        if name in truth.image_ids:
            context.findings.refuse(error)
        else:
            context.findings.unread(str(error.file))
    names, found = look_up(raw, truth.image_ids, truth.file_names, truth._origin.declared)
    outside = _outside_the_set(names, found, truth)
    for n in outside:
        found.positions[n] = UNKNOWN
    for n in found.contested:
        found.positions[n] = AMBIGUOUS
    note_inexact(found, names, context.findings)
    positions, images = np.array(found.positions, np.int32), list(truth.image_ids)
    if found.missing:
        added = _resolve_missing(raw, names, found, outside, truth, context)
        positions[added] = len(images) + np.arange(len(added))
        images += [names[n] for n in added]
    sizes = None
    if raw.sizes is not None:
        sizes = np.full((len(images), 2), np.nan)
        sizes[positions[positions >= 0]] = raw.sizes[positions >= 0]
    same = np.array_equal(positions, np.arange(len(positions)))
    image = raw.image if same else positions.take(raw.image)
    raw = replace(raw, images=images, image=image, sizes=sizes, file_names=None)
    return raw.keep(image >= 0) if found.missing and (image < 0).any() else raw


def look_up(
    raw: RawAnnotations,
    ids: Sequence[str],
    files: Sequence[str] | None,
    declared: Declared,
) -> tuple[Sequence[str], Lookup]:
    """Return the names by which the detections' images were sought, and where they are."""
    if raw.declared.is_data_set:
        positions = positions_in(ids, raw.images)
        if positions.min(initial=0) >= 0 or positions[raw.image].min(initial=0) >= 0:
            return raw.images, Lookup(ids, positions.tolist())
    own, former_names = (
        raw.file_names if raw.declared.images_are_ids else None,
        declared.former_names,
    )
    if own and all(own):
        # Two files with their own tables agree on names, and on ids only by chance.
        theirs = dict(zip(ids, files or (), strict=False))
        if not all(theirs.get(key) == name for key, name in zip(raw.images, own, strict=True)):
            found = find_images(own, ids, files, False, former_names)
            if len(found.missing) < len(own) or (
                raw.declared.lists_empty_images and all(files or [""])
            ):
                return own, found
    # "5.jpg" is an image's name even as an image_id, and need not be the image with the id 5.
    are_ids = raw.declared.images_are_ids and not any(map(is_image_file, raw.images[:1]))
    return raw.images, find_images(raw.images, ids, files, are_ids, former_names)


def note_inexact(found: Lookup, names: Sequence[str], findings: Findings) -> None:
    renamed = range(len(names) if found.renamed else 0)
    for kind, rows, message in (
        (
            "loose-image-id",
            found.loose,
            "although they differ in leading zeros, underscores or case",
        ),
        ("moved-image", found.moved, "although their folders differ"),
        (
            "renamed-image",
            renamed,
            "by their names before export. The export may have resized the images",
        ),
    ):
        if matched := [n for n in rows if found.positions[n] >= 0]:
            examples = (f"{names[n]} as {found.table[found.positions[n]]}" for n in matched)
            findings.warn(kind, f"Image ids were matched {message}", examples, len(matched))


def _outside_the_set(names: Sequence[str], found: Lookup, truth: GroundTruth) -> set[int]:
    """Return the names of images that are annotated, and that the image set leaves out."""
    if not (left_out := truth._origin.left_out):
        return set()
    uncertain = [n for n, at in enumerate(found.positions) if at == UNKNOWN or "/" in names[n]]
    if not uncertain:
        return set()
    there = Index(left_out).find_all([names[n] for n in uncertain])
    inexact = {*there.loose, *there.moved}
    return {
        n
        for k, (n, at) in enumerate(zip(uncertain, there.positions, strict=True))
        if at != UNKNOWN
        # train/1.jpg is not the scored 1.jpg, if the images left out have just that path.
        and (
            found.positions[n] == UNKNOWN or (at >= 0 and k not in inexact and "/" in left_out[at])
        )
    }


def _resolve_missing(
    raw: RawAnnotations,
    names: Sequence[str],
    found: Lookup,
    outside: set[int],
    truth: GroundTruth,
    context: ReadContext,
) -> list[int]:
    """Refuse or skip the detections on images that are not scored. Returns those to add."""
    findings, policy = context.findings, context.options.unknown_images
    counts = np.bincount(raw.image, minlength=len(names))
    missing = [n for n in found.missing if counts[n]]
    ambiguous = [n for n in missing if found.positions[n] == AMBIGUOUS]
    left_out = [n for n in missing if n in outside]
    unknown = [n for n in missing if found.positions[n] == UNKNOWN and n not in outside]
    shift = _off_by_one(names, found) if unknown else ""
    if shift and policy:
        remedy = "Use the same image numbers in the ground truth and the detections."
        findings.refuse(Place(raw.place(0).file).error("off-by-one", f"the {shift}", remedy))
    place = raw.first_places(raw.image)
    for rows, kind, what in (
        (ambiguous, "ambiguous-image", "whose names match several images"),
        (left_out, "unknown-image", "outside the image set" + (", or unknown" if unknown else "")),
        (unknown, "unknown-image", f"that {context.truth_is} does not list"),
    ):
        if rows and (policy == "skip" or (policy and rows is left_out)):
            examples = (names[n] for n in rows)
            findings.skip(kind, f"detections on images {what}", examples, int(counts[rows].sum()))
        elif rows and not (policy and rows is unknown):
            errors = (
                _refusal(
                    place(n), n, names, found, truth.source if n in outside else "", shift, context
                )
                for n in rows
            )
            findings.refuse_all(errors, len(rows))
    if not unknown or policy != "background":
        return []
    message = "Images that are not in the ground truth count as having no objects"
    findings.warn("background-image", message, (names[n] for n in unknown), len(unknown))
    return unknown


def _refusal(
    place: Place,
    n: int,
    names: Sequence[str],
    found: Lookup,
    outside: str,
    shift: str,
    context: ReadContext,
) -> InputError:
    """`outside` describes the scored set, if the image is annotated and not in it."""
    image = f"the image {shown(names[n])}"
    if found.positions[n] == AMBIGUOUS:
        cause = f"{image} matches several images with the same name"
        remedy: Words = Phrase(
            "Use the same paths in the ground truth and the detections, or choose a split with "
            "{image_set}."
        )
        if found.renamed:
            cause = (
                f"{image} matches several images that an export renamed, such as its augmented "
                "copies"
            )
            remedy = "Run the detector on the exported images, or export them without augmentation."
        return place.error("ambiguous-image", cause, remedy)
    if outside:
        cause = f"{image} is annotated, but is outside the image set that is scored ({outside})"
        remedy = Phrase(
            "Give {unknown_images:skip} to score only that set, or choose another {image_set}."
        )
        return place.error("unknown-image", cause, remedy)
    cause = f"{image} is not in {context.truth_is}"
    if example := next(filter(None, found.table), ""):
        names_are = f"{len(found.table):,} images have names like"
        cause += f", whose {names_are if found.table[1:] else 'only image is'} {shown(example)}"
    remedy = Phrase(
        "Check {image_set}. To continue, give {unknown_images:skip}, or "
        "{unknown_images:background} if such images have no objects."
    )
    if shift:
        cause += f", and the detections' {shift}"
        remedy = Phrase(
            "Use the same image numbers in both inputs. If the numbers are correct, give "
            "{unknown_images:skip}."
        )
    elif len(found.missing) == len(names) > 1:  # leaving them out would leave nothing
        cause += f". None of the {len(names):,} images with detections was found"
        remedy = Phrase(
            "Use the same image names in the ground truth and the detections, or choose their "
            "split with {image_set}."
        )
    return place.error("unknown-image", cause, remedy)


def _off_by_one(names: Sequence[str], found: Lookup) -> str:
    """Say so if all the names would fit with their last number changed by one."""
    if not 2 < len(names) > len(found.missing):
        return ""
    for step, word in ((-1, "higher"), (1, "lower")):

        def shifted(number: re.Match[str], step: int = step) -> str:
            return f"{int(number[0]) + step:0{len(number[0])}}"

        others = [_LAST_NUMBER.sub(shifted, name) for name in names]
        if not Index(found.table).find_all(others).missing:
            return f"image numbers look off by one: each is one {word} than it should be"
    return ""
