"""Writing files whole or not at all, and values that JSON can hold."""

import errno
import math
import os
import signal
import stat
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .findings import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

SCHEMA = 1  # the format version of every JSON report
_STOPPING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Tabular:
    """A result that prints as the table of its command, and shows as one in a notebook."""

    def __str__(self) -> str:
        from .report.display import to_text

        return to_text(self)

    def _repr_html_(self) -> str:
        from .report.display import to_html

        return to_html(self)


@contextmanager
def atomic_file(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    with unwritable_as_error(path):
        if (target := file_to_replace(path)) is None:
            with Path(path).open("ab") as stream:
                yield stream
            return
        with _removed_in_the_end(target.with_name(f".{os.urandom(8).hex()}.part")) as draft:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                yield stream
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            draft.replace(target)


def file_to_replace(path: str | os.PathLike[str]) -> Path | None:
    """Refuse a place that cannot be written. None is a pipe or a device, which is only added to."""
    if os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return None
    with unwritable_as_error(path):
        target = Path(os.path.realpath(path))
        try:
            mode = Path(path).stat().st_mode
        except FileNotFoundError:
            target.parent.stat()
            return target
        if stat.S_ISDIR(mode):
            raise OSError(errno.EISDIR, "it is a folder")
        if not (mode & 0o222 and os.access(path, os.W_OK)):  # renaming over it would succeed
            raise OSError(errno.EACCES, "it is read-only")
        return target if stat.S_ISREG(mode) else None


@contextmanager
def _removed_in_the_end(draft: Path) -> Iterator[Path]:
    """Remove a file on leaving, and before dying of a signal, which runs no `finally`."""

    def remove_and_die(number: int, frame: object) -> None:
        with suppress(OSError):  # Windows keeps a file that is open
            draft.unlink()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [number for number in _STOPPING if signal.getsignal(number) == signal.SIG_DFL]
    fatal = fatal if threading.current_thread() is threading.main_thread() else []
    try:
        for number in fatal:
            signal.signal(number, remove_and_die)
        yield draft
    finally:
        try:
            draft.unlink(missing_ok=True)
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)


@contextmanager
def unwritable_as_error(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write the file: {error.strerror or error}",
            remedy="Choose a file in an existing folder that you can write to.",
            file=path,
            kind="unwritable",
        ) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(encoded(text))


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # a file's name may hold a lone surrogate


def jsonable(value: Any) -> Any:
    """Return `value` as plain lists, dicts and numbers, with None for NaN and infinity."""
    if type(value) is float:
        return value if math.isfinite(value) else None
    if type(value) in (int, str):
        return value
    if getattr(value, "ndim", 0) and value.dtype.kind in "biuf":
        numbers = value.astype(object)
        numbers[~(abs(value.astype(float)) < math.inf)] = None
        return numbers.tolist()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def data_frame(classes: Mapping[str, Mapping[str, Any]]) -> "DataFrame":
    """Return a row for each class."""
    import pandas

    rows = [{k: math.nan if v is None else v for k, v in row.items()} for row in classes.values()]
    return pandas.DataFrame(rows, pandas.Index(list(classes), name="class"))


def counted(count: int, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("s", "x")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"
