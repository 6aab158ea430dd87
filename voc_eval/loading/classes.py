"""From the classes as written to one table of names."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..dataset import GroundTruth
from ..dataset.declared import VISDRONE_UNSCORED, Declared
from ..findings import Phrase, Place, shown
from ..formats.column_map import columns_remedy
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.files import File
from ..io.text import all_numbers, whole_number
from .class_numbers import (
    CategoryIds,
    OwnList,
    are_names,
    class_list,
    classes_by_id,
    from_usual_start,
    is_numbered,
    name_numbers,
    named,
)
from .text_files import classes_in

_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])")


def truth_classes(raw: RawAnnotations, own_list: OwnList, context: ReadContext) -> RawAnnotations:
    """Name and order the classes: by number where they have one, and otherwise by name."""
    if raw.declared.classes_are == "none":
        raw = _all_of_class("object", raw, context).declaring(classes_are="names")
    unnamed = all_numbers(raw.classes) or (not raw.classes and raw.declared.usual_classes)
    if raw.declared.classes_are != "table" and unnamed:
        raw = _by_number(raw, own_list, context)
    names = _resolve_similar(_new_names(raw.classes, context), [], raw, context, raw.declared)
    if names != list(raw.classes) or context.options.rename:
        raw = _renamed_truth(raw, names, context)
    ordered = raw.declared.is_data_set and not context.options.rename
    if ordered or raw.category_ids or raw.declared.classes_are == "table":
        return raw
    return raw.on_classes(sorted(raw.classes))


def _by_number(raw: RawAnnotations, own_list: OwnList, context: ReadContext) -> RawAnnotations:
    listed = from_usual_start(class_list(own_list, context), raw) or raw.declared.usual_classes
    table = listed or {n: str(n) for n in sorted(whole_number(c) or 0 for c in raw.classes)}
    if are_names(raw, table) and any(str(n) != name for n, name in table.items()):
        return raw
    raw = named(raw, {str(n): name for n, name in table.items()}, 0, context)
    raw = _with_unfindable_named(raw, lambda name: table.get(whole_number(name) or 0, name))
    ids = CategoryIds.of(dict(table.items())) or None
    raw = replace(raw.on_classes(list(dict.fromkeys(table.values()))), category_ids=ids)
    return raw.declaring(classes_are="table") if listed else raw


def _renamed_truth(raw: RawAnnotations, names: list[str], context: ReadContext) -> RawAnnotations:
    new = context.options.new_names() | dict(zip(raw.classes, names, strict=True))
    if labels := raw.labels:
        labels = labels._replace(
            checked=[(image, new.get(name, name)) for image, name in labels.checked],
            incomplete=[(image, new.get(name, name)) for image, name in labels.incomplete],
            frequency={new.get(name, name): value for name, value in labels.frequency.items()},
        )
    raw = _with_unfindable_named(raw, lambda name: new.get(name, name))
    numbered = classes_by_id(raw.category_ids, raw.classes)
    ids = CategoryIds.of({key: new.get(name, name) for key, name in numbered.items()}) or None
    return replace(raw.renamed(names), labels=labels, category_ids=ids)


def _with_unfindable_named(raw: RawAnnotations, rename: Callable[[str], str]) -> RawAnnotations:
    if not (own := raw.declared.unfindable):
        return raw
    return raw.declaring(unfindable=own._replace(classes=list(map(rename, own.classes))))


def detection_classes(
    raw: RawAnnotations, truth: GroundTruth, own_list: OwnList, context: ReadContext
) -> tuple[RawAnnotations, dict[str, str]]:
    """Put the detections on the truth's classes, followed by those that only they have.

    Also returns the number that each name was written as, if they were numbers.
    """
    known, renamed = list(truth.class_names), False
    before, written = raw.classes, raw.classes if is_numbered(raw) else ()
    for name, (shorter, error) in raw.suspect_classes.items():
        if _new_names([name], context)[0] not in known and (not shorter or shorter in known):
            context.findings.refuse(error)
    if raw.declared.classes_are == "none":
        raw, renamed = _all_of_class(_only_class(raw, truth, context), raw, context), True
    elif written:
        raw, renamed = name_numbers(raw, truth, own_list, context)
    names = list(raw.classes) if renamed else _new_names(raw.classes, context)
    if len(raw) and all_numbers(known) and not all_numbers(names) and set(known).isdisjoint(names):
        cause = f"the detections have class names, but {context.truth_is} has only class numbers"
        error = raw.place(0).error("class-list", cause, Phrase("Name them with {classes:FILE}."))
        context.findings.refuse(error)
    names = _resolve_similar(names, known, raw, context, truth._origin.declared)
    numbers = dict(zip(names, written, strict=False))
    if raw.declared.classes_are == "table":
        numbers = {name: str(n) for n, name in (raw.declared.usual_classes or {}).items()}
    # A class without a box counts if it has a results file, and not if a table merely lists it.
    own: set[str] = set()
    if raw.declared.classes_are == "files" or raw.declared.is_data_set:
        borrowed = {*raw.declared.borrowed_classes}
        if raw.declared.is_data_set:
            borrowed.update(truth._origin.declared.borrowed_classes)
        own = {new for old, new in zip(before, names, strict=True) if old not in borrowed}
    raw = raw.renamed(names).declaring(borrowed_classes=[*{*known} - own], usual_classes=None)
    if extra := set(raw.classes).difference(known):
        extra &= {*own, *(raw.classes[n] for n in np.flatnonzero(np.bincount(raw.label)).tolist())}
    # VisDrone's limits count the lines of its unscored classes too.
    unscored = (
        extra & {*VISDRONE_UNSCORED} if truth._origin.declared.benchmark == "visdrone" else set()
    )
    if extra and context.options.unknown_classes == "skip":
        raw, extra = raw.on_classes([*known, *sorted(unscored)]), extra - unscored
        if count := int((raw.label < 0).sum()):
            what = f"detections whose class is not in {context.truth_is}"
            context.findings.skip("unknown-class", what, sorted(extra), count)
        return raw.keep(raw.label >= 0), numbers
    order = raw.classes if raw.declared.is_data_set else sorted(extra)
    return raw.on_classes(known + [name for name in order if name in extra]), numbers


def name_by_files(
    raw: RawAnnotations, files: Sequence[File], truth: GroundTruth, context: ReadContext
) -> RawAnnotations:
    """Give VOC results the classes that their files are named after."""
    names, first = classes_in(files, truth.class_names), dict[str, File]()
    for name, file in zip(names, files, strict=True):
        if first.setdefault(name, file) is not file:
            cause = f"this file and {first[name].label} both contain the class {name!r}"
            remedy = "Keep only the results of one run and one image set in each folder."
            context.findings.refuse(Place(file.label).error("repeated-class", cause, remedy))
    return raw.renamed(names)


def _only_class(raw: RawAnnotations, truth: GroundTruth, context: ReadContext) -> str:
    annotated = [truth.class_names[n] for n in np.flatnonzero(np.bincount(truth.label)).tolist()]
    if len(names := annotated or truth.class_names) > 1 and len(raw):
        cause = f"there is no class column, but {context.truth_is} has several classes"
        raise Place(raw.place(0).file).error("columns", cause, columns_remedy(context))
    return names[0] if names else "object"


def _all_of_class(name: str, raw: RawAnnotations, context: ReadContext) -> RawAnnotations:
    if len(raw):
        context.findings.warn(
            "no-class", f"{raw.place(0).file} has no classes, so every box gets the class {name!r}"
        )
    return replace(raw, classes=[name] * len(raw.classes))


def _new_names(names: Sequence[str], context: ReadContext) -> list[str]:
    new = context.options.new_names()
    context.used.update(f"rename {name}" for name in new.keys() & names)
    return [new.get(name, name) for name in names]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _spelling(name: str) -> str:
    return _BETWEEN_WORDS.sub("", _folded(name))


def _resolve_similar(
    names: list[str],
    known: Sequence[str],
    raw: RawAnnotations,
    context: ReadContext,
    truth: Declared,
) -> list[str]:
    """Refuse or merge names that differ only in case, or in what stands between their words."""
    usual = "merge" if truth.benchmark == "kitti" else None  # its devkit ignores case
    policy, exact = context.options.similar_classes or usual, set(known)
    if policy == "keep" or exact.issuperset(names):
        return names
    first = {_spelling(name): name for name in reversed(known)}
    resolved = list(names)
    for code, name in enumerate(names):
        if name in exact or (other := first.setdefault(_spelling(name), name)) == name:
            continue
        spacing = _folded(name) != _folded(other)
        # A framework may have replaced the spaces to make a file name.
        in_file_name = (
            raw.declared.classes_are == "files"
            and name == re.sub(r"\s", "_", other)
            and other not in names
        )
        if policy == "merge" or in_file_name:
            resolved[code] = other
            context.findings.remark(f"{shown(name)} read as {shown(other)}")
        elif not context.is_detections and (
            raw.category_ids or spacing or raw.declared.is_data_set
        ):
            message = "Classes with nearly the same name are scored separately"
            advice = Phrase("To merge them, give {similar_classes:merge}.")
            context.findings.warn(
                "similar-classes", message, [f"{name} and {other}"], advice=advice
            )
        elif (rows := raw.label == code).any() or raw.declared.classes_are == "files":
            place = raw.place(int(rows.argmax())) if rows.any() else Place(raw.declared.format)
            cause = f"the class {shown(name)} differs from {shown(other)} only in case or spacing"
            remedy = Phrase(
                "If they are the same class, give {rename:{}} or {similar_classes:merge}. If they "
                "are different, give {similar_classes:keep}.",
                f"{name}={other}",
            )
            context.findings.refuse(place.error("similar-classes", cause, remedy))
    return resolved
