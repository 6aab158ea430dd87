"""What a report is made of. Each kind of result yields blocks, and `render.py` writes them.

Blocks hold plain text: only the renderers escape it. A `str` is a paragraph.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..findings import Notice


class Headline(NamedTuple):
    """The outcome in a sentence. It ends the text on a terminal, and opens a document."""

    text: str
    aside: str = ""  # follows in brackets, without emphasis


class Facts(NamedTuple):
    """Labelled lines, such as what was scored and how. Those without text are left out."""

    lines: Mapping[str, str | None]

    def stated(self) -> dict[str, str]:
        return {label: text for label, text in self.lines.items() if text}


class Notes(NamedTuple):
    """Short paragraphs that belong together."""

    lines: Sequence[str]


class Bullets(NamedTuple):
    items: Sequence[str]
    title: str = ""


class Table(NamedTuple):
    """Cells as they are shown. The first `text_columns` hold words, and the others numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()
    text_columns: int = 1

    @classmethod
    def with_total(cls, columns: Mapping[str, Iterable[str]]) -> "Table":
        """Make a table from titled columns. Their last cells are the footer."""
        *rows, total = zip(*columns.values(), strict=True)
        return cls(list(columns), rows, [total])


class Fitted(NamedTuple):
    """Blocks that depend on the room. `make` gets a terminal's width, or None for a document."""

    make: Callable[[int | None], Iterable["Block"]]


Block = str | Headline | Facts | Notes | Bullets | Table | Fitted
Blocks = Iterator[Block]


def warning_notes(notices: Iterable[Notice]) -> Notes:
    return Notes([f"Warning: {notice}" for notice in notices])


def percent(fraction: float, digits: int = 2, signed: bool = False) -> str:
    if math.isnan(fraction):
        return "-"
    return f"{100 * fraction:{'+' if signed else ''}.{digits}f}"
