"""The start of a file, in the forms in which readers look at it to claim it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from ..io.delimited import COMMENT, first_rows
from ..io.files import File
from ..io.text import count_numbers, peek
from ..lazy import cached_property
from .column_map import names_a_box
from .context import ReadContext
from .registry import JSON, SUFFIXES

LONG = 1 << 20  # bytes, if the usual sample is not enough to decide
_JSON_TOKEN = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)(?:"(\s*:)?|$)|[{}]')


class Claim(IntEnum):
    NO = 0
    POSSIBLY = 1  # the file fits the format's grammar, and may fit a more particular one
    CERTAINLY = 2
    DECLARED = 3  # it has all that the format demands, so whatever else it holds is its own affair

    @classmethod
    def when(cls, certain: object, possible: object = False) -> "Claim":
        return cls.CERTAINLY if certain else cls.POSSIBLY if possible else cls.NO


@dataclass(eq=False, repr=False)
class Sample:
    file: File
    context: ReadContext
    alone: bool  # no other file of the source has its suffix, apart from lists and notes
    size: int = 8192
    named: bool = False  # the user named this very file

    @cached_property
    def text(self) -> str:
        text = peek(self.file, self.size).lstrip("\ufeff \t\r\n")
        return (
            replace(self, size=LONG).text if not text and self.is_cut and self.size < LONG else text
        )

    @cached_property
    def is_cut(self) -> bool:
        return len(self.file.head(self.size + 1)) > self.size

    @cached_property
    def suffix(self) -> str:
        """A file that is named on its own may be called anything, so its content goes first."""
        suffix = self.file.suffix
        if self.text.startswith("<") and suffix != ".txt":
            return ".xml"
        if suffix != ".xml" and suffix not in JSON and re.match(r'\{\s*"|\[\s*[{\]]', self.text):
            return ".json"
        return suffix if suffix in SUFFIXES else ".csv"

    @property
    def is_blank(self) -> bool:
        """Such a file stands for an image without boxes, in whatever format the others have."""
        return bool(re.fullmatch(r"(\[\s*]|\{\s*})?\s*", self.text))

    @cached_property
    def rows(self) -> list[list[str]]:
        whole = self.text.rpartition("\n")[0]
        return first_rows(whole if whole and self.is_cut else self.text, self._is_header)

    @cached_property
    def header(self) -> list[str]:
        """The first of the rows that names the columns of a box, if any does."""
        return next(filter(self._is_header, self.rows), [])

    def _is_header(self, cells: Sequence[str]) -> bool:
        return names_a_box(cells, self.context.is_detections)

    @cached_property
    def box_rows(self) -> list[list[str]]:
        """The rows that have the numbers of a box, and so are no titles or comments."""
        return [r for r in self.rows if count_numbers(r) >= 4 and not COMMENT.match(r[0])]

    @property
    def keys(self) -> set[str]:
        """Of the outermost JSON objects, in lower case and without `_` or spaces."""
        return self._keys[0]

    @property
    def inner_keys(self) -> set[str]:
        return self._keys[1]

    @cached_property
    def _keys(self) -> tuple[set[str], set[str]]:
        keys: tuple[set[str], set[str]] = set(), set()
        depth = 0
        for token in _JSON_TOKEN.finditer(self.text):
            if token[2]:
                keys[depth > 1].add(token[1].lower().replace("_", "").replace(" ", ""))
            depth += (token[0] == "{") - (token[0] == "}")
        return keys
