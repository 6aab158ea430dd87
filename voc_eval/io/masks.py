"""Masks: PNGs whose pixels are class numbers, as palette indices or as grey values."""

import io
import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..findings import InputError, Place
from . import limits
from .files import File

Size = tuple[int, int]  # width, height
SAVE_NUMBERS = (
    "Save the class numbers themselves, for example with "
    "Image.fromarray(labels.astype('uint8')).save('ID.png')."
)
# Bit 3j + c of the index is bit 7 - j of channel c.
VOC_PALETTE = bytes(
    sum((index >> (3 * j + c) & 1) << (7 - j) for j in range(3))
    for index in range(256)
    for c in range(3)
)
_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_GREY = 0
_SEVERAL_CHANNELS = {2: "RGB", 4: "grey with alpha", 6: "RGBA"}  # by PNG's colour type


class ClassMask(NamedTuple):
    pixels: NDArray[np.unsignedinteger[Any]]  # height by width
    palette: bytes | None  # red, green and blue of each index; None for grey

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]


def read_mask(file: File, size: Size | None = None, sized_by: str = "") -> ClassMask:
    """Return the numbers as stored. A mask that is not of `size` is refused before decoding."""
    from PIL.PngImagePlugin import PngImageFile

    data, place = file.read(limits.IMAGE_FILE_BYTES), Place(file.label)
    if not data.startswith(_START):
        cause = "the file is not a PNG, despite its name" if data else "the file is empty"
        raise place.error("bad-mask", cause, SAVE_NUMBERS)
    try:
        # Image.open would apply Pillow's limit on pixels, which belongs to the whole process.
        image = PngImageFile(io.BytesIO(data))
        depth, colour_type = data[24:26]
        _check_header(place, image.size, colour_type, size, sized_by)
        if image.n_frames > 1:
            raise place.error("bad-mask", "the PNG is an animation", SAVE_NUMBERS)
        _verify(data, image.height * (1 + (image.width * depth + 7) // 8))
        pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, IndexError, struct.error, zlib.error) as error:
        remedy = "Write or copy it again."
        raise place.error("bad-mask", f"the PNG is damaged ({error})", remedy) from None
    if colour_type != _GREY:
        return ClassMask(pixels, bytes(image.getpalette() or ()))
    # Pillow stretches greys of 1, 2 and 4 bits to 0..255.
    return ClassMask(pixels // (255 // (2**depth - 1)) if depth < 8 else pixels, None)


def _check_header(
    place: Place, found: Size, colour_type: int, size: Size | None, sized_by: str
) -> None:
    if colour_type in _SEVERAL_CHANNELS:
        cause = (
            f"the PNG is {_SEVERAL_CHANNELS[colour_type]}, but a class must be a palette index or "
            "a grey value"
        )
        remedy = (
            f"{SAVE_NUMBERS} Converting colours to a palette or to grey gives the wrong numbers."
        )
        raise place.error("mask-mode", cause, remedy)
    pixels = "{}x{} pixels".format(*found)
    if size and found != size:
        cause = f"the mask has {pixels}, but {sized_by} has {size[0]}x{size[1]}"
        remedy = "Resize it to that size, with nearest-neighbour sampling."
        if found == size[::-1]:
            remedy = "Width and height are swapped: save an array of shape (height, width)."
        raise place.error("mask-size", cause, remedy)
    if found[0] * found[1] > limits.MASK_PIXELS:
        cause = f"the mask has {pixels}, more than the limit of {limits.MASK_PIXELS:,}"
        raise place.error(
            "limit",
            cause,
            "Cut the ground truth and the results into tiles. That does not change the IoU.",
        )


def _verify(data: bytes, row_bytes: int) -> None:
    """Pillow decodes without the checksums, and fills rows that are missing with zeros."""
    at, kind, packed = 8, b"", []
    while kind != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4], "big")
        if end + 4 > len(data):
            raise ValueError("it is truncated")
        if zlib.crc32(data[at + 4 : end]) != int.from_bytes(data[end : end + 4], "big"):
            raise ValueError("a checksum is wrong")
        if (kind := data[at + 4 : at + 8]) == b"IDAT":
            packed.append(data[at + 8 : end])
        at = end + 4
    if len(zlib.decompressobj().decompress(b"".join(packed), row_bytes)) < row_bytes:
        raise ValueError("rows are missing")


def as_png(mask: ClassMask) -> bytes:
    """Return a PNG with the VOC palette, or 16-bit grey if the numbers do not fit a palette."""
    from PIL import Image

    if mask.pixels.max() > 255:
        image = Image.fromarray(mask.pixels)
    else:
        image = Image.fromarray(mask.pixels.astype(np.uint8))
        image.putpalette(VOC_PALETTE)
    image.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()
