"""Two paths give the benchmark's own number, or a refusal that `accept` overrides."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import voc_eval
from tests.effort import rounds
from voc_eval import Detections, GroundTruth, InputError, evaluate, load_ground_truth
from voc_eval.cli import commands

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")
FIXTURES = Path(__file__).parents[1] / "fixtures"
NAMES = ["red", "green", "blue", "grey"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(content if isinstance(content, str) else json.dumps(content))


def run(*words):
    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


def refusal(*arguments, **options):
    with pytest.raises(InputError) as caught:
        evaluate(*arguments, **options)
    return caught.value


def yolo_set(row="{} 0.5 0.5 0.4 0.2", yaml=""):
    """Eight images of 100 by 100 pixels, two of each class."""
    write("set/data.yaml", f"val: images/val\nnames: {NAMES}\n{yaml}")
    Path("set/images/val").mkdir(parents=True)
    for n in range(8):
        Image.new("L", (100, 100)).save(f"set/images/val/im{n}.png")
        write(f"set/labels/val/im{n}.txt", row.format(n % 4))


def predictions(start, classes=range(4), file_name=True, **fields):
    fields = fields or {"bbox": [30, 40, 40, 20]}
    return [
        {"image_id": f"im{n}", **({"file_name": f"im{n}.png"} if file_name else {})}
        | {"category_id": n % 4 + start, **fields, "score": 0.9 - n / 100}
        for n in range(8)
        if n % 4 in classes
    ]


# The protocol and the shape


def test_coco_files_are_scored_by_coco_in_every_command():
    paths = [FIXTURES / "files/coco-crowd" / name for name in ("gt.json", "det.json")]
    wanted = evaluate(*paths, "coco").map
    assert evaluate(*paths).map == evaluate(load_ground_truth(paths[0]), paths[1]).map == wanted
    assert voc_eval.rank(paths[0], {"a": paths[1]}, resamples=100).models[0].map == wanted
    assert voc_eval.MeanAveragePrecision(truth=paths[0]).result().protocol.name == "coco"
    for command in ("evaluate", "explain", "diagnose", "thresholds", "rank"):
        assert "Chosen by the COCO JSON" in " ".join(run(command, *paths).stdout.split())
    assert "Chosen by" not in run("evaluate", *paths, "--protocol", "voc2012").stdout


@pytest.mark.parametrize(
    ("sources", "protocol"),
    [((2007, 2007), "voc2007"), ((2007, 2011), "voc2012"), ((2007, ""), "voc2012")],
)
def test_annotations_say_their_year_whatever_their_folder_is_called(sources, protocol):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    for n, year in enumerate(sources):
        source = f"<source><database>The VOC{year} Database</database></source>"
        write(
            f"gt/{n}.xml", f"<annotation>{source}<object><name>a</name>{box}</object></annotation>"
        )
    write("det/0.txt", "a 0.5 1 1 9 9")
    assert evaluate("gt", "det").protocol.name == protocol


def test_a_baseline_of_the_old_default_names_the_flag_that_compares_it():
    paths = [FIXTURES / "files/coco-crowd" / name for name in ("gt.json", "det.json")]
    run("evaluate", *paths, "--protocol", "voc2012", "--json", "old.json")
    done = run("evaluate", *paths, "--baseline", "old.json")
    assert (done.exit_code, "give --protocol voc2012" in done.stderr) == (1, True)
    assert run("evaluate", *paths, "--baseline", "old.json", "--protocol", "voc2012").exit_code == 0


SQUARE = [[10, 10, 30, 10, 30, 30, 10, 30]]
HALF = [[10, 10, 30, 10, 30, 30]]  # it has the square's bounding box


def masks(polygon, **more):
    record = {"image_id": 1, "category_id": 1, "segmentation": polygon, **more}
    truth = record | {"id": 1, "segmentation": SQUARE, "bbox": [10, 10, 20, 20], "area": 400}
    tables = {
        "images": [{"id": 1, "width": 40, "height": 40}],
        "categories": [{"id": 1, "name": "a"}],
    }
    write("gt.json", tables | {"annotations": [truth]})
    write("det.json", [record | {"score": 0.5}])
    return "gt.json", "det.json"


def test_masks_without_boxes_are_scored_as_masks_by_every_route():
    paths = masks(HALF)
    wanted = evaluate(*paths, iou_type="segm").map
    assert wanted < 0.2 < 0.99 < evaluate(*paths, iou_type="bbox").map
    truth = load_ground_truth(paths[0], iou_type="segm")
    loaded = pickle.loads(pickle.dumps(voc_eval.load_detections(paths[1], truth)))
    board = voc_eval.rank(paths[0], {"a": paths[1]}, resamples=100)
    routes = [evaluate(*paths), evaluate(truth, paths[1]), evaluate(truth, loaded), *board.models]
    assert [route.map for route in routes] == [wanted] * 4
    assert "--iou-type segm" in refusal(load_ground_truth(paths[0]), paths[1]).remedy


def test_beside_masks_the_boxes_are_scored_and_the_masks_named():
    result = evaluate(*masks(HALF, bbox=[10, 10, 20, 20]))
    assert result.protocol.iou_type == "bbox"
    assert "--iou-type segm" in str(*result.warnings)
    assert not evaluate("gt.json", "det.json", iou_type="bbox").warnings


def test_models_with_different_shapes_are_not_ranked_together():
    shutil.copy(masks(HALF, bbox=[10, 10, 20, 20])[1], "boxes.json")
    board = voc_eval.rank("gt.json", ["boxes.json", masks(HALF)[1]], resamples=100)
    assert "different type of shape" in board.refused["det"]


# Ultralytics


@pytest.mark.parametrize(
    ("start", "classes", "file_name"),
    [(1, [1, 2], True), (1, [1, 3], False), (0, [0, 1], False), (0, [0, 1], True)],
    ids=["file_name", "the last id", "a 0", "a 0 beside file_name"],
)
def test_the_file_shows_where_ultralytics_starts_to_count(start, classes, file_name):
    yolo_set()
    write("run/predictions.json", predictions(start, classes, file_name))
    write("run/labels/im0.txt", "0 0.5 0.5 0.4 0.2")
    for truth in ("set/data.yaml", "set"):
        result = evaluate(truth, "run")
        assert [name for name, ap in result.ap.items() if ap] == [NAMES[n] for n in classes]
        assert result.summary == {"mAP50": result.map_by_iou[0.5], "mAP50-95": result.map}
        assert ("count from 1" in result.detections.source) == bool(start)


def test_where_nothing_shows_it_the_numbers_are_refused():
    yolo_set()
    write("predictions.json", predictions(1, [1], False, bbox=[0, 0, 5, 5]))
    assert refusal("set/data.yaml", "predictions.json").kind == "class-offset"
    assert evaluate("set/data.yaml", "predictions.json", category_offset=1).classes["green"].fp == 2


@pytest.mark.parametrize(
    ("yaml", "sigmas"), [("", (0.5, 0.5)), ("kpt_oks_sigmas: [0.1, 0.2]", (0.1, 0.2))]
)
def test_sigmas_are_those_of_ultralytics(yaml, sigmas):
    yolo_set("{} 0.5 0.5 0.4 0.2 0.4 0.5 2 0.6 0.5 2", f"kpt_shape: [2, 3]\n{yaml}")
    poses = predictions(1, bbox=[30, 40, 40, 20], keypoints=[40, 50, 1, 60, 50, 1])
    result = evaluate("set/data.yaml", poses, iou_type="keypoints")
    assert (result.protocol.sigmas, result.map) == (sigmas, pytest.approx(0.995))


def test_ultralytics_misses_a_pose_without_labelled_points():
    yolo_set("{} 0.5 0.5 0.4 0.2 0.4 0.5 0 0.6 0.5 0", "kpt_shape: [2, 3]")
    poses = predictions(1, bbox=[30, 40, 40, 20], keypoints=[40, 50, 1, 60, 50, 1])
    red = evaluate("set/data.yaml", poses, iou_type="keypoints").classes["red"]
    assert (red.objects, red.tp, red.fp) == (2, 0, 2)


def test_rotated_boxes_are_scored_by_probiou():
    yolo_set("{} 0.5 0.2 0.7 0.5 0.5 0.8 0.3 0.5")
    corners = [50, 20, 70, 50, 50, 80, 30, 50]
    result = evaluate("set/data.yaml", predictions(1, rbox=[0] * 5, poly=corners))
    assert (result.protocol.iou_type, result.map) == ("probiou", pytest.approx(0.995))


@pytest.mark.parametrize("options", [{}, {"iou_type": "probiou"}])
def test_rotated_boxes_are_scored_alike_by_every_route(options):
    """The boxes cross like an X, so their bounding boxes are the same."""
    yolo_set("{} 0.2 0.3 0.3 0.2 0.8 0.7 0.7 0.8")
    corners = [70, 20, 80, 30, 30, 80, 20, 70]
    for name in ("a.json", "b.json"):
        write(name, predictions(1, rbox=[0] * 5, poly=corners))
    truth = load_ground_truth("set/data.yaml", **options)
    found = voc_eval.load_detections("a.json", truth)
    metric = voc_eval.MeanAveragePrecision(truth=truth, class_names=NAMES)
    box = {"boxes": np.reshape(corners, (1, 4, 2)), "scores": [0.5]}
    metric.update([{**box, "labels": [n % 4], "image_id": f"im{n}"} for n in range(8)])
    results = [evaluate(*sides) for sides in ((truth, found), ("set", found), (truth, "a.json"))]
    for result in (*results, metric.result()):
        assert (result.protocol.iou_type, result.map) == ("probiou", 0)
    board = voc_eval.rank("set/data.yaml", ["a.json", "b.json"], resamples=100)
    assert ([model.map for model in board.models], board.refused) == ([0, 0], {})


def test_runs_inside_the_folder_of_a_data_yaml_are_no_ground_truth():
    yolo_set()
    write("set/runs/detect/val/predictions.json", predictions(1))
    write("set/runs/detect/val/labels/im0.txt", "0 0.1 0.1 0.1 0.1 0.5")
    assert evaluate("set", "set/runs/detect/val").map == pytest.approx(0.995)


def test_mask_map_is_not_presented_as_that_of_ultralytics():
    yolo_set("{} 0.1 0.1 0.3 0.1 0.3 0.3")
    write("predictions.json", predictions(1, bbox=[10, 10, 20, 20], segmentation=HALF))
    printed = run("evaluate", "set/data.yaml", "predictions.json", "--iou-type", "segm").stdout
    assert "differs from the mask mAP that Ultralytics prints" in " ".join(printed.split())


# The images


def voc_set(**lists):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    for name in "abcd":
        text = f"<annotation><object><name>cat</name>{box}</object></annotation>"
        write(f"set/Annotations/{name}.xml", text)
    for name, images in lists.items():
        write(f"set/ImageSets/Main/{name}.txt", "\n".join(images))


def detect(*images):
    rows = (f"{image},cat,0.5,1,1,9,9\n" for image in images)
    write("det.csv", "image,class,score,xmin,ymin,xmax,ymax\n" + "".join(rows))
    return "det.csv"


def test_the_smallest_list_that_holds_the_detections_is_scored():
    voc_set(train="ab", val="cd", trainval="abcd")
    for truth in ("set", load_ground_truth("set")):
        result = evaluate(truth, detect("c"))
        assert (result.map, result.truth.image_ids) == (0.5, ("c", "d"))
        assert "image set val, which contains all the detections" in result.truth.source
        assert evaluate(truth, detect("a", "c")).map == 0.5
        assert evaluate(truth, detect("c"), image_set="trainval").map == 0.25


def test_lists_that_overlap_leave_the_choice_to_the_user():
    voc_set(one="abc", other="cd")
    assert "--image-set" in refusal("set", detect("c")).remedy


def test_a_stray_copy_counts_only_if_there_are_detections_on_it():
    voc_set()
    shutil.copy("set/Annotations/a.xml", "set/Annotations/a - Copy.xml")
    assert evaluate("set", detect(*"abcd")).map == 1
    assert len(evaluate("set", detect("a - Copy")).truth.image_ids) == 5
    for name in ("a", "b", "c", "d", "a - Copy"):
        write(f"found/{name}.txt", "cat 0.5 1 1 9 9" * (len(name) == 1))
    assert evaluate("set", "found").map == 0.8


@pytest.mark.parametrize("step", [1, -1])
def test_the_images_that_a_model_lists_count_in_any_order_of_the_models(step):
    voc_set()
    box = {"center_x": 0.045, "center_y": 0.045, "width": 0.09, "height": 0.09}
    objects = [{"class_id": 0, "name": "cat", "relative_coordinates": box, "confidence": 0.5}]
    write("seen.json", [{"frame_id": 1, "filename": f"{n}.jpg", "objects": objects} for n in "ab"])
    models = ["seen.json", detect("a")][::step]
    board = voc_eval.rank("set", models, resamples=100, image_size=(100, 100))
    assert [model.map for model in board.models] == [1, 0.5]


# Refusals, and what is no fault


def scene(seed, images=60, per_image=3, spread=300):
    """Objects in images of 640 by 480 pixels. With little spread, they are all near the centre."""
    random, count = np.random.default_rng(seed), images * per_image
    start = [170, 90] + spread * (random.random((count, 2)) - 0.5) * [1, 0.5]
    boxes = np.hstack([start, start + random.uniform(300 - spread * 0.8, 300, (count, 2))])
    return {
        "image_ids": range(images),
        "class_names": NAMES,
        "image": np.arange(count) // per_image,
        "label": random.integers(0, 4, count),
        "boxes": boxes,
        "image_sizes": [(640, 480)] * images,
    }


def poor_models(truth, random):
    """Yield what changes in the columns, for models that are untrained or very weak."""
    boxes, label, count = truth["boxes"], truth["label"], len(truth["label"])
    usual, noise = np.tile(boxes.mean(axis=0), (count, 1)), random.normal(0, 1, (count, 4))
    yield {"boxes": random.permutation(boxes), "label": random.permutation(label)}
    yield {"boxes": usual, "label": 0 * label}
    for scale in (0.25, 0.5, 0.75, 2):
        yield {"boxes": usual * scale + noise}
    yield {"boxes": boxes + noise, "label": 0 * label}
    yield {"boxes": boxes + noise, "label": random.permutation(label)}
    yield {"boxes": boxes + noise.clip(-1, 1) * 25}
    yield {"boxes": boxes + np.tile(random.uniform(0, 60, (count, 2)), 2)}
    yield {"boxes": boxes + np.array([-1, -1, 1, 1]) * random.uniform(20, 80, (count, 1))}


@pytest.mark.parametrize("spread", [30, 300])
@pytest.mark.parametrize(("images", "per_image"), [(1, 1), (1, 6), (3, 2), (12, 1), (60, 3)])
def test_no_poor_model_is_refused(images, per_image, spread):
    for seed in range(rounds(6)):
        truth, random = scene(seed, images, per_image, spread), np.random.default_rng(seed)
        for changes in poor_models(truth, random):
            found = Detections(**truth | changes, score=random.random(len(truth["label"])))
            assert 0 <= evaluate(GroundTruth(**truth), found).map <= 1


@pytest.mark.parametrize(("images", "noise"), [(50, 0.35), (6, 0)])
def test_a_very_good_model_with_rounded_scores_is_no_copy_of_the_truth(images, noise):
    truth, random = scene(0, images, 1), np.random.default_rng(0)
    found = truth | {"boxes": truth["boxes"] + random.normal(0, noise, (images, 4))}
    score = np.append(np.ones(images - 1), 0.99)
    assert evaluate(GroundTruth(**truth), Detections(**found, score=score)).map == 1


def test_a_tracker_may_lag_behind_its_object():
    truth = scene(0, 80, 1) | {"label": np.zeros(80, int)}
    truth["boxes"] = np.array([20, 50, 60, 90]) + np.arange(80)[:, None] * [7, 0, 7, 0]
    found = Detections(**truth | {"boxes": truth["boxes"] - [7, 0, 7, 0]}, score=np.ones(80))
    assert evaluate(GroundTruth(**truth), found).map == 1


def repeated(columns, times):
    return {name: [*columns[name]] * times for name in ("image", "label", "boxes")}


def test_many_runs_that_append_are_refused_like_two():
    truth = scene(0, per_image=5)
    found = Detections(**truth | repeated(truth, 12), score=np.tile(np.linspace(0, 0.9, 300), 12))
    assert refusal(GroundTruth(**truth), found).kind == "repeated-detection"


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("misplaced-boxes", lambda s: {"boxes": s["boxes"] * [1, 4 / 3, 1, 4 / 3]}),
        ("misplaced-boxes", lambda s: {"boxes": s["boxes"] / 2}),
        ("exchanged-classes", lambda s: {"label": np.array([1, 0, 2, 3])[s["label"]]}),
        ("size-mismatch", lambda s: {"image_sizes": [(320, 240)] * 60}),
        ("misplaced-boxes", lambda s: {"boxes": s["boxes"] * 800 / 480}),
        ("repeated-detection", lambda s: repeated(s, 2)),
    ],
)
def test_a_wrong_number_is_refused_until_it_is_accepted(kind, change):
    columns = scene(0) | change(scene(0))
    score = np.resize(np.linspace(0.01, 0.9, 180), len(columns["label"]))
    sides = GroundTruth(**scene(0)), Detections(**columns, score=score)
    error = refusal(*sides)
    assert (error.kind, f"--accept {kind}" in error.remedy) == (kind, True)
    result = evaluate(*sides, accept=kind)
    assert f"{kind} accepted" in result.detections.source
    assert kind not in [notice.kind for notice in result.warnings]


def test_check_finds_what_only_the_result_shows():
    boxes, images = scene(0)["boxes"], scene(0)["image"]
    for name, scale in (("gt.csv", 1), ("det.csv", 0.5)):
        rows = (
            ",".join(map(str, [n, "a", *(box * scale), 1]))
            for n, box in zip(images, boxes, strict=True)
        )
        write(name, "\n".join(["image,class,x1,y1,x2,y2,score", *rows]))
    done = run("check", "gt.csv", "det.csv", "--json", "-")
    assert [error["kind"] for error in json.loads(done.stdout)["errors"]] == ["misplaced-boxes"]
    assert run("check", "gt.csv", "det.csv", "--accept", "misplaced-boxes").exit_code == 0


def test_an_accepted_warning_passes_strict_and_every_message_shows_its_kind():
    voc_set()
    write("det.csv", "image,class,score,xmin,ymin,xmax,ymax\n")
    done = run("evaluate", "set", "det.csv", "--strict")
    assert (done.exit_code, "[no-detections]" in done.stderr) == (3, True)
    done = run("evaluate", "set", "det.csv", "--strict", "--accept", "near-zero,no-detections")
    assert (done.exit_code, "warning:" in done.stderr) == (0, False)
    assert "[unknown-image]" in run("evaluate", "set", detect("x")).stderr


@pytest.mark.parametrize("kind", ["bad-xml", "no-such-kind"])
def test_only_refusals_and_warnings_can_be_accepted(kind):
    assert run("evaluate", "set", "det.csv", "--accept", kind).exit_code == 2


@pytest.mark.parametrize(("cell", "right"), [("1,020", None), ("1020,5", 1020.5), ("1020", 1020)])
def test_a_comma_that_may_be_for_thousands_is_refused(cell, right):
    box = f"<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>{cell}</xmax><ymax>9</ymax></bndbox>"
    write("xml/a.xml", f"<annotation><object><name>cat</name>{box}</object></annotation>")
    write("text/a.txt", f"cat 1 1 {cell} 9")
    for folder in ("xml", "text"):
        if right:
            assert load_ground_truth(folder).boxes[0, 2] == right
        else:
            assert "thousands" in refusal(folder, detect("a")).cause


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,name\n1,green\n0,red\n"),
        ("a.csv", "Name;Colour;Index\ngreen;#0f0;1\nred;#f00;0\n"),
        ("a.csv", ",label\n0,red\n1,green\n"),
        ("a.csv", "class\nred\ngreen\n"),
        ("a.txt", "class_name\nred\ngreen\n"),
    ],
)
def test_a_class_list_may_have_a_heading(name, text):
    write(name, text)
    write("labels/a.txt", "# class x y w h\n1 0.5 0.5 0.4 0.2")
    truth = load_ground_truth("labels", classes=name)
    assert (truth.class_names, truth.boxes[0, 0]) == (("red", "green"), pytest.approx(0.3))


# The other commands


def test_explain_names_no_mixture_for_an_invented_number(demo):
    result = evaluate(demo / "dataset", demo / "good")
    real = voc_eval.explain(result, f"{100 * voc_eval.explain(result).evaluators['voc2007']:.1f}")
    assert {"protocol": "voc2007"} in real.matches
    invented = voc_eval.explain(result, "82.1")
    assert (invented.matches, invented.to_dict()["chance"] > 0.05) == ([], True)
    assert all("protocol" in each["rules"] for each in invented.to_dict()["nearest"])
    printed = run("explain", demo / "dataset", demo / "good", "--target", "82.1").stdout
    assert "cannot be identified" in " ".join(printed.split())
    exact = voc_eval.explain(
        result, f"{evaluate(result.truth, result.detections, pad=0, iou=0.75).map:.9f}"
    )
    assert exact.matches
    assert exact.chance < 0.01


def test_a_report_replaces_only_a_page_of_its_own():
    voc_set()
    write("report.html", "<p>My thesis</p>")
    assert run("report", "set", detect("a")).exit_code == 2
    assert Path("report.html").read_text() == "<p>My thesis</p>"
    assert run("report", "set", "det.csv", "-o", "report.html").exit_code == 0
    assert run("report", "set", "det.csv").exit_code == 0


def test_a_plot_replaces_no_image():
    yolo_set()
    write("predictions.json", predictions(1))
    command, image = (
        ["evaluate", "set/data.yaml", "predictions.json", "--plot"],
        "set/images/val/im0.png",
    )
    assert [run(*command, "pr.png").exit_code for _ in range(2)] == [0, 0]
    for source in ("set/images/val/im1.png", "pr.png"):  # a data set may be made of plots
        shutil.copy(source, image)
        assert run(*command, image).exit_code == 2
        assert Path(image).read_bytes() == Path(source).read_bytes()


@pytest.mark.parametrize("truth", ["set/data.yaml", "set", "set/labels/val"])
def test_reports_hold_no_path_that_the_user_did_not_type(tmp_path, truth):
    yolo_set()
    write("set/labels/val/gone.txt", "0 0.5 0.5 0.4 0.2")
    write("set/labels/val/im1.txt", "1 0.5 0.5 0.4 0.2\n" * 2)
    write("predictions.json", predictions(1, [0, 1]))
    done = run("report", truth, "predictions.json", "--json", "report.json")
    written = [done.output, Path("report.html").read_text(), Path("report.json").read_text()]
    assert (done.exit_code, "repeated-object" in done.stderr) == (0, True)
    assert [tmp_path.name in text for text in written] == [False] * 3
