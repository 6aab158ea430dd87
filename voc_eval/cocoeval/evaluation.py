"""pycocotools' `COCOeval`, with its two slow steps replaced."""

import copy
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from pycocotools.cocoeval import COCOeval as Original

from ..findings import InputError, Notice
from ..lazy import cached_property
from ..scoring.coco_arrays import coco_arrays
from ..scoring.evaluation import score
from ..scoring.matching import Matcher
from ..scoring.result import Result
from .columns import read_pair, require

_STEPS = {
    name: vars(Original)[name] for name in ("_prepare", "computeIoU", "computeOks", "evaluateImg")
}
_ACCELERATORS = ("detectron2.evaluation.fast_eval_api", "yolox.layers.fast_coco_eval_api")
_ON_DEMAND = ("_gts", "_dts", "ious", "evalImgs")
_SETTINGS = ("imgIds", "catIds", "iouThrs", "recThrs", "maxDets", "areaRng", "useCats")
_COLUMNS = ("image", "label", "boxes", "area", "crowd", "score")
_OTHER_LEVELS = Notice(
    "recall-levels",
    "This result is at COCO's 101 recall levels, not at params.recThrs, so it differs from stats",
)


class _Original(Original):  # type: ignore[misc]
    """Under a name that pickle finds after `init_as_pycocotools` has taken the original's."""


@dataclass(eq=False)
class _Evaluated:
    """What `evaluate` saw. The original, set up alike, builds its tables if they are asked for."""

    matcher: Matcher
    original: Any

    @cached_property
    def result(self) -> Result:
        result = score(self.matcher.truth, self.matcher.detections, self.matcher.protocol)
        if not np.array_equal(self.original.params.recThrs, np.linspace(0, 1, 101)):
            result.warnings += (_OTHER_LEVELS,)
        return result

    def table(self, name: str) -> Any:
        own, p = self.original, self.original.params
        categories = p.catIds if p.useCats else [-1]
        if not (own._gts or own._dts):
            self._require_unchanged()
            own._prepare()
        if name in ("ious", "evalImgs") and not own.ious:
            overlaps = own.computeOks if p.iouType == "keypoints" else own.computeIoU
            own.ious = {(i, k): overlaps(i, k) for i in p.imgIds for k in categories}
        if name != "evalImgs":
            return getattr(own, name)
        cells = ((i, k, ends) for k in categories for ends in p.areaRng for i in p.imgIds)
        own.evalImgs = [own.evaluateImg(*cell, p.maxDets[-1]) for cell in cells]
        return own.evalImgs

    def _require_unchanged(self) -> None:
        now = read_pair(self.original.cocoGt, self.original.cocoDt, self.original.params)
        for old, new in zip((self.matcher.truth, self.matcher.detections), now, strict=False):
            if not all(np.array_equal(getattr(old, n, 0), getattr(new, n, 0)) for n in _COLUMNS):
                remedy = (
                    "Read evalImgs before you change the annotations, or call evaluate() again."
                )
                raise InputError("the annotations have changed since evaluate()", remedy=remedy)

    def fits(self, params: Any) -> bool:
        own = self.original.params
        names = (name for name in _SETTINGS if name != "catIds" or own.useCats)
        return all(np.array_equal(getattr(own, n), getattr(params, n, -1)) for n in names)


class COCOeval(Original):  # type: ignore[misc]
    """A faster replacement for pycocotools' `COCOeval`, with identical values, arrays and output.

    `ious` and `evalImgs` are built only when you read them, at pycocotools' speed. pycocotools' own
    code runs if a subclass overrides a step, if you assign `evalImgs`, or if the data is unusual.

    Call it as `COCOeval(cocoGt, cocoDt, iouType)`. `cocoGt` is the ground truth as a pycocotools
    `COCO`, `cocoDt` is the result of its `loadRes`, and `iouType` is "bbox", "segm" or "keypoints".

    Examples:
        >>> import contextlib, io
        >>> from pycocotools.coco import COCO
        >>> from voc_eval.cocoeval import COCOeval
        >>> with contextlib.redirect_stdout(io.StringIO()):
        ...     truth = COCO("fixtures/files/coco-crowd/gt.json")
        ...     found = truth.loadRes("fixtures/files/coco-crowd/det.json")
        ...     evaluation = COCOeval(truth, found, "bbox")
        ...     evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
        >>> bool(evaluation.stats[0] == evaluation.result.map)
        True
    """

    __module__ = "voc_eval.cocoeval"
    _evaluated: _Evaluated | None = None
    _declined = "evaluate() has not run"

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # These two only redo pycocotools' steps in C++, which YOLOX compiles in its `__init__`.
        if cls.__name__ == "COCOeval_opt" and cls.__module__ in _ACCELERATORS:
            for name in vars(cls).keys() & {"__init__", "evaluate", "accumulate"}:
                delattr(cls, name)

    def evaluate(self) -> None:
        """Match the detections to the ground truth, with the settings in `params`."""
        started, p = time.time(), copy.deepcopy(self.params)
        self._evaluated = None
        try:
            for name, step in _STEPS.items():
                require(
                    getattr(getattr(self, name), "__func__", 0) is step, f"{name} is overridden"
                )
            require(p.useSegm is None and p.iouType in ("bbox", "segm", "keypoints"), "iouType")
            require((np.diff(p.recThrs) >= 0).all(), "recThrs is not in ascending order")
            p.imgIds, p.maxDets = list(np.unique(p.imgIds)), sorted(p.maxDets)
            p.catIds = list(np.unique(p.catIds)) if p.useCats else p.catIds
            matcher = Matcher(*read_pair(self.cocoGt, self.cocoDt, p))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            self._declined = f"pycocotools' own code had to run ({type(error).__name__}: {error})"
        else:
            original = _Original(iouType=p.iouType)
            original.cocoGt, original.cocoDt, original.params = self.cocoGt, self.cocoDt, p
            self._evaluated = _Evaluated(matcher, original)
        if self._evaluated is None:
            super().evaluate()
            return
        for name in ("imgIds", "catIds", "maxDets"):
            setattr(self.params, name, copy.copy(getattr(p, name)))
        for name in _ON_DEMAND:
            self.__dict__.pop(name, None)
        self.eval: dict[str, Any] = {}
        self._paramsEval = copy.deepcopy(p)
        print("Running per image evaluation...")
        print(f"Evaluate annotation type *{p.iouType}*")
        print(f"DONE (t={time.time() - started:0.2f}s).")

    def __getattr__(self, name: str) -> Any:
        if name not in _ON_DEMAND or self._evaluated is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.__dict__.setdefault(name, self._evaluated.table(name))

    def accumulate(self, p: Any = None) -> None:
        """Compute the arrays `precision`, `recall` and `scores`, and store them in `eval`."""
        started, done, p = time.time(), self._evaluated, p or self.params
        # A list that was handed out may have been changed since.
        if (
            not done
            or "evalImgs" in vars(self)
            or not (done.fits(p) and done.fits(self._paramsEval))
        ):
            super().accumulate(p)
            return
        print("Accumulating evaluation results...")
        p.catIds = p.catIds if p.useCats else [-1]
        levels = np.array(p.recThrs, np.float64)
        arrays = coco_arrays(done.matcher, np.minimum(p.iouThrs, 1).tolist(), levels, p.maxDets)
        self.eval = {
            "params": p,
            "counts": list(arrays.precision.shape),
            "date": f"{datetime.now():%Y-%m-%d %H:%M:%S}",
            "precision": arrays.precision,
            "recall": arrays.recall,
            "scores": arrays.scores,
        }
        print(f"DONE (t={time.time() - started:0.2f}s).")

    @property
    def result(self) -> Result:
        """The last evaluation as a `Result`, for functions such as `diagnose`."""
        if "result" in vars(self):
            return vars(self)["result"]  # type: ignore[no-any-return]
        if (done := self._evaluated) and done.fits(self._paramsEval):
            own = done.original.evalImgs
            if vars(self).get("evalImgs", own) is own:
                return done.result
        why = "the evaluator's state was assigned" if done else self._declined
        remedy = "Call voc_eval.evaluate(cocoGt, cocoDt, 'coco') instead."
        raise InputError(f"no Result is available, because {why}", remedy=remedy, kind="no-result")

    @result.setter
    def result(self, value: Any) -> None:
        self.__dict__["result"] = value  # a subclass may use the name
