"""A table of text and numbers, and its forms for terminals, Markdown and spreadsheets."""

import csv
import functools
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

WIDTH = 80
_NARROWEST_TEXT = 12


class Table(NamedTuple):
    """Cells as they are shown. The first `text_columns` are words, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()
    text_columns: int = 1


def percent(fraction: float, digits: int = 2, signed: bool = False) -> str:
    if math.isnan(fraction):
        return "-"
    return f"{100 * fraction:{'+' if signed else ''}.{digits}f}"


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    if text.isprintable():
        return text
    return "".join(char if _is_harmless(char) else ascii(char)[1:-1] for char in text)


def _is_harmless(char: str) -> bool:
    joiners = "\u200c\u200d"  # part of ordinary words in Persian and Indic scripts
    return char.isprintable() or char in joiners or unicodedata.category(char) == "Zs"


def paragraph(text: str, width: int = WIDTH, indent: str = "") -> str:
    """Return text that is safe to print, wrapped between words."""
    lines = _wrap(printable(text), width - len(indent), split_words=False)
    return f"\n{indent}".join(lines)


def as_text(table: Table, width: int = WIDTH) -> str:
    """Align the columns. Words too long for the width wrap; nothing is cut off."""
    parts = [[list(map(printable, row)) for row in part] for part in _parts(table)]
    widths = [max(map(_columns, cells)) for cells in zip(*chain(*parts), strict=True)]
    if table.text_columns:
        widest = max(range(table.text_columns), key=widths.__getitem__)
        room = width - (sum(widths) - widths[widest]) - 2 * (len(widths) - 1)
        widths[widest] = min(widths[widest], max(room, _NARROWEST_TEXT))
    rule = "-" * (sum(widths) + 2 * (len(widths) - 1))
    blocks = ["\n".join(_aligned(row, widths, table.text_columns) for row in p) for p in parts if p]
    return f"\n{rule}\n".join(blocks)


def _parts(table: Table) -> list[Sequence[Sequence[str]]]:
    return [[table.header], table.rows, table.footer]


def _aligned(row: Sequence[str], widths: Sequence[int], text_columns: int) -> str:
    cells = [_wrap(cell, width) for cell, width in zip(row, widths, strict=True)]
    lines = []
    for line in range(max(map(len, cells))):
        padded = []
        for column, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            text = cell[line] if line < len(cell) else ""
            space = " " * (width - _columns(text))
            padded.append(text + space if column < text_columns else space + text)
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _wrap(text: str, width: int, split_words: bool = True) -> list[str]:
    # textwrap counts characters, and a terminal counts columns.
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}" if lines[-1] else word
        if lines[-1] and _columns(joined) > width:
            lines.append(word)
        else:
            lines[-1] = joined
        while split_words and _columns(lines[-1]) > width:
            rest, fits = lines.pop(), 1
            while _columns(rest[: fits + 1]) <= width:
                fits += 1
            lines += [rest[:fits], rest[fits:]]
    return lines


def _columns(text: str) -> int:
    """Return how many terminal columns the text takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # rich takes longer to import than a data set takes to score

    return cell_len(text)


def as_markdown(table: Table) -> str:
    numbers = len(table.header) - table.text_columns
    header, *rows = [list(map(markdown_text, row)) for part in _parts(table) for row in part]
    lines = [header, [":--"] * table.text_columns + ["--:"] * numbers, *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def markdown_text(text: str) -> str:
    # The last three would otherwise start a link.
    return re.sub(r"[\\`*_\[\]<>|&~$@]|:(?=//)|(?<=www)\.", r"\\\g<0>", printable(text))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Write numbers in full, NaN as an empty cell, and text so that no spreadsheet runs it."""
    stream, inert = io.StringIO(), functools.cache(_inert)  # a long table has few distinct words
    # The writer leaves None empty, and only NaN differs from itself.
    csv.writer(stream, lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell if cell == cell else None for cell in row]
        for row in chain([header], rows)
    )
    return stream.getvalue()


def _inert(text: str) -> str:
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
    return re.sub(r'(^|;)(?=[\s"]*[=+\-@])', r"\1'", printable(text))
