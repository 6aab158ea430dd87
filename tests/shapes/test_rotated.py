import math
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest

from tests.formats.samples import joined, write
from voc_eval import Detections, GroundTruth, InputError, evaluate
from voc_eval.dataset.rotated import RotatedBoxes, corners_of, hull

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def overlaps(ours, theirs, iou_type):
    """Each pair has an image of its own."""

    def side(points):
        shapes, count = RotatedBoxes.of(points), len(points)
        tables = {"image_ids": range(count), "class_names": ["a"], "label": [0] * count}
        return tables | {"image": range(count), "boxes": hull(shapes.corners), "shapes": shapes}

    found = Detections(**side(ours), score=np.ones(len(ours)))
    return evaluate(GroundTruth(**side(theirs)), found, iou_type=iou_type).matches().overlap


def exact_overlap(one, other):
    """Cut the plane into upright strips within which no sides cross, and add up trapezia."""
    shapes = [
        [(Fraction(x), Fraction(y)) for x, y in s.reshape(4, 2).tolist()] for s in (one, other)
    ]
    sides = [[(s[k - 1], s[k]) for k in range(4) if s[k - 1][0] != s[k][0]] for s in shapes]

    def line(side):
        (x, y), (x2, y2) = side
        return (slope := (y2 - y) / (x2 - x)), y - slope * x

    lines = [line(side) for own in sides for side in own]
    cuts = {(d - b) / (a - c) for a, b in lines for c, d in lines if a != c}
    cuts, areas = sorted(cuts | {x for shape in shapes for x, _ in shape}), [0, 0, 0]
    for left, right in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        x, spans = (left + right) / 2, []
        for own in sides:
            ys = sorted(line(s)[0] * x + line(s)[1] for s in own if (s[0][0] < x) != (s[1][0] < x))
            spans.append(list(zip(ys[::2], ys[1::2], strict=True)))
        both = [(max(a, c), min(b, d)) for a, b in spans[0] for c, d in spans[1]]
        for n, own in enumerate([*spans, both]):
            areas[n] += (right - left) * sum(max(high - low, 0) for low, high in own)
    return float(areas[2] / (areas[0] + areas[1] - areas[2])) if areas[2] else 0.0


def test_the_overlap_is_the_true_one_for_concave_shapes_and_either_direction():
    points = np.random.default_rng(0).integers(3000, 3009, (900, 8)).astype(float)
    crossed = RotatedBoxes.untangled(points)[1]
    points = points[~crossed & (RotatedBoxes.of(points).area > 0)][:300]
    wanted = list(map(exact_overlap, points[:150], points[150:]))
    assert overlaps(points[:150], points[150:], "obb") == pytest.approx(wanted, abs=1e-14)
    assert np.count_nonzero(wanted) > 75
    assert (overlaps(points * 0.37, points * 0.37, "obb") == 1).all()


def test_a_rectangle_is_the_same_in_every_order_of_its_corners():
    corners = corners_of(np.array([[50, 40, 60, 10, 0.5]])).reshape(4, 2)
    orders = corners[list(permutations(range(4)))].reshape(24, 8)
    assert overlaps(orders, orders[::-1], "obb") == pytest.approx([1] * 24)


def test_a_bow_tie_whose_lobes_cancel_has_its_true_overlap():
    tie, square = [-200, -200, 600, 200, 600, -199.99999, -200, 200], [0, 0, 9, 0, 9, 9, 0, 9]
    found = overlaps(np.array([tie]), np.array([square]), "obb")
    assert found == pytest.approx([81 / (800 * 400)])


def test_probiou_is_one_less_the_hellinger_distance_even_for_boxes_apart():
    rng = np.random.default_rng(0)
    boxes = rng.uniform([0, 0, 5, 5, -3], [90, 90, 60, 30, 3], (2, 400, 5))

    def covariance(box):
        cos, sin = math.cos(box[4]), math.sin(box[4])
        turn = np.array([[cos, -sin], [sin, cos]])
        return turn @ np.diag(box[2:4] ** 2 / 12) @ turn.T

    def plain(one, other):
        a, b, step = covariance(one), covariance(other), one[:2] - other[:2]
        spread = np.linalg.det((a + b) / 2) / math.sqrt(np.linalg.det(a) * np.linalg.det(b))
        distance = step @ np.linalg.inv((a + b) / 2) @ step / 8 + math.log(spread) / 2
        return 1 - math.sqrt(1 - math.exp(-distance))

    points = list(map(corners_of, boxes))
    found = overlaps(*points, "probiou")
    assert found == pytest.approx(list(map(plain, *boxes)), abs=1e-5)
    assert (found[overlaps(*points, "obb") == 0] > 0.01).any()


BOX = 50, 40, 60, 10, math.pi / 6
CORNERS = corners_of(np.array([BOX]))[0].tolist()
IDS = {"image_id": "a", "category_id": 0, "score": 0.9}
ROBOX = "".join(
    f"<{k}>{v}</{k}>" for k, v in zip(("cx", "cy", "w", "h", "angle"), BOX, strict=True)
)


@pytest.mark.parametrize(
    "files",
    [
        {"det/Task1_small car.txt": joined("a", 0.9, *CORNERS), "det/Task2_x.txt": "a 1 1 1 5 5"},
        {"det/a.txt": joined(0, *np.divide(CORNERS, [200, 100] * 4), 0.9)},
        {"det/p.json": [IDS | {"rbox": BOX, "poly": CORNERS}]},
        {"det/p.json": [IDS | {"rbox": BOX}]},
        {"det/p.json": [IDS | {"bbox": [20, 35, 60, 10], "attributes": {"rotation": 30}}]},
        {
            "det/a.xml": "<annotation><object><name>small car</name><score>1</score>"
            f"<robndbox>{ROBOX}</robndbox></object></annotation>"
        },
        {
            "det/a.xml": '<annotations><image name="a.jpg"><box label="small car" score="1" '
            'xtl="20" ytl="35" xbr="80" ybr="45" rotation="30"/></image></annotations>'
        },
    ],
)
def test_every_format_gives_the_same_box_and_is_not_scored_upright(files):
    write(files | {"gt/a.txt": "imagesource:x\ngsd:null\n" + joined(*CORNERS, "small car", 0)})
    options = {"image_size": "200x100", "classes": ["small car"]}
    assert evaluate("gt", "det", "dota", **options).matches().overlap == pytest.approx([1])
    unasked = evaluate("gt", "det", **options)
    assert (unasked.protocol.name, unasked.protocol.iou_type) == ("dota", "obb")
    assert unasked.matches().overlap == pytest.approx([1])
    with pytest.raises(InputError, match=r"a.txt, line 3: .*--iou-type obb"):
        evaluate("gt", "det", iou_type="bbox", **options)
    upright = evaluate("gt", "det", **options, bad_boxes="repair")
    assert any("--iou-type obb" in str(notice) for notice in upright.warnings)


def test_bad_corners_are_refused_and_crossed_ones_put_in_order():
    write({"gt/a.txt": "0 0 9 0 0 9 9 9 ship 2\n", "det/Task1_ship.txt": "a .9 0 0 9 0 9 9 0 9\n"})
    result = evaluate("gt", "det", "dota")
    assert "crossed-corners" in [notice.kind for notice in result.warnings]
    assert result.matches().overlap.tolist() == [1]
    assert result.truth.difficult.tolist() == [True]
    for line in ("a .8 0 0 9 0 9 9 0", "a .8 0 0 9 0 9 9 0 nan", "a .8 0 0 9 0 9 9 x 9"):
        write({"det/Task1_ship.txt": f"a .9 0 0 9 0 9 9 0 9\n{line}\n"})
        with pytest.raises(InputError, match=r"Task1_ship.txt, line 2"):
            evaluate("gt", "det", "dota")
