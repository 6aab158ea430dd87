"""The rows of a paper's table. They need no package."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ..loading.class_lists import SHORT_NAMES
from .table import percent, printable

if TYPE_CHECKING:
    from ..analysis.bootstrap import Interval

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


class Row(NamedTuple):
    method: str
    figures: Sequence[float]
    intervals: "Sequence[Interval]" = ()  # of the first figures


def comment(text: str) -> str:
    return f"% {printable(text)}"


def class_heading(names: Iterable[str]) -> list[str]:
    """Return the headings of a VOC table: mAP, then each class, as papers abbreviate them."""
    names = list(names)
    is_voc = SHORT_NAMES.keys() <= set(names)
    return ["mAP", *(escaped(SHORT_NAMES.get(name, name) if is_voc else name) for name in names)]


def summary_heading(names: Iterable[str]) -> list[str]:
    """Return AP, AP50 and the like with their subscripts."""
    parts = [(name[:2], escaped(name[2:].removeprefix("_"))) for name in names]
    sizes = {"s": "S", "m": "M", "l": "L"}
    return [rf"{kind}\textsubscript{{{sizes.get(of, of)}}}" if of else kind for kind, of in parts]


def lines(heading: Sequence[str], rows: Sequence[Row]) -> list[str]:
    """Return the heading, then each method with its intervals below it.

    Among several methods, the best figure of a column is bold, and so is any that reads the same.
    """
    best = [
        _figure(max((ap for ap in column if not math.isnan(ap)), default=math.nan))
        for column in zip(*(row.figures for row in rows), strict=True)
    ]
    table = [["Method", *heading]]
    for row in rows:
        cells = [
            rf"\textbf{{{cell}}}" if rows[1:] and cell == top != "--" else cell
            for cell, top in zip(map(_figure, row.figures), best, strict=True)
        ]
        table.append([escaped(row.method), *cells])
        if row.intervals:
            ends = [r"95\% interval", *map(_interval, row.intervals)]
            small = [rf"{{\scriptsize {text}}}" for text in ends]
            table.append(small + [""] * (len(table[0]) - len(small)))
    return [" & ".join(cells) + r" \\" for cells in table]


def _figure(fraction: float) -> str:
    return percent(fraction, 1).replace("-", "--")


def _interval(ends: "Interval") -> str:
    return "--" if math.isnan(ends.low) else f"{_figure(ends.low)}--{_figure(ends.high)}"


def escaped(text: str) -> str:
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
