"""From a path to the files behind it."""

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..findings import Findings
from ..io.files import IMAGE_SUFFIXES, File, Source, list_folder, unreadable
from ..protocol.keywords import PathLike

if TYPE_CHECKING:
    from ..io.spool import Spool

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".gz")


def open_source(
    path: PathLike, findings: Findings | None = None, spool: "Spool | None" = None
) -> Source:
    """List a folder with all below it, read an archive into memory, or take a single file.

    Of an archive's pictures only the size is kept, unless a `spool` takes the PNGs.
    """
    name = os.fspath(path)
    try:
        mode = Path(name).stat().st_mode
    except (OSError, ValueError) as error:
        raise unreadable(name, error) from None
    if stat.S_ISDIR(mode):
        return Source(name, list_folder(name), Path(name))
    file = File.at(name)
    if name.lower().endswith(_ARCHIVE_SUFFIXES) or _is_packed(file):
        from ..io.archives import read_archive

        return read_archive(file, findings or Findings(), spool)
    return Source(name, [file], Path(name).parent, single=True)


def opened(given: Any, findings: Findings) -> Any:
    """Turn a path or a DataFrame into a `Source`, and leave anything else as it is."""
    if hasattr(given, "select_dtypes") and hasattr(given, "columns"):
        # As text, a float32 would become the shortest decimal near it.
        exact = given.astype(dict.fromkeys(given.select_dtypes("floating").columns, "float64"))
        header = given.columns.dtype.kind != "i"  # pandas numbers the columns that have no names
        data = exact.to_csv(
            header=header, index=any(given.index.names), lineterminator="\n"
        ).encode()
        return Source("the DataFrame", [File("table.csv", "the DataFrame", data)], single=True)
    return open_source(given, findings) if isinstance(given, str | os.PathLike) else given


def list_images(folder: PathLike) -> list[File]:
    return open_source(folder).having(*IMAGE_SUFFIXES)


def _is_packed(file: File) -> bool:
    # Upload forms drop the extension, and a pipe has none.
    return not file.suffix.startswith(".xls") and file.head(4).startswith((b"PK\3\4", b"\x1f\x8b"))
