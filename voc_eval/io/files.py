"""The files of a source, be it a folder, an archive or a single file."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO

from ..findings import InputError
from ..progress import reading
from ..protocol.keywords import PathLike
from . import limits

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".jfif", ".jp2", ".avif"}
    | {".heic", ".heif", ".ppm", ".pgm", ".pfm", ".dng", ".mpo", ".dcm"}
)
# The members of an archive that are kept in memory.
TEXT_SUFFIXES = frozenset(
    {".xml", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".odgt", ".mat"}
    | {".yaml", ".yml", ".names", ".data", ".labels", ".pbtxt"}
)


class File:
    """One input file, on disk or in memory."""

    __slots__ = ("data", "folder", "image_size", "label", "path", "stem", "suffix")

    def __init__(self, path: str, label: str, data: bytes | None = None) -> None:
        self.path = path  # within its source, with forward slashes
        self.label = label  # as messages name it; without `data`, also where it is on disk
        self.data = data
        self.image_size: tuple[int, int] | None = None  # measured as it passed in an archive
        self.folder, _, name = path.rpartition("/")
        stem, dot, suffix = name.rpartition(".")
        self.stem, self.suffix = (stem, f".{suffix.lower()}") if dot else (suffix, "")

    @classmethod
    def at(cls, path: PathLike) -> "File":
        return cls(Path(path).name, os.fspath(path))

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def open(self) -> IO[bytes]:
        return Path(self.label).open("rb") if self.data is None else io.BytesIO(self.data)

    def read(self, limit: int = limits.FILE_BYTES) -> bytes:
        if self.data is None:
            reading([self.label])
        data = self._from_disk(limit, whole=True) if self.data is None else self.data
        if len(data) > limit:
            raise self._too_large(limit)
        return data

    def head(self, size: int = 8192) -> bytes:
        return self._from_disk(size, whole=False) if self.data is None else self.data[:size]

    def _from_disk(self, limit: int, whole: bool) -> bytes:
        try:
            with open(self.label, "rb", buffering=0) as stream:  # noqa: PTH123 (Path is slow)
                status = os.fstat(stream.fileno())
                if not stat.S_ISREG(status.st_mode):  # a pipe can be read only once
                    self.data = self._drain(iter(lambda: stream.read(1 << 20), b""))
                    return self.data if whole else self.data[:limit]
                if whole and status.st_size > limit:
                    raise self._too_large(limit)
                return stream.readall() if whole else stream.read(limit)
        except OSError as error:
            raise unreadable(self.label, error) from None

    def _drain(self, chunks: Iterator[bytes]) -> bytes:
        data = bytearray()
        for chunk in chunks:
            data += chunk
            if len(data) > limits.FILE_BYTES:
                raise self._too_large(limits.FILE_BYTES)
        return bytes(data)

    def _too_large(self, limit: int) -> InputError:
        cause = f"the file is larger than the limit of {limit >> 20:,} MiB"
        return InputError(cause, remedy="Is it the right file?", file=self.label, kind="limit")


@dataclass(eq=False, repr=False)
class Source:
    """What a user named as ground truth or as detections."""

    name: str
    files: list[File] = field(default_factory=list)  # sorted by path, without hidden ones
    folder: Path | None = None  # on disk: the folder itself, or the one that a single file is in
    single: bool = False

    def having(self, *suffixes: str) -> list[File]:
        return [file for file in self.files if file.suffix in suffixes]


def list_folder(name: str) -> list[File]:
    """Return the files in a folder and below it, sorted by path."""
    return sorted(_walk(name, "", ()), key=attrgetter("path"))


def exists(path: PathLike) -> bool:
    """Unlike `Path.exists`, this raises nothing, whatever a user's text holds."""
    return os.path.exists(path)  # noqa: PTH110


def is_file(path: PathLike) -> bool:
    return exists(path) and not Path(path).is_dir()


def is_hidden(name: str) -> bool:
    """Say whether a file or folder is one that systems and editors leave behind."""
    return name.startswith((".", "~$")) or name in ("__MACOSX", "__pycache__")


def unreadable(name: str, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error)
    return InputError(cause.lower(), remedy="Check the path.", file=name, kind="unreadable")


def _walk(folder: str, prefix: str, above: tuple[tuple[int, int], ...]) -> Iterator[File]:
    if len(above) > limits.NESTING:
        cause = f"folders are nested deeper than the limit of {limits.NESTING}"
        raise InputError(cause, remedy="Name the folder with the files.", file=folder, kind="limit")
    try:
        status = Path(folder).stat()
        if status.st_ino and (status.st_dev, status.st_ino) in above:
            return  # a link back to a folder that is being listed
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_hidden(entry.name):
                    continue
                if entry.is_dir():
                    chain = (*above, (status.st_dev, status.st_ino))
                    yield from _walk(entry.path, f"{prefix}{entry.name}/", chain)
                elif entry.is_file() or not Path(entry.path).exists():
                    # A broken link stays in the list, to be refused if it is needed.
                    yield File(prefix + entry.name, entry.path)
    except OSError as error:
        raise unreadable(folder, error) from None


def from_here(path: str | os.PathLike[str]) -> str:
    """Return a path that was worked out, in a form that tells a report's readers nothing more.

    It starts at the working folder, unless the two have only the root in common.
    """
    with suppress(OSError, ValueError):  # the working folder is gone, or on another drive
        whole, here = Path(path).absolute(), Path.cwd()
        if whole.parts[:2] == here.parts[:2]:
            return Path(os.path.relpath(whole, here)).as_posix()
    return os.fspath(path)
