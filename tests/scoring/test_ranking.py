import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voc_eval import Detections, Protocol
from voc_eval.kernels import scalar_sort
from voc_eval.scoring.ranking import descending, rank_detections


def one_class(score, image=None, image_ids=("a",)):
    zeros = np.zeros(len(score), int)
    return Detections(
        image_ids=image_ids,
        class_names=["cat"],
        image=zeros if image is None else image,
        label=zeros,
        boxes=np.ones((len(score), 4)),
        score=score,
    )


@given(st.lists(st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 0.5]), max_size=60))
def test_descending_is_a_stable_sort_of_any_floats(scores):
    ranked = descending(np.array(scores), np.arange(len(scores), dtype=np.int32))
    assert ranked.tolist() == sorted(range(len(scores)), key=lambda row: -scores[row])


@pytest.mark.parametrize("spread", [1.0, 5e-4, 1e-4, 1e-7, 1e-13])
def test_descending_sorts_long_lists_of_close_scores(spread):
    scores = 0.5 + spread * np.random.default_rng(0).integers(-3000, 3000, 20_000) / 3000
    ranked = descending(scores, np.arange(len(scores), dtype=np.int32))
    np.testing.assert_array_equal(ranked, np.argsort(-scores, kind="stable"))


@pytest.mark.parametrize(
    ("ties", "image_ids", "order"),
    [
        ("file", ["10", "9", "9-b"], [0, 1, 2]),
        ("image", ["10", "9", "9-b"], [0, 2, 1]),  # "9-b.txt" sorts before "9.txt"
        ("image-id", ["10", "9", "100"], [1, 0, 2]),
        ("image-id", ["b", "10", "9"], [1, 2, 0]),
    ],
)
def test_equal_scores_follow_the_order_of_images(ties, image_ids, order):
    detections = one_class([0.5] * 3, [0, 1, 2], image_ids)
    assert rank_detections(detections, Protocol(ties=ties)).order.tolist() == order


class Adversary:
    """Keys that are decided as the sort compares them, so that every pivot is the worst."""

    def __init__(self, size):
        self.values, self.decided, self.suspect, self.comparisons = [size] * size, 0, 0, 0

    def __getitem__(self, item):
        return Key(self, item)

    def less(self, first, second):
        self.comparisons += 1
        undecided = [item for item in (first, second) if self.values[item] == len(self.values)]
        if len(undecided) == 2:
            chosen = first if first == self.suspect else second
            self.values[chosen], self.decided = self.decided, self.decided + 1
            undecided.remove(chosen)
        if undecided:
            self.suspect = undecided[0]
        return self.values[first] < self.values[second]


class Key:
    def __init__(self, adversary, item):
        self.adversary, self.item = adversary, item

    def __lt__(self, other):
        return self.adversary.less(self.item, other.item)


def worst_case(size):
    adversary, stack = Adversary(size), np.empty((scalar_sort.STACK_DEPTH, 3), int)
    scalar_sort.scalar_sort.function(adversary, np.arange(size), np.array([0, size]), stack)
    return adversary


def test_the_scalar_sort_does_not_go_quadratic():
    size = 4096
    assert worst_case(size).comparisons < 5 * size * np.log2(size)  # size**2 / 4 without heapsort


def test_the_scalar_sort_is_numpys_own_with_simd_switched_off():
    rng = np.random.default_rng(0)
    lists = [rng.integers(0, top, size).tolist() for size in (16, 17, 18, 3000) for top in (2, 40)]
    killer = worst_case(2000).values  # it reaches heapsort, where ties are then planted
    lists.append([value if value < 200 else 200 + value % 7 for value in killer])
    program = "import json, sys, numpy as n; print([n.argsort(n.array(x, float)).tolist() for x in json.load(sys.stdin)])"  # noqa: E501
    features = np.show_config(mode="dicts")["SIMD Extensions"]
    environment = {**os.environ, "NPY_DISABLE_CPU_FEATURES": " ".join(features.get("found", []))}
    if "AVX2" in features["baseline"] or "X86_V3" in features["baseline"]:
        pytest.skip("this NumPy has no scalar argsort")
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(lists), env=environment, text=True
    )
    ours = [
        rank_detections(one_class(-np.array(keys)), Protocol(ties="quick")).order for keys in lists
    ]
    assert [order.tolist() for order in ours] == json.loads(printed)


def test_ids_with_underscores_are_text():
    detections = one_class([0.5, 0.5], [0, 1], ["2_1", "1_10"])
    assert rank_detections(detections, Protocol(ties="image-id")).order.tolist() == [1, 0]
