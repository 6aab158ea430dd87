"""Score the demo with the installed voc-eval, and fail unless its own machine code did the work."""

import sys
from pathlib import Path

import voc_eval

demo = Path(__file__).parents[1] / "fixtures" / "demo"
score = f"{100 * voc_eval.evaluate(demo / 'dataset', demo / 'good').map:.2f}"
if score != "82.60":
    sys.exit(f"The demo's mAP is {score}, and should be 82.60.")
if "numba" in sys.modules:
    sys.exit(f"numba ran the kernels: {voc_eval.__path__[0]} has no library that loads.")
print(f"mAP {score}, by the machine code in {voc_eval.__path__[0]}")
