"""However a file is damaged, loading gives data or an `InputError`, and `check` agrees."""

import json
import random
from pathlib import Path

import pytest

from tests.effort import some
from tests.formats.samples import DETECTION_WRITERS, FOUND, OBJECTS, voc_results, voc_xml, write
from voc_eval import InputError
from voc_eval.dataset.pairing import pair
from voc_eval.loading.inspection import inspect
from voc_eval.loading.load import load_pair

ROUNDS = 40
PIECES = [b"", b"\n", b" ", b",", b";", b'"', b"-", b"0", b"1", b".", b"#", b"\xff", b"\0", b"\r"]
PIECES += [b"nan", b"1e999", b"null", b"true", b"[]", b"{}", b'""', b"[1]", b"9" * 5000, b"<a/>"]
OPTIONS = [{}, {"bad_boxes": "skip"}, {"bad_boxes": "repair", "unknown_images": "background"}]
OPTIONS += [{"unknown_images": "skip", "unknown_classes": "skip", "default_score": 1}]


def damaged(data, chance):
    """Replace a few bytes, or one whole word or number."""
    start = end = chance.randrange(len(data) + 1)
    if chance.random() < 0.5:
        end += chance.choice([0, 1, 1, 5, len(data)])
    else:
        while start and data[start - 1] not in b" ,:<>[]{}\n":
            start -= 1
        while end < len(data) and data[end] not in b" ,:<>[]{}\n":
            end += 1
    return data[:start] + chance.choice(PIECES) + data[end:]


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize("writer", some(DETECTION_WRITERS))
def test_damage_never_crashes(writer):
    chance, refused = random.Random(1), 0
    files = (voc_xml if writer is voc_results else writer)(OBJECTS, "gt") | writer(FOUND, "det")
    files = {k: (v if isinstance(v, str) else json.dumps(v)).encode() for k, v in files.items()}
    for _ in range(ROUNDS):
        write(files)
        for name in chance.choices(sorted(files), k=chance.choice([1, 1, 3])):
            Path(name).write_bytes(damaged(Path(name).read_bytes(), chance))
        options = chance.choice(OPTIONS)
        kinds = [refusal.kind for refusal in inspect("gt", "det", **options).refusals]
        try:
            pair(*load_pair("gt", "det", **options))
            assert not kinds
        except InputError as error:
            assert error.kind in kinds
            refused += 1
    assert 0 < refused < ROUNDS
