"""Where a data set keeps its pictures."""

from collections.abc import Sequence
from pathlib import Path

from ..io.files import IMAGE_SUFFIXES, File, Source, is_file
from ..io.image_names import shared_folder

_LABEL_FOLDERS = ("labels", "annotations")


def image_folder(source: Source, files: Sequence[File], root: str) -> Path | None:
    """Return where the pictures are: in JPEGImages, in images/ for labels/, or with the files."""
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


def folder_with(annotations: File, picture: str) -> Path | None:
    """Return the folder that holds a picture, among the usual ones near a file of annotations."""
    home = Path(annotations.label).absolute().parent
    split = annotations.stem.rpartition("_")[2]  # instances_val2017
    below = ("", "images", "JPEGImages", split, f"images/{split}")
    candidates = (folder / name for folder in (home, home.parent) for name in below)
    found = (path for path in candidates if is_file(path / picture))
    return next(found, None)


def swap_folder(path: Path, old: str, new: str) -> Path | None:
    """Ultralytics keeps labels/ and images/ side by side, with the same folders below."""
    parts = list(path.parts)
    if old not in parts[-3:]:
        return None
    parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)
