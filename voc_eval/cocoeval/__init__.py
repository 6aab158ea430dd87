"""Drop-in replacements for pycocotools' `COCOeval` and torchvision's `CocoEvaluator`.

Both need pycocotools to be installed.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__all__ = ["COCOeval", "CocoEvaluator"]

if TYPE_CHECKING:
    from .evaluation import COCOeval
    from .torchvision import CocoEvaluator


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if not find_spec("pycocotools"):
        raise ModuleNotFoundError(f"{name} needs pycocotools: pip install pycocotools")
    if (actual := import_module("pycocotools").__name__) != "pycocotools":
        raise ImportError(
            f"{name} needs pycocotools, and {actual} has replaced it. Remove the call of "
            f"{actual}.init_as_pycocotools(), or import {name} before it."
        )
    module = ".evaluation" if name == "COCOeval" else ".torchvision"
    return getattr(import_module(module, __name__), name)


def init_as_pycocotools() -> None:
    """Replace pycocotools' `COCOeval` with voc-eval's, for all code that imports it afterwards.

    Call it before you import the framework. The `COCOeval_opt` classes of detectron2 and YOLOX then
    use voc-eval too. pycocotools' `COCO` and `mask` are not replaced.

    Examples:
        >>> import voc_eval
        >>> voc_eval.init_as_pycocotools()
        >>> from pycocotools.cocoeval import COCOeval
        >>> COCOeval.__module__
        'voc_eval.cocoeval'
    """
    ours = __getattr__("COCOeval")
    vars(import_module("pycocotools.cocoeval"))["COCOeval"] = ours
