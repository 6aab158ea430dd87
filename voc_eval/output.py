"""Writing files whole or not at all, and values that JSON can hold."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from .errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

SCHEMA = 1  # the format version of every JSON report


@contextmanager
def atomic_file(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    try:
        is_stream = os.fspath(path).startswith(("/dev/std", "/dev/fd/"))
        if is_stream or (Path(path).exists() and not Path(path).is_file()):
            # A pipe or a device is written to, never replaced.
            with Path(path).open("ab") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.part")
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                yield stream
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot write the file: {error.strerror or error}",
            remedy="Name a file in a folder that exists and that you may write to.",
            file=path,
            kind="unwritable",
        ) from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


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
    return f"{count:,} {noun}" + ("es" if noun.endswith("s") else "s") * (count != 1)
