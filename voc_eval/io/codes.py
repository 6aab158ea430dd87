"""A column of names as a table of the distinct ones, and each row's index into it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..kernels.arrays import Indices
from .text import clean


def factorise(keys: Sequence[Any]) -> tuple[list[Any], Indices]:
    """Return the distinct keys in order of appearance, and each key's index among them."""
    index = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    return list(index), np.fromiter(map(index.__getitem__, keys), np.int32, len(keys))


def merged(names: Sequence[str], codes: Indices) -> tuple[list[str], Indices]:
    """Make a table distinct again after its entries were rewritten."""
    distinct, positions = factorise(names)
    return distinct, codes if len(distinct) == len(names) else positions[codes]


def coded(cells: Sequence[str]) -> tuple[list[str], Indices]:
    """Return the distinct cleaned names in a column of text, and its codes."""
    names, codes = factorise(cells)
    return merged([clean(name) for name in names], codes)
