"""How many inputs a test tries: a part by default, and all with --slow."""

import os

import pytest


def rounds(full):
    """VOC_EVAL_FUZZ gives thousandths of `full`, and may ask for more."""
    return max(full * int(os.environ["VOC_EVAL_FUZZ"]) // 1000, 1)


def some(cases):
    """Of seeds, or costly inputs of one kind, leave all but every fifth to --slow."""
    return [
        pytest.param(case, marks=pytest.mark.slow) if number % 5 else case
        for number, case in enumerate(cases)
    ]
