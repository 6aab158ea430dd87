import math
import random
import struct
from decimal import Decimal, localcontext

import numpy as np
import pytest

from tests.effort import rounds
from voc_eval.io.pieces import as_text, room_for
from voc_eval.kernels.scan.fields import Fields, scan_lines
from voc_eval.kernels.scan.text import NUMBER, PADDING

COUNT = rounds(20_000)


def scanned(numbers):
    """Return the numbers as the compiled code reads them, or None if it gives up."""
    rows, text = room_for(len(numbers), 1, 0), as_text("\n".join(numbers).encode())
    fields = Fields(np.array([NUMBER]), np.array([0]), ord(" "), False)
    ends, lines = np.array([len(text) - PADDING], np.int32), np.empty(len(numbers), np.int32)
    count = scan_lines(text, ends, fields, rows, lines, np.empty((1, 2), np.int32))
    return rows.numbers[0, :count] if count == len(numbers) else None


def assert_exact(numbers):
    values = scanned(numbers)
    assert values is not None
    wrong = values.view(np.int64) != np.array(list(map(float, numbers))).view(np.int64)
    assert [numbers[row] for row in np.flatnonzero(wrong)] == []


@pytest.mark.parametrize(
    "form", ["{!r}", "{:.2f}", "{:.6f}", "{:g}", "{:.17g}", "{:.18e}", "{:.25f}"]
)
@pytest.mark.parametrize("width", [np.float32, np.float64])
def test_what_programs_print_is_read_to_the_last_bit(form, width):
    rng = np.random.default_rng(1)
    values = rng.normal(size=COUNT) * 10.0 ** rng.integers(-6, 7, COUNT)
    numbers = [form.format(value) for value in values.astype(width).tolist()]
    assert_exact(numbers)


def test_any_double_of_a_usual_size_comes_back():
    rng = random.Random(2)
    values = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(COUNT)]
    assert_exact([repr(v) for v in values if 1e-180 < abs(v) < 1e15 or 1e30 < abs(v) < 1e180])


def test_edges():
    zeros = ["0", "-0", "-0.0", "0e0", "0.0e-30", "0." + "0" * 40, "000", "0" * 30 + "1.5"]
    assert_exact([*zeros, "1E+2", "1e22", "1e-22", "9007199254740992", "9007199254740994"])
    assert_exact(["1e-45", "0.1" + "0" * 400, "1" + "0" * 22, "123456789012345678901234567890"])


def test_a_number_near_the_middle_of_two_doubles_is_right_or_left_alone():
    rng, decided = random.Random(3), 0
    with localcontext() as context:
        context.prec = 200
        for _ in range(COUNT // 4):
            low = rng.choice([rng.random(), 1.0, 1 - 2**-53]) * 2.0 ** rng.randint(-70, 70)
            middle = (Decimal(low) + Decimal(math.nextafter(low, math.inf))) / 2
            number = f"{middle:.{rng.choice([15, 16, 17, 18, 19, 25, 150])}e}"
            if (values := scanned([number])) is not None:
                assert values[0] == float(number), number
                decided += 1
    assert COUNT // 16 < decided < COUNT // 4


@pytest.mark.parametrize(
    "number",
    [
        *[
            "-",
            ".",
            ".5",
            "5.",
            "+1",
            "--1",
            "1e",
            "1e+",
            "1.2.3",
            "1_0",
            "0x10",
            "nan",
            "inf",
            "1,5",
        ],
        *["1e999", "1e-999", "1e18446744073709551617", "9007199254740993", "9" * 400],
    ],
)
def test_other_spellings_and_sizes_are_left_alone(number):
    assert scanned([number]) is None
