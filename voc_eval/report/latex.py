"""Tables for a paper, in LaTeX that needs no package."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from ..loading.class_lists import SHORT_NAMES
from .benchmarks import Column, paper_columns
from .blocks import percent
from .render import printable

if TYPE_CHECKING:
    from ..analysis.bootstrap import Interval, Intervals
    from ..analysis.compare.leaderboard import Leaderboard
    from ..scoring.result import Result

_MOST_CLASS_COLUMNS = 100  # TeX cannot set a much wider table
_MISS_RATE = r"MR\textsuperscript{-2}"
_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after the end of a row, these two would be read as its options
    "*": "{*}",
    "-": "-{}",  # before another, with which it would become a dash
}
# What pdfLaTeX sets without a package, beside ASCII and the letters with one of the accents.
_PLAIN = "ßæÆœŒøØłŁ\N{LATIN SMALL LETTER DOTLESS I}¡¿§°±µ²³·\N{MULTIPLICATION SIGN}\N{EN DASH}—†‡"
_ACCENTED = re.compile("[a-zA-Z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


class _Row(NamedTuple):
    method: str
    values: Sequence[float]
    intervals: "Sequence[Interval | None]" = ()  # of the first values


def result_rows(result: "Result", method: str, intervals: "Intervals | None" = None) -> str:
    """Write the heading and the row of a paper's VOC table: the method, mAP, then each class."""
    if result.protocol.has_own_rules:
        columns = paper_columns(result.protocol, result.summary, result.ap)
        known = {"": intervals.map, **intervals.classes} if intervals else {}
        lines = _lines(
            _paper_heading(columns), [_paper_row(method, result.summary, columns, known)]
        )
        return _with_comments([result.protocol.describe()], lines)
    ends = [intervals.map, *intervals.classes.values()] if intervals else []
    row = _Row(method, [result.map, *result.ap.values()], ends)
    return _with_comments([result.protocol.describe()], _lines(_class_heading(result.ap), [row]))


def leaderboard_table(board: "Leaderboard", intervals: bool = False) -> str:
    """Write a whole tabular: the summary of COCO and LVIS, or else mAP and the classes."""
    notes = [board.protocol.describe()]
    notes += [f"Refused {name}: {error}" for name, error in board.refused.items()]
    summary = _summary_columns(board)
    classes = list(board.models[0].ap) if board.models and not summary else []
    if len(classes) > _MOST_CLASS_COLUMNS:
        notes.append(
            f"There are too many classes ({len(classes):,}) for a column each. The CSV report has "
            "them."
        )
        classes = []
    rows = []
    for model in board.models:
        means = [model.summary[name] for name in summary] or [model.map]
        ends = [model.interval, *(model.ap_intervals[name] for name in classes)]
        values = [*means, *(model.ap[name] for name in classes)]
        rows.append(_Row(model.name, values, ends if intervals else ()))
    titles = _summary_heading(summary) or _class_heading(classes)
    if board.models and board.protocol.has_own_rules:
        columns = paper_columns(board.protocol, board.models[0].summary, board.models[0].ap)
        titles = _paper_heading(columns)
        rows = [
            _paper_row(
                m.name, m.summary, columns, {"": m.interval, **m.ap_intervals} if intervals else {}
            )
            for m in board.models
        ]
    head, *body = _lines(titles, rows)
    begin = rf"\begin{{tabular}}{{l{'c' * len(titles)}}}"
    table = [begin, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return _with_comments(notes, table)


def _summary_columns(board: "Leaderboard") -> list[str]:
    """Return the metrics that papers print: the APs, and for keypoints the recall too."""
    if not board.models:
        return []
    recall = "AR" if board.protocol.iou_type == "keypoints" else None
    return [
        name for name in board.models[0].summary if name.startswith(("AP", "mAP")) or name == recall
    ]


def _paper_row(
    method: str,
    summary: Mapping[str, float],
    columns: Sequence[Column],
    known: "Mapping[Any, Interval]",
) -> _Row:
    ends = [known.get(column.interval) for column in columns] if known else ()
    return _Row(method, [summary[column.key] for column in columns], ends)


def _paper_heading(columns: Sequence[Column]) -> list[str]:
    def heading(title: str) -> str:
        if title.startswith(("AP", "AR")):
            return _summary_heading([title])[0]
        return _MISS_RATE if title == "MR" else title.title().replace("Moderate", "Mod.")

    return [heading(column.title) for column in columns]


def _with_comments(notes: Iterable[str], lines: Iterable[str]) -> str:
    return "\n".join([*(f"% {printable(note)}" for note in notes), *lines]) + "\n"


def _class_heading(names: Iterable[str]) -> list[str]:
    """Return the headings of a VOC table: mAP, then each class, as papers abbreviate them."""
    names = list(names)
    is_voc = SHORT_NAMES.keys() <= set(names)
    return ["mAP", *(_escaped(SHORT_NAMES.get(name, name) if is_voc else name) for name in names)]


def _summary_heading(names: Iterable[str]) -> list[str]:
    """Return AP, AP50 and the like with their subscripts."""
    parts = [(name[:2], _escaped(name[2:].removeprefix("_"))) for name in names]
    sizes = {"s": "S", "m": "M", "l": "L"}
    return [rf"{kind}\textsubscript{{{sizes.get(of, of)}}}" if of else kind for kind, of in parts]


def _lines(heading: Sequence[str], rows: Sequence[_Row]) -> list[str]:
    """Return the heading, then each method with its intervals below it.

    Among several methods, the best value of a column is bold, and so is any that reads the same.
    """
    best = [
        _number(
            (min if title == _MISS_RATE else max)(filter(math.isfinite, column), default=math.nan)
        )
        for title, *column in zip(heading, *(row.values for row in rows), strict=False)
    ]
    table = [["Method", *heading]]
    for row in rows:
        cells = [
            rf"\textbf{{{cell}}}" if len(rows) > 1 and cell == top != "--" else cell
            for cell, top in zip(map(_number, row.values), best, strict=True)
        ]
        table.append([_escaped(row.method), *cells])
        if row.intervals:
            ends = [r"95\% interval", *map(_interval, row.intervals)]
            small = [rf"{{\scriptsize {text}}}" for text in ends]
            table.append(small + [""] * (len(table[0]) - len(small)))
    return [" & ".join(cells) + r" \\" for cells in table]


def _number(fraction: float) -> str:
    return percent(fraction, 1).replace("-", "--")


def _interval(ends: "Interval | None") -> str:
    if ends is None:
        return ""
    return "--" if math.isnan(ends.low) else f"{_number(ends.low)}--{_number(ends.high)}"


def _escaped(text: str) -> str:
    """Return a user's text so that it compiles under any engine, and runs no command."""
    parts = []
    for plain, chars in groupby(unicodedata.normalize("NFC", printable(text)), _is_plain):
        run = "".join(chars)
        if plain:
            special = r"[\\~^<>|\[*&%$#_{}]|-(?=-)"
            parts.append(re.sub(special, lambda hit: _WORDS.get(hit[0], "\\" + hit[0]), run))
        else:  # XeLaTeX and LuaLaTeX take any letter, and pdfLaTeX would stop at these
            codes = " ".join(f"U+{ord(char):04X}" for char in run)
            parts.append(rf"\ifdefined\Umathcode{{}}{run}\else{{}}({codes})\fi{{}}")
    return "".join(parts)


def _is_plain(char: str) -> bool:
    accented = char < "\u0180" and _ACCENTED.fullmatch(unicodedata.normalize("NFD", char))
    return char.isascii() or char in _PLAIN or bool(accented)
