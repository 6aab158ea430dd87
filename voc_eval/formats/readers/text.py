"""One text file for each image: `class [score] xmin ymin xmax ymax [difficult]`.

This is the generic reader. Where it has to guess, it says so: see `text_guesses`.
"""

from collections.abc import Mapping

from ..checks.numbers import MOST_NORMALISED
from ..context import ReadContext
from ..io.files import File
from ..io.text import clean, whole_number
from ..raw import RawAnnotations
from ..sample import Claim, Sample
from .class_first import Line, Lines, read_lines
from .lines import is_prose
from .text_guesses import settle_layout, settle_score


def accept(sample: Sample) -> Claim:
    return Claim.when(False, not is_prose(sample.rows))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    lines, count = read_lines(files, context), 4 + context.scored
    long = {row: line for row, line in lines.odd.items() if len(line.numbers) > count}
    for row in lines.odd.keys() - long.keys():
        lines.set_box(row, lines.odd[row].numbers, None)
    # The last number is `difficult` on all lines that have one too many, or on none.
    flags = [_ends_in_flag(line) for line in long.values()]
    for row, line in long.items():
        if all(flags):
            lines.difficult += [row] * (line.cells[-1] == "1")
            _name_and_numbers(row, Line(line.cells[:-1], line.numbers[:-1]), lines)
        elif not any(flags):
            _name_and_numbers(row, line, lines)
        elif not _ends_in_flag(line):
            lines.refuse(row)
    guess = settle_score(lines, context.layout, yolo=False)
    raw = lines.with_mapped(lines.finish())
    settle_layout(raw, context, named=bool(lines.mapped))
    raw.what += guess
    return raw


def _ends_in_flag(line: Line) -> bool:
    return line.cells[-1] in ("0", "1") and max(line.numbers[-5:]) > MOST_NORMALISED


def _name_and_numbers(row: int, line: Line, lines: Lines) -> None:
    """Numbers to spare are the end of the name, as in "speed limit 30", or fields of their own."""
    context, count = lines.context, 4 + lines.context.scored
    name, short = " ".join(line.cells[:-count]), " ".join(line.words)
    lines.names[row], lines.numbers[row] = name, line.numbers[-count:]
    if name == short:
        return
    spare = line.cells[len(line.words) : -count]
    plausible = whole_number(short) is None and all(map(str.isdigit, spare))
    if context.scored and (plausible or len(spare) == 1):
        if clean(name) not in lines.doubtful:
            lines.doubtful[clean(name)] = clean(short) if plausible else "", lines.too_long(row)
    elif not plausible or 0 < line.numbers[-1] < 1 < max(line.numbers):
        lines.refuse(row)
