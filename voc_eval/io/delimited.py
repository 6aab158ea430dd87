"""Delimited text as programs, spreadsheets and people save it: tables, and lines of boxes."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ..findings import Findings, InputError, Place
from ..protocol.keywords import PathLike
from . import limits
from .files import File
from .limits import screen_boxes
from .table import Table, simple
from .text import check_first_line, count_numbers, number, read_text

Test = Callable[[Sequence[str]], bool]  # of a row's cells
Row = tuple[int, list[str]]  # its line, and its cells
BLANKS = " "
COMMENT = re.compile(r"(#|//)([ #]|$)")
_SEPARATORS = ("\t", ";", ",", "|", BLANKS)  # on equal evidence, the first
_TOP = 40  # lines that are searched for the separator and the header


def read_table(
    source: File | PathLike,
    is_header: Test | Sequence[str] = (),
    *,
    encoding: str | None = None,
    findings: Findings | None = None,
    separator: str | None = None,
    numbers: int = 0,
    lines_per_row: int = limits.ROWS_PER_BOX,
) -> Table:
    """Read a table, whose rows all get one width.

    `is_header` is a test of a row's cells, or names of which the header has one. A large file is
    refused unless one line in `lines_per_row` has that many `numbers`.
    """
    file = source if isinstance(source, File) else File.at(source)
    findings = findings or Findings()
    if not callable(is_header):
        wanted = set(map(simple, is_header))
        is_header = lambda cells: not wanted.isdisjoint(map(simple, cells))  # noqa: E731
    check_first_line(file)
    text = read_text(file, encoding)
    screen_boxes(text, file.label, lines_per_row, numbers)
    table = split_text(text, file.label, findings, is_header, separator=separator)
    top = table.rows[:_TOP]
    width = len(table.header) or max((len(trimmed(cells)) for cells in top), default=0)
    if table.header and _has_row_names(table, text):
        table.header, width = ["", *table.header], width + 1  # R leaves its row names unnamed
    return to_width(table, width, findings)


def to_width(table: Table, width: int, findings: Findings) -> Table:
    too_wide = set()
    for row, cells in enumerate(table.rows):
        if len(cells) != width:
            if len(cells := trimmed(cells)) > width:
                cause = f"the row has {len(cells)} cells, but {width} are expected"
                remedy = (
                    "Give every column a name, and put quotes around cells that contain the "
                    "separator or a decimal comma."
                )
                findings.refuse(table.place(row).error("bad-line", cause, remedy))
                too_wide.add(row)
            table.rows[row] = cells + [""] * (width - len(cells))
    return table.without(too_wide)


def split_text(
    text: str,
    file: str,
    findings: Findings,
    is_header: Test,
    is_title: Test | None = None,
    separator: str | None = None,
) -> Table:
    """Split text into rows of any width, without blank ones, comments, titles and the header.

    Without `is_title`, titles are the rows above the header, or else rows of one cell at the top.
    """
    lines = text.split("\n")
    separator = separator or _separator(lines, is_header)
    rows = _rows(lines, separator, file, '"' in text)
    top = list(islice(rows, limits.TITLE_LINES))
    if is_title and len(top) == limits.TITLE_LINES and all(is_title(cells) for _, cells in top):
        cause = f"none of the first {limits.TITLE_LINES:,} lines contains a bounding box"
        raise Place(file).error("bad-line", cause, "Is it the right file?")
    start, header = _find_header(top[:_TOP], is_header, is_title)
    data = [*top[start:], *rows]
    if header or "#" in text or "//" in text:
        data = [row for row in data if _is_data(row[1], header, separator, is_title)]
    if titles := _titles(data, is_title) if is_title or not header else []:
        message = "Skipped lines at the top that look like titles"
        findings.warn("title-row", message, (Place(file, line) for line in titles), len(titles))
        data = [row for row in data if row[0] > titles[-1] or row[0] not in titles]
    if separator == BLANKS and header[:1] in (["#"], ["//"]):
        header = header[1:]
    cells, numbers = [cells for _, cells in data], [line for line, _ in data]
    return Table(file, [cell.strip() for cell in header], cells, numbers, separator)


def split_piece(text: str, line: int, head: Table, is_title: Test | None = None) -> Table:
    """Split a later part of the file that began with `head`. `line` is that of its start."""
    assert head.separator
    rows = _rows(text.split("\n"), head.separator, head.file, '"' in text, line)
    data = [row for row in rows if _is_data(row[1], head.header, head.separator, is_title)]
    return replace(head, rows=[cells for _, cells in data], lines=[n for n, _ in data])


def _is_data(cells: list[str], header: list[str], separator: str, is_title: Test | None) -> bool:
    if cells[0] == "#" and separator != BLANKS and len(cells) == len(header):
        return count_numbers(cells) >= 4  # the mark is a class too, where characters are detected
    return not _is_repeat(cells, header) and not _is_comment(cells, is_title)


def _is_repeat(cells: list[str], header: list[str]) -> bool:
    """Files that were joined each bring their header."""
    return (
        bool(header)
        and cells[-1].strip() == header[-1].strip()
        and [*map(str.strip, cells)] == [*map(str.strip, header)]
    )


def separator_of(head: str) -> str:
    return _separator(head.splitlines()[:_TOP], lambda _: False)


def first_rows(head: str, is_header: Test) -> list[list[str]]:
    """Return the first few rows of a text, to recognise it by."""
    lines = list(islice(filter(str.strip, head.splitlines()), _TOP))
    separator = _separator(lines, is_header)
    rows = (trimmed([cell.strip() for cell in _split(line, separator)]) for line in lines)
    return [cells for cells in rows if cells]


def trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _separator(lines: Sequence[str], is_header: Test) -> str:
    sample = [line[:20_000] for line in islice(filter(str.strip, lines), _TOP)]
    marks = "".join(sample)
    present = [mark for mark in _SEPARATORS[:-1] if mark in marks]
    if not present:
        return BLANKS
    data = [line for line in sample if not line.startswith("#")] or sample

    def evidence(separator: str) -> tuple[bool, bool, int]:
        rows = [_split(line, separator) for line in data]
        widths = [len(cells) for cells in rows]
        width = max(set(widths), key=lambda n: (widths.count(n), n), default=0)
        headed = any(len(cells) >= max(width - 1, 1) and is_header(cells) for cells in rows)
        # Splitting "0,5;0,7" at its commas also gives rows of one width, but "5;0" is no number.
        torn = separator == "," and any(re.search(r"\d[;\t]\d", c) for r in rows for c in r)
        score = sum(map(count_numbers, rows)) + widths.count(width)
        return headed, not torn and (width > 1 or headed), score

    return max([*present, BLANKS], key=evidence)


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == BLANKS else separator)
    line = " ".join(line.split()) if separator == BLANKS else line.strip(" ")
    return next(csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), [])


def _rows(
    lines: Sequence[str], separator: str, file: str, quoted: bool, first: int = 1
) -> Iterator[Row]:
    if separator == BLANKS and not quoted:
        yield from (row for row in enumerate(map(str.split, lines), first) if row[1])
        return
    if quoted:  # a comment may hold a quote of its own
        lines = [line.replace('"', "") if line.startswith("# ") else line for line in lines]
    if separator == BLANKS:
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    line = first
    while (cells := _next_row(reader, file, line)) is not None:
        if any(cells) and "".join(cells).strip():
            # A quote that is never closed would swallow the rows after it.
            if reader.line_num + first - 1 > line and any(
                separator in cell.partition("\n")[2] for cell in cells
            ):
                raise _unsplit(file, line, "a quote is not closed")
            if line > _TOP or not re.fullmatch(r"sep=.?", cells[0]):
                yield line, cells
        line = reader.line_num + first


def _next_row(reader: Iterator[list[str]], file: str, line: int) -> list[str] | None:
    """Keep this short. With no memory left, CPython spins on an `except` far into a function."""
    try:
        return next(reader, None)
    except csv.Error as error:
        raise _unsplit(file, line, str(error)) from None


def _unsplit(file: str, line: int, why: str) -> InputError:
    cause = f"the row cannot be split ({why})"
    return Place(file, line).error("bad-line", cause, "Check its quotes.")


def _find_header(
    top: Sequence[Row], is_header: Test, is_title: Test | None
) -> tuple[int, list[str]]:
    """Return where the data starts, and the header. Of several that fit, the fullest is it."""
    fitting = []
    for position, (_, cells) in enumerate(top):
        if is_title and not is_title(cells):
            break
        if is_header(cells):
            fitting.append((len(trimmed(cells)), -position))
        elif fitting and count_numbers(cells):
            break
    if not fitting:
        return 0, []
    position = -max(fitting)[1]
    return position + 1, top[position][1]


def _titles(rows: Sequence[Row], is_title: Test | None) -> list[int]:
    """Return the lines of the titles. If no data follows them, they are none."""
    for position, (_, cells) in enumerate(rows if is_title else rows[:_TOP]):
        if is_title and not is_title(cells):
            return [line for line, _ in rows[:position]]
        if not is_title and (len(trimmed(cells)) > 1 or number(cells[0]) is not None):
            # A full row of empty cells is data: an image without objects.
            return [line for line, title in rows[:position] if len(title) < len(cells)]
    return []


def _is_comment(cells: list[str], is_title: Test | None) -> bool:
    """An id may start with the mark too, as in `#12` or `//server/a.jpg`."""
    if not (first := cells[0]).startswith(("#", "//")):
        return False
    if COMMENT.match(first):
        return True
    return is_title(cells) if is_title else first[0] == "#" and len(trimmed(cells)) == 1


def _has_row_names(table: Table, text: str) -> bool:
    """Whether each row starts with a number of its own, in a cell that the header lacks."""
    top, width = table.rows[:_TOP], len(table.header)
    names = {c[0] for c in top if len(c) == width + 1 and c[-1] and c[0].isdigit()}
    if not top or len(names) < len(top):
        return False
    # An unquoted decimal comma makes one more cell too. R quotes its row names and writes points.
    return table.separator != "," or (
        all(f'\n"{name}",' in text for name in names)
        and any("." in cell and number(cell) is not None for cells in top for cell in cells)
    )
