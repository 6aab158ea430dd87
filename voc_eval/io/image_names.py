"""The names of pictures, and the ids that images get from them."""

import posixpath
from collections.abc import Sequence

from .files import IMAGE_SUFFIXES, File
from .text import clean


def as_path(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")


def bare(name: str) -> str:
    """Return a picture's path with forward slashes, and without its one extension."""
    name = as_path(name)
    return name[: name.rfind(".")] if is_image_file(name) else name


def is_image_file(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def image_file_name(image: str, written: str) -> str:
    """Return the file of an image's picture. The name written inside an annotation may be stale."""
    if written == f"{image}.jpg":  # the usual case, in a fifth of the time
        return written
    suffix = written[written.rfind(".") :].strip()
    doubled = last_part(written.strip()) == last_part(image) + suffix  # as in fern.webp.jpg
    return (
        image + suffix if is_image_file(suffix) and (doubled or not is_image_file(image)) else image
    )


def short_ids(names: Sequence[str]) -> list[str]:
    """Return ids for pictures: their stems, unless it takes more to tell them apart."""
    paths = [bare(name) for name in names]
    choices = ([last_part(path) for path in paths], paths)
    return next((ids for ids in choices if len(set(ids)) == len(ids)), list(names))


def by_image(files: Sequence[File], with_folders: bool = False) -> dict[str, File]:
    """Key per-image files by their stems, or by their paths where stems repeat."""
    keyed = {clean(file.stem): file for file in files}
    if len(keyed) == len(files) and not with_folders:
        return keyed
    folders = own_folders(files)
    keyed = {clean(folders[file.folder] + file.stem): file for file in files}
    return keyed if len(keyed) == len(files) else {file.path: file for file in files}


def own_folders(files: Sequence[File]) -> dict[str, str]:
    """Return what is left of each folder without the part that all share: "", or ending in "/"."""
    folders = {file.folder for file in files}
    shared = len(shared_folder(files))
    return {folder: f"{folder[shared:]}/".lstrip("/") for folder in folders}


def shared_folder(files: Sequence[File]) -> str:
    # Paths within a source have forward slashes on every system.
    return posixpath.commonpath(list({file.folder for file in files}) or [""])
