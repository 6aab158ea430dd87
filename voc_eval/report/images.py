"""A data set's images, for drawing on: their files, their pixels, and where boxes fall on them."""

import math
import struct
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from ..dataset import Detections, GroundTruth
from ..dataset.boxes import Boxes, to_corners
from ..io.files import IMAGE_SUFFIXES, File
from ..io.images import ON_ITS_SIDE
from ..kernels.arrays import Floats, Floats2D
from ..loading.folders import list_images
from ..loading.image_index import files_named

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

# From an image's size and the pixels per unit of its boxes, to a corner, an extent and a zoom.
Window = Callable[[Floats, Floats], tuple[Floats, Floats, float]]


@dataclass(frozen=True, eq=False)
class View:
    """An upright RGB image, or a part of one, and where the data set's coordinates fall on it."""

    image: Image.Image
    scale: Floats  # x, y
    shift: Floats
    resized: bool  # the file does not have the size that the annotation gives

    def place(self, points: Floats2D) -> Floats2D:
        """Take rows of x and y, or of a box's corners."""
        return np.asarray(points.reshape(-1, 2) * self.scale + self.shift).reshape(points.shape)


def find_files(truth: GroundTruth) -> tuple[dict[int, File], list[str]]:
    """Return each image's file, and the names that have none, or several.

    It looks in the folder's listing, so that a name in an annotation cannot lead out of it.
    """
    if truth.image_folder is None:
        return {}, []
    names = list(map(truth._file_or_id, range(len(truth.image_ids))))
    files = files_named(names, list_images(truth.image_folder))
    return files, [name for image, name in enumerate(names) if image not in files]


def outer_edges(side: GroundTruth | Detections, rows: Sequence[int]) -> Boxes:
    """Return the boxes' corners, counted from 0."""
    corners = to_corners(side.boxes[list(rows)], side.frame)
    return corners - np.array([1, 1, 0, 0]) if side.frame == "voc" else corners


def read_view(
    file: File, image: int, sides: Sequence[GroundTruth | Detections], window: Window
) -> View | None:
    """Decode what the window asks for, or return None if the file cannot be read.

    The sides, ground truth first, tell the size that the image's coordinates refer to.
    """
    sizes = (side.image_sizes[image] for side in sides if side.image_sizes is not None)
    annotated = next((size for size in sizes if (size > 0).all()), None)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, or many pixels
            with Image.open(file.label, formats=_formats()) as opened:
                return _view(opened, annotated, sides[0].frame == "unit", window)
    except (*_DECODING_ERRORS, Image.DecompressionBombError):
        return None


def _formats() -> list[str]:
    """Pillow goes by content, and would hand PostScript in a .jpg file to another program."""
    named = Image.registered_extensions()
    return sorted({named[suffix] for suffix in IMAGE_SUFFIXES & named.keys()} & Image.OPEN.keys())


def _view(image: Image.Image, annotated: Floats | None, normalised: bool, window: Window) -> View:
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
    start, extent, zoom = window(size, to_pixels)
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
    part.info.clear()  # it is sent around, and a photo's comments should not go with it
    scale = np.array([width, height]) / extent
    resized = not normalised and annotated is not None and bool((abs(annotated - size) > 1).any())
    return View(part, to_pixels * scale, -start * scale, resized)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Thermal and medical images have more than 8 bits, which a plain conversion would clip.
        levels = np.nan_to_num(np.asarray(image, np.float64), posinf=0, neginf=0)
        stretched = (levels - levels.min()) * (255 / (np.ptp(levels) or 1))
        image = Image.fromarray(stretched.astype(np.uint8))
    return image.convert("RGB")
