"""Image files: their names, the ids that images get from them, and their sizes."""

import posixpath
import struct
import warnings
from collections.abc import Sequence
from typing import IO, Any

from ..findings import Phrase, Place
from .files import IMAGE_SUFFIXES, File, unreadable
from .text import clean

ON_ITS_SIDE = (5, 6, 7, 8)
_ORIENTATION = 0x0112


def image_size(file: File) -> tuple[int, int]:
    if not (size := file.image_size):
        try:
            with file.open() as stream:
                size = measure(stream)
        except OSError as error:
            raise unreadable(file.label, error) from None
    if not size:
        remedy = Phrase("Replace it, or give one size for all with {image_size:WxH}.")
        raise Place(file.label).error("bad-picture", "the image cannot be read", remedy)
    return size


def measure(stream: IO[bytes]) -> tuple[int, int] | None:
    """Return width and height as viewers and labelling tools show the image."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, or many pixels
            try:
                image = Image.open(stream)
            except Image.DecompressionBombError:
                image = _open_huge(stream)
            width, height = image.size
            # Asking a PNG for EXIF would decode it, and Pillow turns a TIFF itself.
            turned = "exif" in image.info and image.getexif().get(_ORIENTATION) in ON_ITS_SIDE
    except (OSError, ValueError, SyntaxError, struct.error, Image.DecompressionBombError):
        return None
    return (height, width) if turned else (width, height)


def _open_huge(stream: IO[bytes]) -> Any:
    """No pixel is decoded here, and lifting Pillow's limit would lift it for the whole process."""
    from PIL import Image

    stream.seek(0)
    start = stream.read(16)
    stream.seek(0)
    for plugin, accept in Image.OPEN.values():
        if accept and accept(start):
            return plugin(stream, "")
    raise ValueError("the image format is unknown")


def as_path(name: str) -> str:
    return clean(name).replace("\\", "/").removeprefix("./")


def bare(name: str) -> str:
    """Return an image's path with forward slashes, and without its one extension."""
    name = as_path(name)
    return name[: name.rfind(".")] if is_image_file(name) else name


def is_image_file(name: str) -> bool:
    return name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def image_file_name(image: str, written: str) -> str:
    """Return the file of an image. The name written inside an annotation may be stale."""
    if written == f"{image}.jpg":  # the usual case, in a fifth of the time
        return written
    suffix = written[written.rfind(".") :].strip()
    doubled = last_part(written.strip()) == last_part(image) + suffix  # as in fern.webp.jpg
    return (
        image + suffix if is_image_file(suffix) and (doubled or not is_image_file(image)) else image
    )


def short_ids(names: Sequence[str]) -> list[str]:
    """Return ids for images: their stems, unless it takes more to tell them apart."""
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
