"""Which class a number means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ..dataset import GroundTruth
from ..findings import InputError, Phrase, Place, joined
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.results_names import PREDICTIONS
from ..io.text import all_numbers, whole_number
from .class_lists import ClassList, read_class_list

OwnList = Callable[[], ClassList | None]  # looks beside a side's files, when that is needed
# Of the 91 categories that COCO planned, these 80 were annotated. Models number them from 0.
COCO_IDS = [n for n in range(1, 91) if n not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


class CategoryIds(tuple[int | str, ...]):
    """One id for each class. Renaming can merge classes, so `names` keeps what every id means."""

    names: dict[int | str, str]

    @classmethod
    def of(cls, names: Mapping[int | str, str]) -> "CategoryIds":
        first = {name: key for key, name in reversed(list(names.items()))}
        ids = cls(first[name] for name in dict.fromkeys(names.values()))
        ids.names = dict(names)
        return ids


def is_numbered(raw: RawAnnotations) -> bool:
    if raw.declared.classes_are in ("ids", "table"):
        return raw.declared.classes_are == "ids"
    return all_numbers(raw.classes)


def are_names(raw: RawAnnotations, listed: ClassList) -> bool:
    """Classes may be called 1, 2 and 3. YOLO and COCO never write a name, though."""
    by_index = raw.declared.classes_are in ("ids", "positions") or (
        raw.normalised and raw.layout == "cxcywh"
    )
    return not by_index and {*raw.classes} <= {*listed.values()}


def class_list(own_list: OwnList, context: ReadContext) -> ClassList | None:
    try:
        own = own_list()
    except InputError:
        if context.options.classes is None:
            raise
        own = None
    if context.options.classes is None:
        return own
    context.used.add("classes")
    given = read_class_list(context.options.classes, context.options.encoding)
    if own and own != given and sorted(own.values()) == sorted(given.values()):
        context.findings.remark(
            "classes numbered by the data set's own list, whose order differs from the given one"
        )
        return own
    return given


def from_usual_start(listed: ClassList | None, raw: RawAnnotations) -> ClassList | None:
    """A list of VisDrone's ten classes begins at its number 1."""
    usual = raw.declared.usual_classes
    if listed and usual and not raw.declared.is_data_set and list(listed) == list(range(10)):
        return {**usual, **dict(enumerate(listed.values(), 1))}
    return listed


def classes_by_id(ids: Sequence[int | str] | None, names: Sequence[str]) -> dict[int | str, str]:
    return ids.names if isinstance(ids, CategoryIds) else dict(zip(ids or (), names, strict=False))


def truth_numbers(truth: GroundTruth) -> dict[str, str]:
    """Return the class of each number that the ground truth has."""
    return {
        str(n): name for n, name in classes_by_id(truth.category_ids, truth.class_names).items()
    }


def name_numbers(
    raw: RawAnnotations, truth: GroundTruth, own_list: OwnList, context: ReadContext
) -> tuple[RawAnnotations, bool]:
    """Also says whether the names are the truth's own, which are already renamed."""
    options, known, table = context.options, truth.class_names, truth_numbers(truth)
    offset = options.category_offset or 0
    context.used.add("category_offset")
    shifted = [_shifted(name, offset) for name in raw.classes]
    order = truth._origin.declared.category_order
    if raw.declared.classes_are == "positions" and table.keys() == {*order}:
        # MMDetection counts the categories in the order of their file.
        table = dict(zip(table, (table[key] for key in order), strict=True))
    if options.class_numbers == "positions":
        context.used.add("class_numbers")
        table = {
            key: name for key, name in table.items() if key != truth._origin.declared.root_category
        }
        return named(raw, _by_position(table, known), offset, context), True
    listed = from_usual_start(class_list(own_list, context), raw)
    if listed is None and raw.declared.usual_classes and not all_numbers(known):
        listed = (
            raw.declared.usual_classes
            if {*raw.declared.usual_classes.values()} & {*known}
            else None
        )
    # Results that fit the truth's ids, and not the list, were written for those ids.
    by_id = raw.declared.classes_are == "ids" and {*shifted} <= table.keys()
    if (
        listed
        and by_id
        and not raw.declared.counts_from_one
        and not {*shifted} <= {*map(str, listed)}
    ):
        listed = None
    given = table if listed is None else {str(n): name for n, name in listed.items()}
    if _are_coco_ids(raw, given, context):
        table = {str(key): given.get(str(n), str(n)) for n, key in enumerate(COCO_IDS)}
        context.findings.remark("classes numbered by COCO's ids")
        return named(raw, table, offset, context), listed is None
    if options.category_offset is None and _counts_from_one(raw, given, truth, context):
        context.findings.remark("classes count from 1, as in Ultralytics")
        offset, shifted = 1, [_shifted(name, 1) for name in raw.classes]
    if listed is not None:
        as_written = are_names(raw, listed) and not offset
        return raw if as_written else named(raw, given, offset, context), False
    if all(whole_number(n) is not None and table.get(n, n) == n for n in (*known, *table)):
        spelling = {_shifted(name, 0): name for name in known}  # numbers on both sides
        return replace(raw, classes=[spelling.get(name, name) for name in shifted]), False
    if options.category_offset is None and not offset and are_names(raw, dict(enumerate(known))):
        return raw, False
    from_zero = list(table) == [str(n) for n in range(len(table))]
    if table and (
        raw.declared.classes_are == "ids" or from_zero or options.category_offset is not None
    ):
        names = {name: name for name in known if whole_number(name) is None}
        return named(raw, names | table, offset, context), True
    renamed = [options.new_names().get(name, name) for name in shifted]
    if len(raw) and all_numbers(renamed) and set(known).isdisjoint(renamed):
        cause = "the classes are numbers, and no class list gives their names"
        context.findings.refuse(raw.place(0).error("class-list", cause, _unnamed(shifted, table)))
    return replace(raw, classes=shifted), False


def _counts_from_one(
    raw: RawAnnotations, table: Mapping[str, str], truth: GroundTruth, context: ReadContext
) -> bool:
    """Ultralytics' predictions.json counts from 1 since 8.3.49, and has file_name since 8.3.188."""
    numbers = {whole_number(name) for name in raw.classes}
    declared = truth._origin.declared
    if raw.declared.classes_are != "ids" or not len(raw) or {0, None} & numbers:
        return False
    from_zero = bool(table) and list(table) == [str(n) for n in range(len(table))]
    if declared.root_category or not (from_zero or truth.frame == "unit"):
        return False
    if raw.declared.counts_from_one:
        return True
    file = raw.place(0).file
    if declared.benchmark != "ultralytics" and PurePath(file).name != PREDICTIONS:
        return False
    has_names = not all_numbers(list(table.values()))  # or else the last class is not known
    if has_names and (last := max(number or 0 for number in numbers)) >= len(table):
        return last == len(table)
    cause = (
        "it is unclear whether category_id starts at 1 (since Ultralytics 8.3.49) or at 0, "
        "because neither the first class nor the last has a detection"
    )
    remedy = Phrase("Give {category_offset:1}, or {category_offset:0} for an older version.")
    context.pending = Place(file).error("class-offset", cause, remedy)
    return False


def other_numberings(truth: GroundTruth) -> dict[tuple[str, int], dict[str, str]]:
    """Return what numbers could also mean, by their `class_numbers` and `category_offset`."""
    if _has_gaps(table := truth_numbers(truth)):
        positions = _by_position(table, ())
        from_one = {_shifted(key, -1): name for key, name in positions.items()}
        return {("positions", 0): positions, ("positions", 1): from_one}
    if _are_coco_positions(table):
        return {("coco-ids", 0): dict(zip(map(str, COCO_IDS), table.values(), strict=True))}
    return {}


def _are_coco_ids(raw: RawAnnotations, table: Mapping[str, str], context: ReadContext) -> bool:
    """Ultralytics numbers COCO's classes from 0 in its labels, and by their ids in its results."""
    if context.options.class_numbers == "coco-ids":
        fits = bool(table) and table.keys() <= set(map(str, range(len(COCO_IDS))))
        context.used.update(["class_numbers"] * fits)
        return fits
    numbers = {whole_number(name) or 0 for name in raw.classes}
    return (
        context.options.category_offset is None
        and _are_coco_positions(table)
        and (table["0"], table["79"]) == ("person", "toothbrush")
        and numbers <= set(COCO_IDS)
        and max(numbers, default=0) > len(COCO_IDS)  # so they are not positions, from 0 or from 1
    )


def _are_coco_positions(table: Mapping[str, str]) -> bool:
    return list(table) == [str(n) for n in range(len(COCO_IDS))]


def _has_gaps(table: Mapping[str, str]) -> bool:
    numbers = [n for n in map(whole_number, table) if n is not None]
    return bool(numbers) and max(numbers) - min(numbers) >= len(numbers)


def _by_position(table: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    return {str(n): name for n, name in enumerate(table.values() if table else names)}


def _shifted(name: str, offset: int) -> str:
    return name if (value := whole_number(name)) is None else str(value - offset)


def named(
    raw: RawAnnotations, table: Mapping[str, str], offset: int, context: ReadContext
) -> RawAnnotations:
    """Replace each number by its name, and refuse or skip those that have none."""
    written, field = raw.classes, "category_id" if raw.declared.classes_are == "ids" else "class"
    names = [table.get(_shifted(name, offset), "") for name in written]
    unknown = [code for code, name in enumerate(names) if not name]
    if unknown and (rows := np.isin(raw.label, unknown)).any():
        unknown = sorted(set(raw.label[rows].tolist()))
        if context.options.unknown_classes == "skip":
            examples = (f"{field} {written[code]}" for code in unknown)
            count = int(rows.sum())
            context.findings.skip(
                "unknown-class", "boxes whose class is not in the class list", examples, count
            )
        else:
            place, remedy = raw.first_places(raw.label), _unlisted(written, table, context)
            numbers = [n for n in map(whole_number, table) if n is not None]
            span = f", which go from {min(numbers)} to {max(numbers)}" if numbers else ""
            fault = f"{f' minus {offset}' if offset else ''} is not one of the classes{span}"
            errors = (
                place(code).error("unknown-class", f"{field} {written[code]}{fault}", remedy)
                for code in unknown
            )
            context.findings.refuse_all(errors, len(unknown))
        raw = raw.keep(~rows)
    filler = next(iter(table.values()), "")  # for codes that no box has any more
    return replace(raw, classes=[name or filler for name in names])


def _unlisted(written: Sequence[str], table: Mapping[str, str], context: ReadContext) -> Phrase:
    """Advise only what puts every number on a class."""
    numbered = {key: name for key, name in table.items() if whole_number(key) is not None}
    numbers = {n for n in map(whole_number, written) if n is not None}
    otherwise = Phrase("give the correct class list with {classes:FILE}")
    in_general = Phrase("To continue, {}, or give {unknown_classes:skip}.", otherwise)
    if not context.is_detections or context.options.class_numbers:
        return in_general
    for start in (0, 1):
        fits = numbers <= set(range(start, len(numbered) + start))
        if _has_gaps(numbered) and fits and (start in numbers or not start):
            return Phrase(
                "The numbers look like positions among the {} classes rather than their ids: give "
                "{class_numbers:positions}{}. If the model uses another class order, {}.",
                len(numbered),
                Phrase(" {category_offset:1}") if start else "",
                otherwise,
            )
    advice = [
        Phrase("look shifted: give {category_offset:{}}", offset)
        for offset in (0, 1, -1)
        if all(_shifted(name, offset) in table for name in written)
    ][:1]
    if _are_coco_positions(numbered) and numbers <= set(COCO_IDS):
        advice.append(
            Phrase("look like COCO's ids: give {class_numbers:coco-ids} without {category_offset}")
        )
    if not advice:
        return in_general
    return Phrase("The numbers {}. If not, {}.", joined(advice, ". Or they "), otherwise)


def _unnamed(numbers: Sequence[str], table: Mapping[str, str]) -> Phrase:
    remedy = "Name them with {classes:FILE}."
    if table and _by_position(table, ()).keys() >= set(numbers):
        remedy += (
            " If they are positions in the list of known classes, starting at 0, give "
            "{class_numbers:positions}."
        )
    if table and table.keys() >= set(numbers):
        remedy += " If they are the category ids, give {category_offset:0}."
    return Phrase(remedy)
