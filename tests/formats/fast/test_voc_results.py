import random

import pytest

from tests.formats.fast.twins import ROUNDS, damaged, is_taken, some_number
from voc_eval.formats.io.files import File
from voc_eval.formats.readers import voc_results as general
from voc_eval.formats.readers.fast import voc_results as fast

IDS = ["000001", "000002", "1", "2007_000027", "a/b.jpg", "caf\u00e9", "cafe\u0301", "x#1", "1e5"]
STRAYS = [b"\n\n", b"\n```", b"\n#", b"\n//", b"\r\n", b"nan", b" 1", b"\nid score x y w h\n"]
LINE = b"000001 0.9 1 2 30 40\n"


def taken(*contents):
    files = {f"class{n}": File("a.txt", f"{n}.txt", data) for n, data in enumerate(contents)}
    return is_taken(fast, general, files, "det")


def some_file(rng):
    gap, end = rng.choice([" ", " ", "\t", "   "]), rng.choice(["\n", "\n", "\r\n", " \n"])
    lines = [
        gap.join([rng.choice(IDS), *(some_number(rng) for _ in range(5))])
        for _ in range(rng.randint(0, 9))
    ]
    return (end.join(lines) + rng.choice(["", end, end, 3 * end])).encode()


def test_fuzz(both_builds):
    rng = random.Random(1)
    count = sum(taken(some_file(rng), damaged(rng, some_file(rng), STRAYS)) for _ in range(ROUNDS))
    assert 0.3 * ROUNDS < count < 0.8 * ROUNDS


@pytest.mark.parametrize(
    "data",
    [
        b"",
        LINE.strip(),
        LINE.replace(b"\n", b"\r\n") * 20 + b"\r\n",
        b"  000001\t-1.5e-03   1.0 2.0 30.0 40.0  \n" * 20,
        b"a 1 1 1 1 1\n" * 50,
    ],
)
def test_the_usual_forms_are_taken(both_builds, data):
    assert taken(LINE, data)


def test_a_blank_line_never_shifts_a_line_number(small_pieces):
    assert not any(taken(LINE * before + b"\n" + LINE * 9) for before in range(20))


def test_a_line_beyond_the_limit_is_left_to_be_refused(small_pieces):
    assert not taken(LINE.replace(b" ", b" " * 2**20, 1))
    assert not taken(LINE + b" " * 2**21)
