"""Findings: the errors that refuse an input, and the warnings about one.

A finding is data: a kind, a place, a cause and a remedy. `kinds.py` declares every kind. Options
are named in a `Phrase`, and become words only when the finding is shown.
"""

import errno
import re
import traceback
import warnings
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from .kinds import KINDS
from .progress import spell_option

MOST_EXAMPLES = 5
_SHOWN_EXAMPLES = 3  # in a message; the JSON has the others too
MOST_ERRORS = 20  # kept of each kind; all are counted


class Option(NamedTuple):
    """An option by its keyword. In a `Phrase`, the format specification is its value."""

    name: str

    def __format__(self, value: str) -> str:
        return spell_option(self.name, value)


@dataclass(init=False, unsafe_hash=True)
class Phrase:
    """Text that names options: as flags on the command line, and as keywords in Python.

    A named field is an option, with any value after the colon. Other text, and above all the
    user's own, goes into the unnamed fields.

    >>> print(Phrase("Correct {}, or give {bad_boxes:skip}.", "a.txt"))
    Correct a.txt, or give bad_boxes='skip'.
    """

    template: str
    values: tuple[object, ...]

    def __init__(self, template: str, *values: object) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        options = {name: Option(name) for name in re.findall(r"\{([a-z_]+)", self.template)}
        return self.template.format(*self.values, **options)


Words = str | Phrase


def joined(parts: Iterable[Words], separator: str = " ") -> Words:
    """Join the parts that are not empty, and leave their options unworded."""
    given = [part for part in parts if part]
    if len(given) < 2:
        return given[0] if given else ""
    return Phrase(separator.join(["{}"] * len(given)), *given)


def _sentences(statement: str, remedy: Words) -> str:
    if not remedy:
        return statement
    return f"{statement}{'' if statement.endswith(('.', '?')) else '.'} {remedy}"


class InputError(ValueError):
    """The error for input that cannot be scored. Its message gives the place, cause and remedy.

    Attributes:
        kind: A short, stable name for the type of problem, such as "unknown-image".
        file: The file that has the problem, or None.
        line: The line number in that file, or None.
        count: How many problems like this one were found.
    """

    def __init__(
        self,
        cause: Words,
        *,
        remedy: Words = "",
        file: object = None,
        line: int | None = None,
        kind: str = "bad-input",
    ) -> None:
        super().__init__(cause)
        self.advice = remedy  # with its options not yet worded
        self.file = None if file is None else str(file)
        self.line = line
        self.kind = kind
        self.count = 1  # of the faults like this one

    @property
    def cause(self) -> str:
        """What is wrong."""
        return str(self.args[0])

    @property
    def remedy(self) -> str:
        """What to do about it."""
        if self.kind not in KINDS["refusal"]:
            return str(self.advice)
        go_on = Phrase("To continue anyway, give {accept:{}}.", self.kind)
        return str(joined([self.advice, go_on]))

    @property
    def statement(self) -> str:
        """The place and the cause, as a sentence."""
        where = str(Place(self.file or "", self.line))
        more = f" (and {self.count - 1:,} more like it)" if self.count > 1 else ""
        return ": ".join(filter(None, [where, f"{self.cause}{more}"])).rstrip(".") + "."

    def __str__(self) -> str:
        return _sentences(self.statement, self.remedy)


class InputWarning(UserWarning):
    """The category of voc-eval's warnings in Python's `warnings` module."""


@dataclass(frozen=True)
class Notice:
    """A warning about input that can be scored, but may not be what you intended.

    `str(notice)` is the full text, with the examples and the remedy.

    Attributes:
        kind: A short, stable name for the type of problem, such as "class-without-detections".
        message: What was found.
        count: How many times it was found.
        examples: Up to five of the affected files, images or classes.
    """

    kind: str
    message: str
    count: int = 1
    examples: tuple[str, ...] = ()
    advice: Words = ""  # the remedy, with its options not yet worded

    @classmethod
    def about(
        cls,
        kind: str,
        message: str,
        examples: Iterable[str],
        count: int | None = None,
        advice: Words = "",
    ) -> "Notice":
        """Keep the first few examples. Without `count`, all of them are counted."""
        if count is None:
            examples = list(examples)
            count = len(examples)
        return cls(kind, message, count, tuple(islice(examples, MOST_EXAMPLES)), advice)

    def __str__(self) -> str:
        return _sentences(self._statement, self.advice)

    @property
    def _statement(self) -> str:
        listed = "; ".join(first := self.examples[:_SHOWN_EXAMPLES])
        if listed and max(self.count, len(self.examples)) > len(first):
            listed = f"{max(self.count, len(self.examples)):,} in all, such as {listed}"
        return f"{self.message} ({listed})" if listed else self.message

    def _as_error(self, file: str | None = None) -> InputError:
        return InputError(self._statement, remedy=self.advice, file=file, kind=self.kind)

    def to_dict(self) -> dict[str, object]:
        """Return the warning, as in the JSON report."""
        message, examples = _sentences(self.message, self.advice), list(self.examples)
        return {"kind": self.kind, "message": message, "count": self.count, "examples": examples}


def warn(notices: Iterable[Notice]) -> None:
    """Raise the notices as Python warnings. Call it from the public function that a user calls."""
    for notice in notices:
        warnings.warn(str(notice), InputWarning, stacklevel=3)


class Place(NamedTuple):
    """Where something is. `part` names a record in a format where lines mean little."""

    file: str
    line: int | None = None
    part: str = ""

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, [self.file, line, self.part]))

    def error(self, kind: str, cause: Words, remedy: Words = "") -> InputError:
        cause = joined([self.part, cause], ": ")
        return InputError(cause, remedy=remedy, file=self.file or None, line=self.line, kind=kind)


class Findings:
    """Collects the findings about one input, and counts the boxes that were skipped.

    Loading stops at the first error. `voc-eval check` runs the same code with `keep_going`, so
    every caller of `refuse` must be able to continue without the thing that it refused.

    Errors of the `tolerated` kinds become warnings. A caller that lacks the options of a kind's
    remedy gives its own in `remedies`. What the user has `accepted` neither stops nor warns.
    """

    def __init__(
        self,
        keep_going: bool = False,
        tolerated: Container[str] = (),
        remedies: Mapping[str, Words] | None = None,
    ) -> None:
        self.keep_going, self._tolerated, self._remedies = keep_going, tolerated, remedies or {}
        self.accepted: set[str] = set()
        self.remarks: dict[str, None] = {}  # how the files were read, shown above a table
        self.finished = False  # whether the ground truth was read to its end
        self.errors: dict[str, list[InputError]] = {}
        self.error_counts: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self._notices: dict[str, Notice] = {}
        self._advice: dict[str, dict[Words, None]] = {}

    @property
    def notices(self) -> tuple[Notice, ...]:
        notices = (item for item in self._notices.items() if item[0] not in self.accepted)
        return tuple(replace(n, advice=joined(self._advice[kind])) for kind, n in notices)

    def refuse(self, error: InputError) -> bool:
        """Return False if the error is accepted or tolerated, and the input is used as it is."""
        return self.refuse_all([error], 1)

    def refuse_all(self, errors: Iterable[InputError], count: int) -> bool:
        """Refuse `count` things of one kind. Only the first few errors are ever made."""
        kind = None
        for error in islice(errors, MOST_ERRORS):
            if error.kind in self.accepted and error.kind in KINDS["refusal"]:
                self.remark(f"{error.kind} accepted")
                return False
            error.advice = self._remedies.get(error.kind, error.advice)
            if error.kind in self._tolerated or not self.keep_going:
                error.count = max(error.count, count)
            if error.kind in self._tolerated:
                self.warn(error.kind, error.statement, (), count, error.advice)
                return False
            if not self.keep_going:
                raise error from None
            kind = error.kind
            if len(kept := self.errors.setdefault(kind, [])) < MOST_ERRORS:
                kept.append(error)
        if kind:
            self.error_counts[kind] += count
        return True

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Treat an `InputError` from the block as a refusal of that block alone."""
        try:
            yield
        except InputError as error:
            self.refuse(error)

    def warn(
        self,
        kind: str,
        message: str,
        examples: Iterable[object] = (),
        count: int = 1,
        advice: Words = "",
    ) -> None:
        """Add to the one warning of this kind."""
        old = self._notices.get(kind) or Notice(kind, message, 0)
        new = map(str, islice(examples, MOST_EXAMPLES - len(old.examples)))
        self._notices[kind] = Notice(kind, old.message, old.count + count, (*old.examples, *new))
        self._advice.setdefault(kind, {})[self._remedies.get(kind, advice)] = None

    def remark(self, text: str) -> None:
        self.remarks[text] = None

    def add(self, findings: Iterable[Notice | InputError]) -> None:
        for one in findings:
            if isinstance(one, InputError):
                self.refuse(one)
            else:
                self.warn(one.kind, one.message, one.examples, one.count, one.advice)

    def fresh(self) -> "Findings":
        """Return empty findings that treat each kind as these do."""
        other = Findings(self.keep_going, self._tolerated, self._remedies)
        other.accepted = self.accepted
        return other

    def absorb(self, other: "Findings") -> None:
        """Take what a trial with `keep_going` found, now that its result is used."""
        for kind, errors in other.errors.items():
            for error in errors:
                self.refuse(error)
            self.error_counts[kind] += other.error_counts[kind] - len(errors)
        self.add(other.notices)
        self.skipped += other.skipped
        self.remarks |= other.remarks

    def unread(self, file: str) -> None:
        self.warn("unread-file", "Skipped files in an unknown format", [file])

    def unscored(self, what: str, advice: Words = "") -> None:
        """Name a field that the files' own benchmark would act on."""
        self.warn(
            "passed-over",
            "The files contain data that is not used for scoring",
            [what],
            advice=advice,
        )

    def skip(
        self, kind: str, what: str, examples: Iterable[object], count: int = 1, advice: Words = ""
    ) -> None:
        """Count boxes that an option told us to leave out."""
        self.skipped[kind] += count
        self.warn(f"skipped-{kind}", f"Skipped {what}", examples, count, advice)


@contextmanager
def within_memory(source: object) -> Iterator[None]:
    """Turn running out of memory or stack into a refusal."""
    try:
        yield
    except (MemoryError, RecursionError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:  # as mmap says it
            raise
        traceback.clear_frames(error.__traceback__)  # or there is no memory for the message
        name = getattr(source, "name", source if isinstance(source, str) else "")
        cause = "the input is too large, or nested too deeply, for the available memory"
        raise Place(str(name)).error("limit", cause, "Is it the right file?") from None


def shown(text: object) -> str:
    """Quote a user's text for a message: short, and with control characters escaped."""
    quoted = repr(text)
    return quoted if len(quoted) <= 100 else f"{quoted[:96]}...{quoted[-1]}"
