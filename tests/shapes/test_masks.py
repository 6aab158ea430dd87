import base64
import io
import json
import random

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

from tests.effort import some
from tests.formats.fast.twins import ROUNDS, damaged, is_taken
from tests.formats.samples import write
from tests.scoring.test_against_pycocotools import assert_same_arrays
from tests.shapes import scenes
from voc_eval import InputError, evaluate, load_detections, load_ground_truth
from voc_eval.dataset import raw_shapes as written
from voc_eval.dataset.masks import Masks
from voc_eval.dataset.raw_shapes import RawShapes, RunLengths
from voc_eval.formats import coco_scanner as fast_coco
from voc_eval.io import pieces
from voc_eval.kernels import compiler
from voc_eval.kernels.shapes import polygons, run_lengths


def as_runs(masks):
    return [record.split(b" ")[2] for record in masks.records()]


@pytest.fixture(params=["machine code", pytest.param("bounds checked", marks=pytest.mark.slow)])
def both_builds(request, monkeypatch):
    def build(module, *names):
        for name in names if request.param == "bounds checked" else ():
            checked = compiler.jitted(getattr(module, name).function, boundscheck=True)
            monkeypatch.setattr(module, name, checked)

    return build


def test_polygons_fill_the_pixels_of_pycocotools(both_builds):
    both_builds(polygons, "compress")
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 90, (6 * ROUNDS, 2))
    shapes = [[scenes.polygon(rng, *s) for _ in range(rng.integers(1, 4))] for s in sizes]
    shapes[0], sizes[0] = [rng.uniform(0, 30, 600).tolist()], (30, 30)  # many marks in a column
    shapes[1], sizes[1] = [rng.uniform(0, [9, 70_000], (300, 2)).ravel().tolist()], (70_000, 9)
    shapes[2] = [(rng.uniform(0, 80) + rng.uniform(0, 9, 6)).tolist() for _ in range(99)]
    shapes[3], sizes[2] = [scenes.polygon(rng, *sizes[3]) for _ in range(37)], (90, 90)
    masks = Masks.of(RawShapes.of(shapes), sizes)
    wanted = [rle.merge(rle.frPyObjects(p, *s)) for p, s in zip(shapes, sizes, strict=True)]
    # pycocotools may leave an empty run, so its masks are encoded afresh.
    assert as_runs(masks) == [rle.encode(rle.decode(runs))["counts"] for runs in wanted]
    assert masks.pixels.tolist() == [rle.area(runs) for runs in wanted]
    boxes = np.hstack([masks.corners[:, :2], masks.corners[:, 2:] - masks.corners[:, :2]])
    assert boxes.tolist() == [rle.toBbox(runs).tolist() for runs in wanted]


def test_bitmaps_give_the_strings_of_pycocotools():
    bitmaps = np.random.default_rng(0).random((40, 9, 7)) < np.linspace(0, 1, 40)[:, None, None]
    wanted = rle.encode(np.asfortranarray(bitmaps.transpose(1, 2, 0), np.uint8))
    assert as_runs(Masks.of_bitmaps(bitmaps)) == [runs["counts"] for runs in wanted]


def plainly_decoded(text):
    counts, number, digits = [], 0, 0
    for digit in (byte - 48 for byte in text):
        if not 0 <= digit < 64 or digits == 7:
            return None
        number, digits = number + (digit % 32) * 32**digits, digits + 1
        if digit < 32:
            number -= 32**digits * (digit >= 16)
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = digits = 0
    return None if digits or min(counts, default=0) < 0 else counts


def test_damaged_strings_stay_in_bounds_and_are_refused_or_read_rightly(both_builds):
    both_builds(run_lengths, "measure", "count_common")
    chance, rng, texts = random.Random(0), np.random.default_rng(0), []
    for _ in range(5 * ROUNDS):
        counts = rng.multinomial(1200, rng.dirichlet(np.full(rng.integers(1, 12), 0.3)))
        text = rle.frPyObjects({"size": [40, 30], "counts": counts.tolist()}, 40, 30)["counts"]
        texts.append(damaged(chance, text, [b"o", b"P" * 9, b"@", b"0"]))
    masks = Masks.of_run_lengths([RunLengths((40, 30), text) for text in texts])
    runs = [c if c is not None and sum(c) == 1200 else None for c in map(plainly_decoded, texts)]
    assert masks.pixels.tolist() == [-1 if c is None else sum(c[1::2]) for c in runs]
    assert 0.2 < (masks.pixels < 0).mean() < 0.8

    rows = np.flatnonzero(masks.pixels >= 0)
    pixels = np.array([np.repeat(np.arange(len(runs[n])) % 2, runs[n]) for n in rows])
    sides, common = (masks.take(r).strings for r in (rows, rows[::-1])), np.empty(len(rows), int)
    room = np.empty((2, max(map(len, texts)) + 1), np.int64)
    run_lengths.count_common(*sides, *room, common)
    assert common.tolist() == (pixels & pixels[::-1]).sum(axis=1).tolist()


@pytest.mark.parametrize("side", ["gt", "det"])
def test_the_scanner_reads_shapes_as_the_general_reader_does(side, both_builds, monkeypatch):
    both_builds(written, "scan_shapes")
    monkeypatch.setattr(pieces, "LEAST_BYTES", 0)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 700)
    monkeypatch.setenv("VOC_EVAL_THREADS", "1")
    chance, taken = random.Random(side), 0
    documents = [(scenes.masks(n, n % 2), "segm") for n in range(4)]
    documents += [(scenes.poses(n, 2, n % 2), "keypoints") for n in range(2)]
    for _ in range(ROUNDS // 3):
        (truth, found), iou_type = chance.choice(documents)
        document = truth | {"annotations": truth["annotations"][:5]} if side == "gt" else found[:5]
        data = damaged(chance, json.dumps(document, indent=chance.choice([None, 1])).encode())
        options = {"iou_type": iou_type, f"{side}_format": "coco"}
        taken += is_taken(fast_coco, {"a.json": data}, truth if side == "det" else None, **options)
    assert taken > ROUNDS // 12


@pytest.mark.parametrize("seed", some(range(12)))
def test_arrays_and_summary_are_identical(seed, tmp_path, both_readers):
    files = scenes.masks(seed, boxes=seed % 2)
    for iou_type in ("segm", "bbox"):
        result = evaluate(*scenes.saved(tmp_path, *files), "coco", iou_type=iou_type)
        assert_same_arrays(result, evaluation := scenes.oracle(*files, iou_type))
        assert scenes.stats(*files, iou_type=iou_type) == list(evaluation.stats)
    assert not any("--iou-type segm" in str(notice) for notice in result.warnings)


@pytest.mark.parametrize("boxes", [False, True])
def test_masks_are_scored_unasked_only_if_the_results_have_no_boxes(boxes, tmp_path, both_readers):
    files, iou_type = scenes.masks(0, boxes), "bbox" if boxes else "segm"
    result = evaluate(*scenes.saved(tmp_path, *files))
    assert (result.protocol.name, result.protocol.iou_type) == ("coco", iou_type)
    assert_same_arrays(result, scenes.oracle(*files, iou_type))
    assert any("--iou-type segm" in str(notice) for notice in result.warnings) == boxes


@pytest.mark.parametrize("seed", range(4))
def test_sizing_by_the_mask_and_the_id_zero(seed):
    truth, found = scenes.masks(seed)
    for annotation in truth["annotations"]:
        annotation["id"] -= 1
    wanted = scenes.oracle(truth, scenes.masks(seed, boxes=False)[1], "segm").stats
    rules = {"iou_type": "segm", "det_area": "mask", "id_zero": "unmatched"}
    assert scenes.stats(truth, found, **rules) == list(wanted)


def test_boxes_are_filled_with_a_warning():
    truth, found = scenes.masks(1)
    found = [{key: record[key] for key in record.keys() - {"segmentation"}} for record in found]
    assert scenes.stats(truth, found, iou_type="segm") == [
        *scenes.oracle(truth, found, "segm").stats
    ]
    assert "box-as-shape" in [n.kind for n in evaluate(truth, found, iou_type="segm").warnings]


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        (lambda runs: runs | {"counts": runs["counts"] + "3"}, "bad-mask"),
        (lambda runs: runs | {"counts": "é"}, "bad-mask"),
        (lambda runs: runs | {"counts": [1, 2.5]}, "bad-mask"),
        (lambda runs: runs | {"counts": [-1, int(np.prod(runs["size"])) + 1]}, "bad-mask"),
        (lambda runs: runs | {"size": [0, 7]}, "bad-mask"),
        (lambda runs: {"counts": runs["counts"]}, "bad-mask"),
        (lambda runs: runs | {"size": runs["size"][::-1]}, "mask-size"),
        (lambda runs: [[1, 1, 5, 5]], "bad-mask"),
        (lambda runs: [[1, 1], [5, 5]], "bad-mask"),
        (lambda runs: [[1, 1, 5, 5, 9, None]], "not-finite"),
        (lambda runs: [[1, 1, 5, 5, 9, 1e30]], "not-finite"),
    ],
)
def test_a_bad_mask_is_refused_by_file_and_record(change, kind, tmp_path, both_readers):
    truth, found = scenes.masks(3)
    found[2]["segmentation"] = change(found[2]["segmentation"])
    files = scenes.saved(tmp_path, truth, found)
    with pytest.raises(InputError, match=r"det.json: annotation 3: .*--bad-boxes skip") as refusal:
        evaluate(*files, iou_type="segm")
    assert refusal.value.kind == kind
    rest = scenes.stats(truth, found[:2] + found[3:], iou_type="segm")
    assert scenes.stats(*files, iou_type="segm", bad_boxes="skip") == rest


def test_loaded_data_needs_its_masks():
    truth, found = scenes.masks(1)
    with pytest.raises(InputError, match="iou_type='segm'"):
        evaluate(load_ground_truth(truth), found, iou_type="segm")
    loaded = load_ground_truth(truth, iou_type="segm")
    both = loaded, load_detections(found, loaded)
    assert scenes.stats(*both, iou_type="segm") == scenes.stats(truth, found, iou_type="segm")
    assert any("--iou-type segm" in str(notice) for notice in evaluate(*both).warnings)


PARTS = [[20, 10, 60, 10, 40, 50], [100, 20, 150, 20, 150, 75, 100, 50]]
PATCH = np.array([[0, 1, 1, 0], [1, 0, 1, 1], [1, 1, 1, 0]], np.uint8)


def png(bitmap):
    Image.fromarray(bitmap).save(stream := io.BytesIO(), "PNG")
    return base64.b64encode(stream.getvalue()).decode()


def labelme(*shapes):
    shapes = [{"label": "cat", "group_id": 1} | shape for shape in shapes]
    return {"a.json": {"imageWidth": 200, "imageHeight": 100, "shapes": shapes}}


def cvat(*shapes):
    inner = "".join(f'<{shape} label="cat" group_id="1"/>' for shape in shapes)
    image = f'<image name="a.jpg" width="200" height="100">{inner}</image>'
    return {"a.xml": f"<annotations>{image}</annotations>"}


@pytest.mark.parametrize(
    ("files", "parts"),
    [
        ({"a.txt": "0 .1 .1 .3 .1 .2 .5\n"}, PARTS[:1]),
        (labelme(*({"points": np.reshape(p, (-1, 2)).tolist()} for p in PARTS)), PARTS),
        (cvat(*(f'polygon points="{",".join(map(str, p))}"' for p in PARTS)), PARTS),
        (cvat('mask rle="1, 2, 1, 1, 1, 5, 1" left="7" top="5" width="4" height="3"'), None),
        (labelme({"shape_type": "mask", "points": [[7, 5], [10, 7]], "mask": png(PATCH)}), None),
    ],
)
def test_the_shapes_of_labelling_tools(files, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({f"gt/{name}": content for name, content in files.items()})
    wanted = np.pad(PATCH, [(5, 92), (7, 189)])
    wanted = rle.decode(scenes.compressed(parts, 100, 200)) if parts else wanted
    truth = load_ground_truth("gt", iou_type="segm", image_size="200x100")
    assert as_runs(truth.shapes) == [rle.encode(np.asfortranarray(wanted))["counts"]]


def test_a_predicted_speck_is_an_empty_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "0 .1 .1 .3 .1 .2 .5"
    write({"gt/a.txt": line, "det/a.txt": f"0 .5 .5 .5 .503 .99\n{line} .9\n"})
    result = evaluate("gt", "det", iou_type="segm", image_size="200x100")
    assert (result.map, result.detections.shapes.pixels[0]) == (0.5, 0)


def test_a_zigzag_that_would_fill_the_memory_is_refused():
    zigzag = [value for n in range(10_000) for value in (n % 2 * 4000, n * 0.3)]
    masks = Masks.of(
        RawShapes.of([[zigzag], [[0, 0, 0, 2, 2, 2, 2, 0]]]), np.tile([3000, 4000], (2, 1))
    )
    assert masks.pixels.tolist() == [-1, 4]


def test_polygons_need_their_image_size(tmp_path):
    (tmp_path / "a.txt").write_text("0 .1 .1 .3 .1 .2 .5\n")
    with pytest.raises(InputError, match=r"a.txt, line 1.*--image-size"):
        load_ground_truth(tmp_path, iou_type="segm")
