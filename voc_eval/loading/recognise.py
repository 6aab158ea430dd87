"""Which format a source is in, and which of its files hold boxes. The readers say; this asks."""

import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from ..findings import Phrase, Place
from ..formats.context import ReadContext
from ..formats.registry import FORMATS, JSON, MAT, TABLE, TEXT, XML, Format
from ..formats.results_names import is_classification
from ..formats.sample import LONG, Claim, Sample
from ..io.files import File, Source
from ..io.text import count_numbers
from .class_lists import LIST_NAMES
from .image_sets import SPLITS
from .unknown import known_unread, refusal

# A converted copy often lies beside the original, which for ground truth is the richer format.
_FAMILIES = (MAT, XML, JSON, TEXT, TABLE)
_NOTES = re.compile(r"(readme|licen[cs]e|notes|log|requirements|labelmap|label_map)(\W.*)?")
# What KITTI's evaluator leaves beside the results. Its lines of precisions would pass for YOLO's.
_KITTI_CURVES = re.compile(
    r"(stats_|plot/)(car|pedestrian|cyclist)_(detection|orientation)\w*\.txt$"
)
_ASKED = 32  # of the files that each hold an image; the reader then checks every one

Claimed = dict[Format, list[File]]


def recognise(source: Source, context: ReadContext) -> tuple[Format, list[File]]:
    """Return the format and its files. Files of another format are reported, not read."""
    if source.single and is_classification(source.files[0]):
        raise refusal(source, [], context)
    if source.single and context.format:
        return FORMATS[context.format], source.files
    families = [source.files] if source.single else _families(source, context)
    samples = [
        [Sample(file, context, len(files) == 1, named=source.single) for file in files]
        for files in families
    ]
    found: Claimed = {}
    # Try certain matches, then possible ones, then empty files.
    for blank, least in ((False, Claim.CERTAINLY), (False, Claim.POSSIBLY), (True, Claim.POSSIBLY)):
        if not found:
            for family in samples:
                if not blank or not any(map(_holds_numbers, family)):
                    for form, files in _claims(family, blank, least, context).items():
                        found.setdefault(form, []).extend(files)
    if not found and context.format and (fitting := next(filter(None, families), [])):
        return FORMATS[context.format], fitting
    if not found:
        raise refusal(source, [sample for family in samples for sample in family], context)
    # Prefer a format with several files to one with a single file. Otherwise take the first.
    form = max(found, key=lambda form: len(found[form]) > 1)
    _report_others(form, found, families, context)
    return form, found[form]


def claim(sample: Sample) -> tuple[Format, Claim] | None:
    """Ask every reader whose suffix fits. The surest wins, and a tie is refused."""
    context = sample.context
    claims: dict[Format, Claim] = {}
    for form in FORMATS.values():
        fits = sample.suffix in form.suffixes and context.side in form.sides
        if fits and context.format in (None, form.name):
            claims[form] = import_module(f"..formats.{form.module}", __package__).accept(sample)
            if claims[form] == Claim.DECLARED:  # so the other readers need not even be imported
                break
    surest = max(claims.values(), default=Claim.NO)
    if surest == Claim.NO or (surest == Claim.POSSIBLY and known_unread(sample)):
        return None
    return _only([form for form in claims if claims[form] == surest], sample.file, context), surest


def _only(forms: Sequence[Format], file: File, context: ReadContext) -> Format:
    if len(forms) > 1:
        cause = f"the format could be {' or '.join(form.name for form in forms)}"
        remedy = Phrase("Choose one with {}.", context.option("format"))
        raise Place(file.label).error("ambiguous-format", cause, remedy)
    return forms[0]


def _families(source: Source, context: ReadContext) -> list[list[File]]:
    """Return the files that could hold boxes, grouped by their kind of suffix."""
    wanted = FORMATS[context.format].suffixes if context.format else None
    order = _FAMILIES[::-1] if context.is_detections else _FAMILIES
    curves = (
        [file for file in source.files if _KITTI_CURVES.search(file.path)]
        if context.is_detections
        else []
    )
    for file in curves:
        context.findings.unread(file.label)
    return [
        [f for f in source.having(*suffixes) if not _is_note(f, context) and f not in curves]
        for suffixes in order
        if not wanted or suffixes[0] in wanted
    ]


def _is_note(file: File, context: ReadContext) -> bool:
    """Say whether this is one of the lists, notes and logs that lie among the files."""
    if file.suffix in (*XML, *TABLE):
        return False
    if file.suffix in MAT:  # any other is some program's own
        return context.is_detections or not file.stem.lower().startswith("wider_")
    stem = file.stem.lower().strip("_")
    if file.suffix != ".txt":
        return bool(_NOTES.fullmatch(stem)) and "shapes" not in Sample(file, context, False).keys
    if stem in LIST_NAMES or stem in SPLITS or _NOTES.fullmatch(stem):
        # "train" is a class too, and an image may be called "test".
        rows = Sample(file, context, False).rows
        return not any(count_numbers(row) >= 4 for row in rows) and (bool(rows) or stem != "train")
    if "calib" in (folders := file.path.split("/")):  # KITTI's cameras, or labels to quantise with
        return file.head(3) == b"P0:"
    return "ImageSets" in folders


def _holds_numbers(sample: Sample) -> bool:
    if sample.suffix == ".txt":
        return bool(sample.box_rows)
    return not sample.is_blank


def _claims(samples: Sequence[Sample], blank: bool, least: Claim, context: ReadContext) -> Claimed:
    """Return the formats in files of one family. One for many files takes all that are left.

    A file that holds a whole set needs a claim of `least`.
    """
    found: Claimed = {}
    surest: dict[Format, Claim] = {}
    step, votes = len(samples) // _ASKED + 1, 0
    for sample in (sample for start in range(step) for sample in samples[start::step]):
        if sample.is_blank != blank:
            continue
        answer = claim(sample)
        unsure = not answer or (answer[0].holds == "set" and answer[1] == Claim.POSSIBLY)
        if unsure and sample.is_cut and sample.suffix in (*XML, *JSON):
            answer = claim(replace(sample, size=LONG))
        if answer and answer[0].holds == "set":
            if answer[1] >= least:
                found.setdefault(answer[0], []).append(sample.file)
        elif answer:
            surest[answer[0]] = max(answer[1], surest.get(answer[0], Claim.NO))
            if (votes := votes + 1) == _ASKED:
                break
    if surest:
        best = [form for form in surest if surest[form] == max(surest.values())]
        whole_sets = {file for files in found.values() for file in files}
        rest = [sample.file for sample in samples if sample.file not in whole_sets]
        found = {_only(best, rest[0], context): rest} | found
    return found


def _report_others(
    form: Format, found: Claimed, families: Sequence[Sequence[File]], context: ReadContext
) -> None:
    if others := [file.label for other in found if other != form for file in found[other]]:
        advice = Phrase("To read those, give {}.", context.option("format"))
        context.findings.warn(
            "other-format", "Skipped files in another format", others, len(others), advice
        )
    claimed = {file for files in found.values() for file in files}
    for file in (file for files in families for file in files if file not in claimed):
        context.findings.unread(file.label)
