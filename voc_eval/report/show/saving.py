"""Where `voc-eval show` writes. It replaces nothing but its own earlier drawings."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from ...findings import InputError
from ...io.files import File
from ...io.images import bare
from ...output import atomic_file, file_to_replace

_KEY, _SIGNATURE = "Software", "voc-eval show"
_LONGEST_NAME = 200  # bytes


def destinations(folder: str, files: Mapping[int, File], images: Iterable[int]) -> dict[int, Path]:
    """Make the folder, and name a file in it for each image, before any is written."""
    homes = {Path(file.label).parent for file in files.values()}
    if os.path.realpath(folder) in map(os.path.realpath, homes):
        raise _refusal("it contains the data set's images", folder)
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _refusal(f"cannot make the folder: {error.strerror}", folder) from error
    inputs = {file.label for file in files.values() if file.suffix == ".png"}
    inputs, targets, taken = {*map(os.path.realpath, inputs)}, {}, set()
    for image in images:
        plain = re.sub(r"[^\w.-]", "_", bare(files[image].path)).encode()[-_LONGEST_NAME:]
        name = stem = plain.decode(errors="ignore").lstrip(".") or "image"
        copy = 1
        while name.casefold() in taken:  # some file systems ignore case
            name = f"{stem}-{(copy := copy + 1)}"
        taken.add(name.casefold())
        targets[image] = target = Path(folder, f"{name}.png")
        if target.is_symlink() or os.path.realpath(target) in inputs or _is_foreign(target):
            raise _refusal("a drawing would overwrite this file", target)
    return targets


def save(image: Image.Image, target: Path) -> None:
    (signed := PngInfo()).add_text(_KEY, _SIGNATURE)
    with atomic_file(target) as stream:
        image.save(stream, "PNG", pnginfo=signed, compress_level=3)


def _is_foreign(target: Path) -> bool:
    if not target.exists():
        return False
    if file_to_replace(target) is None:  # a pipe or a device
        return True
    with target.open("rb") as stream:
        return f"tEXt{_KEY}\0{_SIGNATURE}".encode() not in stream.read(256)


def _refusal(cause: str, place: str | Path) -> InputError:
    return InputError(cause, remedy="Choose another folder with -o.", file=place, kind="unwritable")
