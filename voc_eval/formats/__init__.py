"""Reading ground truth and detections, in whatever format they come.

    open -> recognise -> select -> read -> join -> check

`registry` lists the formats, and `readers` has a file for each. A reader gives `RawAnnotations`,
and never sees the other side: that is for `join`. `load` runs the stages, once and in that order.
"""

from typing import Any


def __getattr__(name: str) -> Any:
    # Loading needs NumPy, and --help reads the registry without it.
    if name not in ("load_detections", "load_ground_truth", "load_pair"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import load

    return getattr(load, name)
