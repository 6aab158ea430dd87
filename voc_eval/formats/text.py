"""One text file for each image: `class [score] xmin ymin xmax ymax [difficult]`.

This is the generic reader. Where it has to guess, it says so: see `text_guesses`.
"""

from collections.abc import Mapping

from ..dataset.boxes import MOST_NORMALISED
from ..io.files import File
from ..io.text import all_numbers, clean, is_prose, whole_number
from . import yolo
from .class_first import Line, Lines, read_listed
from .column_map import given_columns
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .text_guesses import resolve_layout, resolve_score


def accept(sample: Sample) -> Claim:
    return Claim.when(False, not is_prose(sample.rows))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    if columns := given_columns(context):
        return resolve_layout(read_listed(files, columns, context), context, named=True)
    lines, count = Lines(files, context, yolo=False), 4 + context.is_detections
    long = {row: line for row, line in lines.odd.items() if len(line.numbers) > count}
    if (
        long
        and all(yolo.is_row(line.cells) for line in long.values())
        and all_numbers(lines.classes)
    ):
        return yolo.resolve(lines)
    for row in sorted(lines.odd.keys() - long.keys()):
        if len(lines.odd[row].numbers) < 4:
            lines.refuse_short(row)
        else:
            lines.set_box(row, lines.odd[row].numbers, None)
    # A class has its flag as the one number too many on all such lines, or on none.
    flagged = {
        (*line.words,)
        for line in long.values()
        if _ends_in_flag(line) and len(line.numbers) == count + 1
    }
    for row, line in long.items():
        if _ends_in_flag(line):
            if line.cells[-1] == "1":
                lines.difficult.append(row)
            _name_and_numbers(row, Line(line.cells[:-1], line.numbers[:-1]), lines)
        elif (*line.words,) in flagged:
            lines.refuse(row)
        else:
            _name_and_numbers(row, line, lines)
    guess = resolve_score(lines, context.layout, yolo=False)
    raw = resolve_layout(lines.with_mapped(lines.finish()), context, named=bool(lines.mapped))
    return raw.declaring(format=raw.declared.format + guess)


def _ends_in_flag(line: Line) -> bool:
    return line.cells[-1] in ("0", "1") and max(line.numbers[-5:]) > MOST_NORMALISED


def _name_and_numbers(row: int, line: Line, lines: Lines) -> None:
    """Numbers to spare are the end of the name, as in "speed limit 30", or fields of their own."""
    context, count = lines.context, 4 + lines.context.is_detections
    name, short = " ".join(line.cells[:-count]), " ".join(line.words)
    lines.set_line(row, name, line.numbers[-count:])
    if name == short:
        return
    spare = line.cells[len(line.words) : -count]
    plausible = whole_number(short) is None and all(map(str.isdigit, spare))
    if len(line.numbers) >= 8:  # four corners
        lines.refuse(row)
    elif context.is_detections and (plausible or len(spare) == 1):
        if clean(name) not in lines.suspect_classes:
            lines.suspect_classes[clean(name)] = (
                clean(short) if plausible else "",
                lines.too_long(row),
            )
    elif not plausible or 0 < line.numbers[-1] < 1 < max(line.numbers):
        lines.refuse(row)
