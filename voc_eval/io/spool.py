"""Members of an archive, set aside in one nameless temporary file.

A tar can be read only in its own order, and masks are needed in pairs. Held in memory, they would
take room for every image.
"""

import io
import tempfile
from contextlib import suppress
from typing import IO

from ..findings import Place
from . import limits
from .files import File

_BLOCK = 1 << 20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BLOCK)  # noqa: SIM115 (closed on exit)

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # a full disk has been reported
            self._file.close()

    def keep(self, member: File, stream: IO[bytes]) -> File:
        """Return a file that has the stream's bytes for as long as the spool is open."""
        start = self._file.seek(0, io.SEEK_END)
        while block := stream.read(_BLOCK):
            try:
                self._file.write(block)
                self._file.flush()
            except OSError as error:
                cause = f"it cannot be copied to a temporary file ({error.strerror})"
                remedy = "Set TMPDIR to a folder with enough space, or unpack the archive."
                raise Place(member.label).error("unwritable", cause, remedy) from None
        return _SpooledFile(member, self._file, start, self._file.tell() - start)


class _SpooledFile(File):
    __slots__ = ("_size", "_spool", "_start")

    def __init__(self, member: File, spool: IO[bytes], start: int, size: int) -> None:
        super().__init__(member.path, member.label)
        self._spool, self._start, self._size = spool, start, size

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read())

    def read(self, limit: int = limits.FILE_BYTES) -> bytes:
        if self._size > limit:
            raise self._too_large(limit)
        return self.head(self._size)

    def head(self, size: int = 8192) -> bytes:
        self._spool.seek(self._start)
        return self._spool.read(min(size, self._size))
