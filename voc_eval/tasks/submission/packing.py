"""Packing files so that the bytes depend on their names and contents alone."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from ...progress import track

_LEVEL = 6
_MODE = 0o644


def tar_gz(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    write_tar_gz(packed, track(files.items(), "Packing", len(files)))
    return packed.getvalue()


def write_tar_gz(packed: BinaryIO, files: Iterable[tuple[str, bytes]]) -> None:
    with (
        gzip.GzipFile("", "wb", _LEVEL, packed, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as tar,
    ):
        for path, data in files:
            member = tarfile.TarInfo(path)  # no time and no owner
            member.size, member.mode = len(data), _MODE
            tar.addfile(member, io.BytesIO(data))


def zipped(files: Mapping[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in files.items():
            member = zipfile.ZipInfo(path)  # dated 1980
            member.create_system = 3  # Unix, wherever we run
            member.external_attr = (0o100000 | _MODE) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, _LEVEL)
    return packed.getvalue()
