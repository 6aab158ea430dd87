"""Text and numbers as people save them."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError, Phrase, Place
from . import limits
from .files import File
from .limits import screen_lines

_INVISIBLE = " \u200b\u200e\u200f\u2060\ufeff"  # they come along with pasted text
_TRUE = frozenset({"1", "1.0", "true", "yes", "y", "t", "difficult", "wahr", "vrai"})
_FALSE = frozenset(
    {"0", "0.0", "false", "no", "n", "f", "", "unspecified", "none", "falsch", "faux"}
)


def decode(data: bytes, file: str, encoding: str | None = None) -> str:
    """Decode Unicode in any of its forms, or else as `encoding` says."""
    try:
        try:
            text = data.decode(json.detect_encoding(data))
        except UnicodeDecodeError:
            if not encoding:
                raise
            text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if b"\0" in data:
            raise _binary(file) from None
        raise Place(file, data.count(b"\n", 0, error.start) + 1).error(
            "encoding",
            f"the text is not {error.encoding.upper()}: it has the byte 0x{data[error.start]:02X}",
            Phrase(
                "Save it as UTF-8, or give its encoding with {encoding}, such as cp1252 or gbk."
            ),
        ) from None
    if "\0" in text:
        raise _binary(file)
    return text.replace("\ufeff", "").rstrip("\x1a")  # joined files keep their marks


def _binary(file: str) -> InputError:
    remedy = "Is it the right file? Save spreadsheets as CSV, and text as UTF-8."
    return Place(file).error("encoding", "the file is binary, not text", remedy)


def peek(file: File, size: int = 8192) -> str:
    """Return the start of a file, to recognise it by. Bad bytes are left for its reader."""
    head = file.head(size)
    return head.decode(json.detect_encoding(head), "replace")


def read_text(file: File, encoding: str | None, limit: int = limits.FILE_BYTES) -> str:
    """Return the text with one kind of line end, if its lines are within the limits."""
    text = line_feeds(decode(file.read(limit), file.label, encoding))
    screen_lines(text, file.label)
    return re.sub("(?m)^```.*", "", text) if "```" in text[:100] else text  # pasted from Markdown


def line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_lines(file: File, encoding: str | None = None) -> list[str]:
    check_first_line(file)
    return read_text(file, encoding).split("\n")


def check_first_line(file: File) -> None:
    """Refuse a huge file that has no lines, before it is read into memory."""
    if b"\n" not in file.head():
        screen_lines(peek(file, 4 * limits.LINE_CHARACTERS + 4).replace("\r", "\n"), file.label)


def clean(name: str) -> str:
    """Return an id or a class name without padding, and with its accents composed."""
    if name.isascii():
        return name.strip()
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").strip().strip(_INVISIBLE)


@lru_cache(maxsize=1 << 13)  # every reader that looks at a sample asks about the same cells
def number(text: str) -> float | None:
    """Return the number that the text spells, with a point or a decimal comma, or None."""
    if "_" in text:  # float() would take the id 2007_000027
        return None
    try:
        return float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def count_numbers(cells: Sequence[str]) -> int:
    return sum(number(cell) is not None for cell in cells)


def is_prose(rows: Sequence[Sequence[str]]) -> bool:
    """Say whether the rows are notes or a list of names, rather than damaged boxes."""
    return bool(rows) and all(
        count_numbers(cells) < 2 or (len(cells) == 2 and cells[1] in ("-1", "0", "1"))
        for cells in rows
    )


def plain_numbers(cells: Sequence[str]) -> NDArray[np.float64] | None:
    """Convert many cells at once. None means that some cell needs a closer look."""
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        return None
    return None if "_" in "".join(cells) else values


def whole_number(text: str) -> int | None:
    """Return the integer that 7, 007 and 7.0 all spell, or None."""
    if text.isascii() and text.isdigit() and len(text) <= 40:
        return int(text)
    match = re.fullmatch(r"([-+]?[0-9]{1,40})([.,]0*)?", text)
    if match:
        return int(match[1])
    if re.fullmatch(r"[0-9]\.[0-9]+[eE]\+0[0-9]", text) and float(text).is_integer():
        return int(float(text))  # numpy.savetxt
    return None


def all_numbers(names: Sequence[str]) -> bool:
    return bool(names) and all(whole_number(name) is not None for name in names)


def truth_value(text: str) -> bool | None:
    """Return what a flag such as `difficult` says, or None if that is not clear."""
    word = text.strip().lower().replace(",", ".")
    return True if word in _TRUE else False if word in _FALSE else None
