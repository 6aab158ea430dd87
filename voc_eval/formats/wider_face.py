"""WIDER FACE's ground truth: a MATLAB file for each level, with all faces and those that count."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..dataset import OUTSIDE_LEVEL
from ..dataset.declared import Declared
from ..findings import Place
from ..io.files import File
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample

_LEVELS = ("easy", "medium", "hard")
_NAME = re.compile(r"wider_(easy|medium|hard|face)_val", re.IGNORECASE)
_AGAIN = "Copy it again from the benchmark's eval_tools."


def accept(sample: Sample) -> Claim:
    return Claim.DECLARED if _NAME.fullmatch(sample.file.stem) else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    levels = {level: _file_of(level, files) for level in _LEVELS}
    for file in files.values():
        if not _NAME.fullmatch(file.stem):
            context.findings.unread(file.label)
    paths, faces, _ = _variables(levels["hard"], with_faces=True)
    counts = np.array([len(own) for own in faces], np.int64)
    image, first = np.arange(len(paths), dtype=np.int32).repeat(counts), counts.cumsum() - counts
    marks = np.zeros(len(image), np.int8)
    for level, file in levels.items():
        own_paths, _, lists = _variables(file, with_faces=False)
        owner = np.arange(len(lists)).repeat([len(listed) for listed in lists])
        numbers = np.concatenate([[], *lists])
        if own_paths != paths or not ((numbers >= 1) & (numbers <= counts[owner])).all():
            cause = f"its images or faces are not those of {levels['hard'].name}"
            raise Place(file.label).error("bad-record", cause, _AGAIN)
        unlisted = np.ones(len(image), bool)
        unlisted[first[owner] + numbers.astype(np.int64) - 1] = False
        marks[unlisted] |= OUTSIDE_LEVEL[level]
    return RawAnnotations(
        declared=Declared("WIDER FACE", "wider-face", levels_of="wider-face", is_as_published=True),
        images=paths,
        file_names=[f"{path}.jpg" for path in paths],
        classes=["face"],
        image=image,
        label=np.zeros_like(image),
        values=np.concatenate([np.zeros((0, 4)), *faces]),
        layout="xywh",
        marks=marks,
        place=lambda row: Place(
            levels["hard"].label, None, f"face {row - first[image[row]] + 1} of {paths[image[row]]}"
        ),
    ).with_short_ids()


def _file_of(level: str, files: Mapping[str, File]) -> File:
    found = [file for file in files.values() if file.stem.lower() == f"wider_{level}_val"]
    if len(found) != 1:
        cause = f"there {'are several' if found else 'is no'} wider_{level}_val.mat"
        remedy = "Give the folder that contains the files of all three difficulty levels."
        raise Place(next(iter(files))).error(
            "several-sets" if found else "unreadable", cause, remedy
        )
    return found[0]


def _variables(file: File, with_faces: bool) -> tuple[list[str], list[Any], list[Any]]:
    """Return each image's path, and its faces or else the numbers of those that count."""
    try:
        from scipy.io import loadmat
    except ImportError:
        remedy = "Install it with pip install scipy."
        raise Place(file.label).error("unreadable", "reading it needs SciPy", remedy) from None
    data, wanted = file.read(), "face_bbx_list" if with_faces else "gt_list"
    try:
        found = loadmat(io.BytesIO(data), variable_names=["event_list", "file_list", wanted])
        events = zip(found["event_list"].flat, found["file_list"].flat, strict=True)
        paths = [f"{event.item()}/{name.item()}" for event, names in events for name in names.flat]
        cells = [cell.astype(np.float64) for event in found[wanted].flat for cell in event.flat]
        if len(cells) != len(paths):
            raise ValueError(f"{wanted} and file_list differ in length")
        if with_faces:
            return paths, [cell.reshape(len(cell) if cell.size else 0, 4) for cell in cells], []
        return paths, [], [cell.ravel() for cell in cells]
    except MemoryError:
        raise
    except Exception as error:  # SciPy raises nearly anything for a damaged file
        why = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = f"the file is damaged, or is not a WIDER FACE file ({why})"
        raise Place(file.label).error("bad-record", cause, _AGAIN) from None
