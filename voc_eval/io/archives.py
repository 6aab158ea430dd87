"""Zip and tar archives, read within limits. Nothing is unpacked and no link followed."""

import bz2
import gzip
import io
import lzma
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from ..findings import Findings, InputError, Place, shown
from . import limits
from .files import IMAGE_SUFFIXES, TEXT_SUFFIXES, File, Source, is_hidden
from .images import measure
from .spool import Spool

_IMAGE_HEAD = 16 << 10  # most images give their size sooner
_MOST_HEADER = 2 << 20
_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, OverflowError, IndexError, zlib.error)


def read_archive(packed: File, findings: Findings, spool: Spool | None = None) -> Source:
    """Return the archive's files. Links and paths that lead out of it are refused."""
    name, magic = packed.label, packed.head(8)
    unpack = next((f for start, f in _UNPACKERS.items() if magic.startswith(start)), nullcontext)
    try:
        with packed.open() as outer:
            contents = _Contents(name, outer.seek(0, io.SEEK_END), findings, spool)
            outer.seek(0)
            if magic.startswith(b"PK"):
                _read_zip(contents, outer)
            else:
                with unpack(outer) as stream:
                    head = stream.read(512)
                    stream.seek(0)
                    if unpack is gzip.open and not _is_tar(name, head):
                        data = _Metered(stream, contents).read_all()
                        file = File(re.sub(r"(?i)\.gz$", "", packed.name), name, data)
                        return Source(name, [file], Path(name).parent, single=True)
                    _read_tar(contents, _Metered(stream, contents))
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError) as error:
        cause = f"the archive cannot be read ({error})"
        raise Place(name).error(
            "bad-archive", cause, "Pack it again, as .zip or .tar.gz."
        ) from None
    return Source(name, [file for _, file in sorted(contents.files.items())])


def _is_tar(name: str, head: bytes) -> bool:
    return name.lower().endswith((".tar.gz", ".tgz")) or head[257:262] == b"ustar"


class _Contents:
    def __init__(self, name: str, packed: int, findings: Findings, spool: Spool | None) -> None:
        self.name = name
        self.findings = findings
        self.spool = spool
        self.files: dict[str, File] = {}
        self.most_expanded = limits.ARCHIVE_FREE_BYTES + limits.ARCHIVE_RATIO * packed
        self._members = self._held = 0

    def over_limit(self, what: str) -> InputError:
        remedy = "If you trust it, unpack it and give the folder instead."
        return Place(self.name).error("limit", f"the archive {what}", remedy)

    def check_expansion(self, size: int) -> None:
        if size > self.most_expanded:
            raise self.over_limit(
                f"expands to more than the limit of {limits.ARCHIVE_RATIO} times its size"
            )

    def add(self, name: str, size: int, kind: str, opener: Callable[[], IO[bytes] | None]) -> None:
        """Take one member, whose `kind` is "file", "folder" or "link"."""
        self._members += 1
        if self._members > limits.ARCHIVE_MEMBERS:
            raise self.over_limit(f"has more than the limit of {limits.ARCHIVE_MEMBERS:,} members")
        name = name.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if len(parts) > limits.NESTING or len(name) > 4096:
            raise self.over_limit(f"has a path deeper than the limit of {limits.NESTING} folders")
        path = "/".join(parts)
        if ".." in parts or name.startswith("/") or name[1:3] == ":/":
            self._refuse(f"the member {shown(name)} points outside the archive")
        elif kind == "folder" or any(map(is_hidden, parts)):
            return
        elif kind == "link":
            self._refuse(f"the member {shown(name)} is a link or a device, not a file")
        elif path in self.files:
            self._refuse(f"the member {shown(name)} appears twice")
        else:
            file = self.files[path] = File(path, f"{self.name}/{path}", b"")
            spool = self.spool if file.suffix == ".png" else None
            if spool or file.suffix in TEXT_SUFFIXES:
                self._held += size
                if self._held > limits.ARCHIVE_BYTES or size > limits.FILE_BYTES:
                    raise self.over_limit(f"contains more than {limits.ARCHIVE_BYTES >> 30} GiB")
                self.check_expansion(self._held)
                with cast(IO[bytes], opener()) as stream:
                    if spool:
                        self.files[path] = spool.keep(file, stream)
                    else:
                        file.data = stream.read(size)
            elif file.suffix in IMAGE_SUFFIXES:
                with cast(IO[bytes], opener()) as stream:
                    file.image_size = _size_in_passing(stream)

    def _refuse(self, cause: str) -> None:
        remedy = "Pack only regular files with relative paths, and each file only once."
        self.findings.refuse(Place(self.name).error("unsafe-archive", cause, remedy))


def _size_in_passing(stream: IO[bytes]) -> tuple[int, int] | None:
    """Read no more of an image than its size takes. A tar cannot be rewound."""
    head = b""
    while len(head) < limits.IMAGE_FILE_BYTES and (
        more := stream.read(3 * len(head) or _IMAGE_HEAD)
    ):
        head += more
        if size := measure(io.BytesIO(head)):
            return size
    return None


class _Metered:
    """Counts what a stream expands to, so that a bomb in a tar header is caught too."""

    def __init__(self, stream: IO[bytes], contents: _Contents) -> None:
        self._stream = stream
        self._contents = contents
        self._size = 0
        self.next_header: int | None = None  # where the tar header that is being read began

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._size += len(data)
        self._contents.check_expansion(self._size)
        if self.next_header is not None and self._size > self.next_header + _MOST_HEADER:
            raise self._contents.over_limit("has a header that is far too large")
        return data

    def read_all(self) -> bytes:
        chunks = []
        while self._size <= limits.FILE_BYTES and (chunk := self.read(1 << 20)):
            chunks.append(chunk)
        return b"".join(chunks)


def _read_zip(contents: _Contents, stream: IO[bytes]) -> None:
    with zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
        contents.check_expansion(sum(member.file_size for member in members))
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile expands the other methods without bound, whatever size is declared.
                raise ValueError("it uses a compression method other than deflate")
            if member.flag_bits & 1:
                raise ValueError("it is protected by a password")
            name = _zip_name(member)
            plain = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
            kind = "folder" if name.endswith(("/", "\\")) else "file" if plain else "link"
            contents.add(name, member.file_size, kind, partial(archive.open, member))


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without setting the flag that says so."""
    try:
        return (
            member.filename
            if member.flag_bits & 0x800
            else member.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return member.filename


def _read_tar(contents: _Contents, stream: _Metered) -> None:
    stream.next_header = 0
    with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r|", bufsize=1 << 16) as archive:
        while member := archive.next():
            cast(Any, archive).members.clear()  # or tarfile keeps every header
            contents.check_expansion(member.size)
            stream.next_header = member.offset_data + member.size
            kind = "folder" if member.isdir() else "file" if member.isfile() else "link"
            contents.add(member.name, member.size, kind, partial(archive.extractfile, member))
        stream.next_header = None
        # tarfile takes a damaged header for the end. Reading on also verifies gzip's checksum.
        while rest := cast(IO[bytes], archive.fileobj).read(1 << 16):
            if rest.strip(b"\0"):
                raise ValueError("it has data after its last readable member")
