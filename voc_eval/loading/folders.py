"""From a path to its files, and the usual layouts of a data set's folders."""

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..findings import Findings, InputError, Place
from ..io.files import IMAGE_SUFFIXES, File, Source, from_here, is_file, list_folder, unreadable
from ..io.images import shared_folder
from ..protocol.keywords import PathLike

if TYPE_CHECKING:
    from ..io.spool import Spool

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".gz")


def open_source(
    path: PathLike, findings: Findings | None = None, spool: "Spool | None" = None
) -> Source:
    """List a folder with all below it, read an archive into memory, or take a single file.

    Of an archive's images only the size is kept, unless a `spool` takes the PNGs.
    """
    if not (name := os.fspath(path)):
        remedy = "If it comes from a shell variable, set that variable."
        raise InputError("a path is empty", remedy=remedy, kind="unreadable")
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


def real_path(name: str) -> str:
    return os.path.realpath(name) if os.path.lexists(name) else ""


def list_images(folder: PathLike) -> list[File]:
    return open_source(from_here(folder) if Path(folder).is_absolute() else folder).having(
        *IMAGE_SUFFIXES
    )


def _is_packed(file: File) -> bool:
    # Upload forms drop the extension, and a pipe has none.
    return not file.suffix.startswith(".xls") and file.head(4).startswith((b"PK\3\4", b"\x1f\x8b"))


_YEAR = re.compile(r"VOC[_-]?(20\d\d)(?!\d)", re.IGNORECASE)

_STATED_YEAR = re.compile(rb"<(?:folder|database|annotation)>[^<]*VOC ?(20\d\d)")


class VocFolder(NamedTuple):
    source: Source
    root: str  # the path from the source to the folder that holds Annotations, ending in "/"
    year: int | None


def voc_folder(source: Source) -> VocFolder | None:
    """Narrow a source to its one Annotations folder, if it is laid out like VOC."""
    own = source.folder.resolve() if source.folder and not source.single else None
    if own and own.name.lower() == "annotations":
        return VocFolder(source, "../", year_in(own.parent.name))
    matches = (
        re.match(r"(.*?/)??annotations/", folder + "/", re.IGNORECASE)
        for folder in {file.folder for file in source.having(".xml")}
    )
    roots = {match[1] or "": match[0] for match in matches if match}
    if len(roots) > 1 and all(year_in(root) for root in roots):
        cause = f"it contains several VOC folders: {', '.join(sorted(roots))}"
        raise Place(source.name).error("several-sets", cause, "Give the path of one of them.")
    if len(roots) != 1:
        return None
    ((root, annotations),) = roots.items()
    year = year_in(root.rstrip("/").rpartition("/")[2] or (own or Path(source.name)).name)
    kept = [f for f in source.files if f.path.startswith((annotations, f"{root}ImageSets/"))]
    kept += [f for f in source.files if f.suffix != ".xml" and f.folder == root.rstrip("/")]
    return VocFolder(replace(source, files=kept), root, year)


def year_in(name: str) -> int | None:
    return int(match[1]) if (match := _YEAR.search(name)) else None


def stated_year(annotations: Sequence[File]) -> int | None:
    """Return the latest VOC year that the files give as their folder or source, if all give one."""
    years = []
    for file in annotations:
        try:
            years.append(max(map(int, _STATED_YEAR.findall(file.head(1 << 20)))))
        except (ValueError, InputError):
            return None
    return max(years, default=None)


_LABEL_FOLDERS = ("labels", "annotations")


def image_folder(source: Source, files: Sequence[File], root: str) -> Path | None:
    """Return where the images are: in JPEGImages, in images/ for labels/, or with the files."""
    if source.folder is None or not files:
        return None
    shared = shared_folder(files)
    folder = (source.folder / shared).absolute()
    candidates = [source.folder / root / "JPEGImages"]
    candidates += filter(None, (swap_folder(folder, old, "images") for old in _LABEL_FOLDERS))
    if any(f.suffix in IMAGE_SUFFIXES and f.path.startswith(shared) for f in source.files):
        candidates.append(folder)
    candidates.append(
        source.folder / root / "images" / shared.rpartition("/")[2] if root else folder / "images"
    )
    return next((candidate for candidate in candidates if candidate.is_dir()), None)


def folder_with(annotations: File, image: str) -> Path | None:
    """Return the folder that holds an image, among the usual ones near a file of annotations."""
    home = Path(annotations.label).absolute().parent
    split = annotations.stem.rpartition("_")[2]  # instances_val2017
    below = ("", "images", "JPEGImages", split, f"images/{split}")
    candidates = (folder / name for folder in (home, home.parent) for name in below)
    found = (path for path in candidates if is_file(path / image))
    return next(found, None)


def swap_folder(path: Path, old: str, new: str) -> Path | None:
    """Ultralytics keeps labels/ and images/ side by side, with the same folders below."""
    parts = list(path.parts)
    if old not in parts[-3:]:
        return None
    parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)
