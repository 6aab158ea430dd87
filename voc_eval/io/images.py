"""The size of a picture, from its header."""

import struct
import warnings
from typing import IO, Any

from ..findings import Phrase, Place
from .files import File, unreadable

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
        raise Place(file.label).error("bad-picture", "the picture cannot be read", remedy)
    return size


def measure(stream: IO[bytes]) -> tuple[int, int] | None:
    """Return width and height as viewers and labelling tools show the picture."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, or many pixels
            try:
                picture = Image.open(stream)
            except Image.DecompressionBombError:
                picture = _open_huge(stream)
            width, height = picture.size
            # Asking a PNG for EXIF would decode it, and Pillow turns a TIFF itself.
            turned = "exif" in picture.info and picture.getexif().get(_ORIENTATION) in ON_ITS_SIDE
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
    raise ValueError("the picture is of no known kind")
