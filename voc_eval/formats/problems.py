"""What reading finds: refusals, doubts and skipped boxes.

Loading stops at the first refusal. `voc-eval check` runs the same code with `keep_going`, so every
caller of `refuse` must be able to carry on without the thing that it refused.
"""

import errno
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ..errors import MOST_EXAMPLES, InputError, Notice

MOST_ERRORS = 20  # kept of each kind; all are counted


class Place(NamedTuple):
    """Where something stands. `part` names a record in a format where lines mean little."""

    file: str
    line: int | None = None
    part: str = ""

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, [self.file, line, self.part]))

    def error(self, kind: str, cause: str, remedy: str = "") -> InputError:
        cause = f"{self.part}: {cause}" if self.part else cause
        return InputError(cause, remedy=remedy, file=self.file, line=self.line, kind=kind)


class Problems:
    def __init__(self, keep_going: bool = False) -> None:
        self.keep_going = keep_going
        self.finished = False  # whether the ground truth was read to its end
        self.errors: dict[str, list[InputError]] = {}
        self.error_counts: Counter[str] = Counter()
        self.skipped: Counter[str] = Counter()
        self._notices: dict[str, Notice] = {}

    @property
    def notices(self) -> tuple[Notice, ...]:
        return tuple(self._notices.values())

    def refuse(self, error: InputError) -> None:
        self.refuse_all([error], 1)

    def refuse_all(self, errors: Iterable[InputError], count: int) -> None:
        """Refuse `count` things of one kind. Only the first few errors are ever made."""
        kind = None
        for error in islice(errors, MOST_ERRORS):
            if not self.keep_going:
                if count > 1:
                    error.cause += f" (and {count - 1:,} more like it)"
                raise error from None
            kind = error.kind
            if len(kept := self.errors.setdefault(kind, [])) < MOST_ERRORS:
                kept.append(error)
        if kind:
            self.error_counts[kind] += count

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Treat an `InputError` from the block as a refusal of that block alone."""
        try:
            yield
        except InputError as error:
            self.refuse(error)

    def note(
        self, kind: str, message: str, examples: Iterable[object] = (), count: int = 1
    ) -> None:
        """Add to the one notice of this kind."""
        old = self._notices.get(kind) or Notice(kind, message, 0)
        new = map(str, islice(examples, MOST_EXAMPLES - len(old.examples)))
        self._notices[kind] = replace(old, count=old.count + count, examples=(*old.examples, *new))

    def take_over(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self.note(notice.kind, notice.message, notice.examples, notice.count)

    def absorb(self, other: "Problems") -> None:
        """Take what a trial with `keep_going` found, now that its result is used."""
        for kind, errors in other.errors.items():
            for error in errors:
                self.refuse(error)
            self.error_counts[kind] += other.error_counts[kind] - len(errors)
        self.take_over(other.notices)
        self.skipped += other.skipped

    def unread(self, file: str) -> None:
        self.note("unread-file", "Files in no format of boxes that is known were not read", [file])

    def passed_over(self, what: str) -> None:
        """Name a field that the files' own benchmark would act on."""
        message = "The files hold more than is scored, so their own benchmark's figure may differ"
        self.note("passed-over", message, [what])

    def skip(self, kind: str, what: str, examples: Iterable[object], count: int = 1) -> None:
        """Count boxes that an option told us to leave out."""
        self.skipped[kind] += count
        self.note(f"skipped-{kind}", f"Skipped {what}", examples, count)


@contextmanager
def within_memory(source: object) -> Iterator[None]:
    """Turn running out of memory or stack into a refusal."""
    try:
        yield
    except (MemoryError, RecursionError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:  # as mmap says it
            raise
        traceback.clear_frames(error.__traceback__)  # or there is no memory to say it with
        name = getattr(source, "name", source if isinstance(source, str) else "")
        cause = "the input is too large, or nested too deeply, for the memory there is"
        raise Place(str(name)).error("limit", cause, "Is it the right file?") from None


def shown(text: object) -> str:
    """Quote a user's text for a message: short, and with control characters escaped."""
    quoted = repr(text)
    return quoted if len(quoted) <= 100 else f"{quoted[:96]}...{quoted[-1]}"
