"""How many random inputs a test tries: a sixth by default, and all with --slow."""

import os


def rounds(full):
    """VOC_EVAL_FUZZ gives thousandths of `full`, and may ask for more."""
    return max(full * int(os.environ["VOC_EVAL_FUZZ"]) // 1000, 1)
