import numpy as np
import pytest

from voc_eval.kernels import compiler
from voc_eval.kernels.sorting import number_within_groups

KEY = np.array([1, 0, 1, 1], np.int32)


def numbered(kernel=number_within_groups, key=KEY):
    place = np.empty(4, np.int32)
    kernel(key, np.array([0, 4], np.int32), seen=np.zeros(2, np.int32), place=place)
    return place.tolist()


def test_machine_code_checked_code_and_python_agree():
    function = number_within_groups.function
    forms = [number_within_groups, compiler.jitted(function, boundscheck=True), function]
    assert list(map(numbered, forms)) == [[0, 0, 1, 2]] * 3


def test_a_checked_kernel_sees_an_index_out_of_bounds():
    with pytest.raises(IndexError):
        numbered(compiler.jitted(number_within_groups.function, boundscheck=True), KEY + 1)


@pytest.mark.parametrize("key", [KEY.astype(np.int64), KEY.repeat(2)[::2], KEY.reshape(2, 2)])
def test_an_array_of_another_layout_never_reaches_machine_code(key):
    with pytest.raises(TypeError, match="key must be a contiguous int32 array"):
        numbered(key=key)
