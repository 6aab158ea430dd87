"""Cutting the surroundings of some boxes out of an image."""

import io
import math
import struct
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from ...dataset.boxes import Boxes
from ...io.files import IMAGE_SUFFIXES, File
from ...io.images import ON_ITS_SIDE
from ...kernels.arrays import Floats

WIDTH, HEIGHT = 320, 240
_CONTEXT = 1.6  # the crop is this many times as large as the boxes
_NARROWEST = 160  # pixels, so that a tiny box is not enlarged to a blur
_QUALITY = 70
# By EXIF orientation. Pillow's exif_transpose rewrites the other tags too, and fails on odd ones.
_TRANSPOSES: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error)


@dataclass(frozen=True, eq=False)
class Crop:
    """A JPEG of at most WIDTH by HEIGHT, and where the data set's coordinates fall on it."""

    jpeg: bytes
    size: tuple[int, int]
    scale: Floats  # x, y
    shift: Floats
    resized: bool  # the image does not have the size that the annotation gives

    def place(self, corners: Boxes) -> Boxes:
        return np.asarray(corners * np.tile(self.scale, 2) + np.tile(self.shift, 2))


def crop(file: File, corners: Boxes, annotated: Floats | None, normalised: bool) -> Crop | None:
    """Return the part of an image around the boxes, or None if it cannot be read.

    `annotated` is the width and height that the coordinates refer to, if that is known.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, or many pixels
            with Image.open(file.label, formats=_formats()) as image:
                return _cut(image, corners, annotated, normalised)
    except (*_DECODING_ERRORS, Image.DecompressionBombError):
        return None


def _formats() -> list[str]:
    """Pillow goes by content, and would hand PostScript in a .jpg file to another program."""
    named = Image.registered_extensions()
    return sorted({named[suffix] for suffix in IMAGE_SUFFIXES & named.keys()} & Image.OPEN.keys())


def _cut(image: Image.Image, corners: Boxes, annotated: Floats | None, normalised: bool) -> Crop:
    if image.format == "TIFF":
        image = image.copy()  # Pillow turns a TIFF itself, as it loads it
        orientation = None
    else:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    stored = np.array(image.size, float)
    size = stored[::-1] if orientation in ON_ITS_SIDE else stored
    if annotated is not None and (annotated == stored).all() and (annotated != size).any():
        orientation, size = None, stored  # it was labelled as stored, not as viewers show it
    to_pixels = size if normalised else np.ones(2) if annotated is None else size / annotated
    start, extent = _window(corners * np.tile(to_pixels, 2), size)
    zoom = float((np.array([WIDTH, HEIGHT]) / extent).min())
    width, height = (max(round(side * zoom), 1) for side in extent.tolist())

    # A large JPEG is decoded at a fraction of its size, which is many times quicker.
    image.draft(None, (math.ceil(stored[0] * zoom), math.ceil(stored[1] * zoom)))
    if orientation in _TRANSPOSES:
        image = image.transpose(_TRANSPOSES[orientation])
    upright = _as_rgb(image)
    decoded = np.tile(upright.size, 2)
    edges = np.append(start, start + extent) / np.tile(size, 2) * decoded
    left, top, right, bottom = np.minimum(edges, decoded).tolist()
    part = upright.resize((width, height), Image.Resampling.BICUBIC, (left, top, right, bottom))
    part.info.clear()  # the page is sent around, and a photo's comments should not go with it
    part.save(jpeg := io.BytesIO(), "JPEG", quality=_QUALITY, optimize=True)
    scale = np.array([width, height]) / extent
    resized = not normalised and annotated is not None and bool((abs(annotated - size) > 1).any())
    return Crop(jpeg.getvalue(), (width, height), to_pixels * scale, -start * scale, resized)


def _window(corners: Boxes, size: Floats) -> tuple[Floats, Floats]:
    """Return the top left corner and the extent of the crop, which stays inside the image."""
    inside = corners.reshape(-1, 2).clip(0, size)
    low, high = inside.min(axis=0), inside.max(axis=0)
    shape = np.array([1, HEIGHT / WIDTH])
    extent = np.minimum(max(_CONTEXT * ((high - low) / shape).max(), _NARROWEST) * shape, size)
    return ((low + high - extent) / 2).clip(0, size - extent), extent


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Thermal and medical images have more than 8 bits, which a plain conversion would clip.
        levels = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
        stretched = (levels - levels.min()) * (255 / (np.ptp(levels) or 1))
        image = Image.fromarray(stretched.astype(np.uint8))
    return image.convert("RGB")
