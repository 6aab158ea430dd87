import json
import random

import pytest

from tests.effort import some
from tests.formats.fast.twins import ROUNDS, damaged, is_taken, some_number
from voc_eval import InputError
from voc_eval.formats import coco_scanner as fast
from voc_eval.io import limits
from voc_eval.io.limits import screen_json

# Every key that the general reader looks at. When it learns one, add it here.
WORDS = """annotations area attributes bbox categories category_id category_name categoryid
    categoryname conf confidence crowd detections difficult file_name filename id ignore image_id
    imageid images info iscrowd keypoints licenses num_keypoints numkeypoints obb poly predictions
    rbox results score segmentation""".split()  # noqa: SIM905
IDS = ["1", "2", "2", "1.0", '"1"', '" 2"', '"\\u0031"']
VALUES = [
    "0",
    "1",
    "90",
    "-0",
    "1e999",
    "true",
    "null",
    '"1"',
    '""',
    '"a\\"\\\\\\u00e9"',
    "[]",
    "{}",
]
VALUES += ["[[1.5,2,3e1,-4]]", '{"rotation":45,"difficult":true}', '[{"a":1},{"image_id":1}]']
VALUES += ['"\\ud800"', '"\u00e9"', '"}, {"', "[" * 70 + "]" * 70, "1" * 5000, "NaN"]
STRAYS = [b"null", b"\\u", b'"bbox":[1,2,3,4],', b'"annotations":[],', b"},{", b"]", b"-0"]
RESULT = {"image_id": 1, "category_id": 2, "bbox": [1, 2.5, 30, 40], "score": 0.5}
OBJECT = {
    "id": 7,
    "image_id": 1,
    "category_id": 2,
    "bbox": [1, 2.5, 30, 40],
    "area": 9,
    "iscrowd": 0,
}
TABLES = {
    "images": [{"id": n, "file_name": f"{n}.jpg", "width": 64, "height": 48} for n in (2, 1)],
    "categories": [{"id": 2, "name": "cat"}, {"id": 1, "name": "dog"}],
}


def taken(text, side):
    truth = {**TABLES, "annotations": []} if side == "det" else None
    return is_taken(fast, {"a.json": text}, truth, **{f"{side}_format": "coco"})


def some_file(rng, side):
    space = rng.choice(["", " ", "\r\n\t"])

    def joined(brackets, items):
        return f"{brackets[0]}{space}{f',{space}'.join(items)}{space}{brackets[1]}"

    def some_object(fields, oddness):
        while rng.random() < oddness:
            word = rng.choice([*WORDS, "other", "a_rather_long_key_of_some_tool"])
            word = rng.choice([word, word, word.title(), word.replace("_", ""), f"_{word}"])
            fields.insert(rng.randint(0, len(fields)), (word, rng.choice(VALUES)))
        if rng.random() < oddness / 4:
            fields.pop(rng.randrange(len(fields)))
        if rng.random() < oddness:
            rng.shuffle(fields)
        return joined("{}", [f'"{key}":{space}{value}' for key, value in fields])

    def some_name(usual):
        return json.dumps(rng.choice([usual] * 12 + [f" {usual}", "other", "", " ", None, 7]))

    def some_record(named):
        image, category = rng.choice(IDS), rng.choice(IDS)
        fields = [("image_id", image), ("category_id", category)]
        fields.append(("bbox", joined("[]", [some_number(rng) for _ in range(4)])))
        fields.append(("score" if side == "det" else "area", some_number(rng)))
        fields.append(("iscrowd", rng.choice(["0", "1", "false"])))
        if named:
            fields.append(("file_name", some_name("2.jpg" if "2" in image else "1.jpg")))
            fields.append(("category_name", some_name("cat" if "2" in category else "dog")))
        return some_object(fields, 0.2)

    named = rng.random() < 0.2
    records = joined("[]", [some_record(named) for _ in range(rng.randint(1, 6))])
    if rng.random() < 0.4:
        return records.encode()
    tables = [(name, json.dumps(table)) for name, table in TABLES.items()]
    tables.insert(rng.randint(0, 2), ("annotations", records))
    return some_object(tables, 0.2).encode()


@pytest.mark.parametrize("side", ["gt", "det"])
def test_fuzz(both_builds, side):
    rng = random.Random(side)
    count = sum(taken(damaged(rng, some_file(rng, side), STRAYS), side) for _ in range(ROUNDS))
    assert 0.15 * ROUNDS < count < 0.8 * ROUNDS


@pytest.mark.parametrize(
    "style", [{}, {"separators": (",", ":")}, {"indent": 4, "sort_keys": True}]
)
@pytest.mark.parametrize(
    ("side", "document"),
    [
        ("det", [RESULT] * 9),
        ("det", [{**RESULT, "image_id": "a-1", "file_name": "a-1.jpg"}] * 9),  # Ultralytics
        ("det", [{**RESULT, "segmentation": {"size": [4, 4], "counts": "a\\]1"}}] * 9),
        ("det", {**TABLES, "annotations": [{**OBJECT, "score": 0.5}] * 9}),
        (
            "gt",
            {"annotations": [{"segmentation": [[1.5, 2]], **OBJECT, "ignore": 0}] * 9, **TABLES},
        ),
        ("gt", [{**OBJECT, "attributes": {"occluded": False, "rotation": 0.0}}] * 9),  # CVAT
        ("gt", {"annotations": [OBJECT] * 9, "images": [{"id": n} for n in range(99)]}),
        ("gt", {**TABLES, "annotations": [{**OBJECT, "image_id": 99}] * 9}),
    ],
)
def test_what_tools_write_is_taken(small_pieces, side, document, style):
    assert taken(json.dumps(document, **style), side)
    assert taken(json.dumps(document, **style).replace("\n", "\r\n"), side)


@pytest.mark.slow
@pytest.mark.parametrize(("side", "record"), [("gt", OBJECT), ("det", RESULT)])
def test_no_key_that_the_general_reader_knows_is_passed_over(small_pieces, side, record):
    values = [1, "a", [5, 6, 7, 8]]
    records = [{**record, key: v} for word in WORDS for key in (word, word.upper()) for v in values]
    records += [{**record, "attributes": {word: 1}} for word in WORDS]
    assert 0 < sum(taken(json.dumps([one]), side) for one in records) < len(records)


@pytest.mark.parametrize(
    "form",
    [
        '{"info": {"annotations": RECORDS}, "annotations": []}',
        '{"annotations": RECORDS, "annotations": []}',
        '{"annotations": RECORDS, "Annotations": []}',
        '{"my \\"annotations": RECORDS, "annotations": []}',
        '{"info": {"annotations": RECORDS}}',
        '{"annotations": RECORDS',
        "RECORDS RECORDS",
    ],
)
def test_a_list_that_only_looks_like_the_records_is_not_taken(small_pieces, form):
    assert not taken(form.replace("RECORDS", json.dumps([OBJECT] * 9)), "gt")


def test_a_cut_inside_a_record_is_noticed(small_pieces):
    assert not taken(json.dumps([{**RESULT, "others": [RESULT] * 9}] * 3), "det")


@pytest.mark.parametrize(
    "value",
    [b'"\xff"', b'"\t"', *rb'"\x" "\u12g4" 01 1. .5 - 1e tru [1,] [1} {"a"} {"a":1,} [[]'.split()],
)
def test_damage_in_a_value_that_is_skipped_is_noticed(both_builds, value):
    text = json.dumps([{**RESULT, "segmentation": None}]).encode()
    assert taken(text, "det")
    assert not taken(text.replace(b"null", value), "det")


@pytest.mark.parametrize("junk", some([[], {}, "[[{{"]))
@pytest.mark.parametrize("where", some(["records", "before", "after"]))
def test_junk_is_left_to_be_refused_from_the_same_amount_on(small_pieces, monkeypatch, junk, where):
    monkeypatch.setattr(limits, "FREE_ITEMS", 100)
    verdicts = []
    for count in range(0, 400, 4):
        filling = {where: [junk] * count}
        record = {**OBJECT, "other": filling.get("records", [])[::4]}
        document = {
            "before": filling.get("before"),
            "annotations": [record] * 4,
            "after": filling.get("after"),
        }
        text = json.dumps(document).encode()
        verdicts.append(taken(text, "gt"))
        if not verdicts[-1]:
            with pytest.raises(InputError, match="nearly empty lists"):
                screen_json(text, "a.json")
    assert verdicts[0]
    assert not verdicts[-1]


def test_results_that_share_an_id_and_name_their_pictures_stay_apart(small_pieces):
    for key in ("file_name", "category_name"):
        assert not taken(json.dumps([{**RESULT, key: name} for name in "abab"]), "det")
