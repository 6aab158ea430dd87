"""Other libraries' arrays as NumPy's, without importing those libraries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_array(value: Any) -> NDArray[Any]:
    """Return the same numbers on the host. The result may share memory with `value`."""
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):  # a tensor, on any device and with or without gradients
        if getattr(value, "requires_grad", True) or not getattr(value, "is_cpu", False):
            value = value.detach().cpu()
        try:
            return np.asarray(value.numpy())
        except TypeError:  # NumPy has no bfloat16 or float8, whose values all fit a float32
            return np.asarray(value.float().numpy())
    if isinstance(value, list | tuple) and _holds_tensors(value):
        return np.array([as_array(item) for item in value])
    return np.asarray(value)


def as_xywh(boxes: Any, layout: str) -> Any:
    """Convert in the boxes' own float width, as torchvision does. Odd ones stay as they are."""
    boxes = boxes.detach() if hasattr(boxes, "detach") else as_array(boxes)
    if layout == "xywh" or boxes.ndim != 2 or boxes.shape[1] != 4:
        return boxes
    low, high = boxes[:, :2], boxes[:, 2:]
    if layout == "cxcywh":
        low, high = low - 0.5 * high, low + 0.5 * high
    return np.hstack([as_array(low), as_array(high - low)])


def _holds_tensors(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return hasattr(value, "detach")
