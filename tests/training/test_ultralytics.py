"""`add_metric`, in real runs of Ultralytics on tiny models and drawn images."""

import csv
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageDraw

import voc_eval
from tests.training.support import LOOPBACK, needs
from tests.training.test_docs import BLOCKS
from voc_eval import InputError
from voc_eval.dataset.rotated import corners_of

DEMO = Path(__file__).parents[2] / "fixtures/demo/dataset"
NAMES = ["red", "blue"]
SIZES = [(120, 90), (75, 101), (150, 70)]
HEADS = {
    "detect": ["Detect", ["nc"]],
    "segment": ["Segment", ["nc", 8, 16]],
    "pose": ["Pose", ["nc", "kpt_shape"]],
    "obb": ["OBB", ["nc", 1]],
}
SHAPES = {"segment": "segm", "pose": "keypoints"}
QUICK = {"imgsz": 64, "batch": 8, "workers": 0, "device": "cpu", "plots": False}
STEADY = {"optimizer": "AdamW", "lr0": 0.01, "warmup_epochs": 0, "nbs": 8, "amp": False}
STEADY |= {"mosaic": 0, "scale": 0, "translate": 0, "fliplr": 0, "hsv_s": 0, "hsv_v": 0}


@pytest.fixture(scope="module")
def add_metric(offline):
    return import_module("voc_eval.training.ultralytics").add_metric


def write_task(folder, task):
    """Write 24 images with labels, VOC XML that has difficult objects, and a model's yaml."""
    random = np.random.default_rng(0)
    for name in ("images", "labels", "xml"):
        (folder / name).mkdir()
    for number in range(24):
        size = np.array(SIZES[number % 3])
        image, lines, objects = Image.new("RGB", tuple(size.tolist()), "gray"), [], ""
        for side in range(2 if number else 0):
            label, sides = int(random.integers(2)), random.integers(26, 36, 2)
            low = np.array([side * (size[0] - sides[0]), random.integers(size[1] - sides[1])])
            centre, angle = low + sides / 2, 0
            if task == "obb":
                sides, angle = sides * [0.8, 0.5], random.uniform(0, 0.4)
            corners = corners_of(np.array([[*centre, *sides, angle]])).reshape(4, 2)
            ImageDraw.Draw(image).polygon(corners.ravel().tolist(), NAMES[label])
            row = [*centre / size, *sides / size]
            if task == "pose":
                for point in (centre, centre - 6, centre + 6):
                    row += [*point / size, 2] if number != 5 else [0, 0, 0]
            elif task != "detect":
                row = (corners / size).ravel()
            lines.append(" ".join([str(label), *(f"{value:.8f}" for value in row)]))
            box = zip(("xmin", "ymin", "xmax", "ymax"), [*low + 1, *low + sides], strict=True)
            objects += (
                f"<object><name>{NAMES[label]}</name><difficult>{int(number < 9)}</difficult>"
                f"<bndbox>{''.join(f'<{tag}>{at}</{tag}>' for tag, at in box)}</bndbox></object>"
            )
        # A flat image gives equal scores, whose order in Ultralytics depends on the CPU.
        pixels = np.asarray(image) // 4 * 3 + random.integers(60, size=(*size[::-1], 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"images/{number}.png")
        (folder / f"labels/{number}.txt").write_text("\n".join(lines))
        (folder / f"xml/{number}.xml").write_text(f"<annotation>{objects}</annotation>")
    pose = {"kpt_shape": [3, 3]} if task == "pose" else {}
    data = {"path": str(folder), "train": "images", "val": "images", "names": NAMES, **pose}
    layers = [[-1, 1, "Conv", [16, 3, stride]] for stride in (2, 2, 2, 1, 1)]
    model = {"nc": 2, "backbone": layers, "head": [[[4], 1, *HEADS[task]]], **pose}
    (folder / "data.yaml").write_text(yaml.safe_dump(data))
    (folder / "tiny.yaml").write_text(yaml.safe_dump(model))


def train(model, folder, **options):
    model.train(data=str(folder / "data.yaml"), project=folder, **(QUICK | STEADY | options))
    return rows_of(model.trainer.csv)


def rows_of(path):
    with path.open() as file:
        return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def trained(offline, add_metric, tmp_path_factory):
    """Return a task's folder, model, rows of results.csv, and what its loggers were given."""
    runs = {}

    def run(task):
        if task not in runs:
            write_task(folder := tmp_path_factory.mktemp(task), task)
            model, logged = offline.YOLO(folder / "tiny.yaml", task), []
            add_metric(model, "ultralytics")
            add_metric(model, "ultralytics", iou=0.5, name="half")
            add_metric(model, "dota" if task == "obb" else "voc2007")
            shape = "keypoints" if task == "pose" else None
            add_metric(
                model, "ultralytics", truth=folder / "data.yaml", iou_type=shape, name="files"
            )
            if task in SHAPES:
                add_metric(model, "ultralytics", iou_type=SHAPES[task])
            model.add_callback("on_fit_epoch_end", lambda trainer: logged.append(trainer.metrics))
            runs[task] = folder, model, train(model, folder, epochs=25), logged
        return runs[task]

    return run


@pytest.fixture
def fresh(offline, trained):
    """Return a task's folder, and its trained model without any metric."""
    return lambda task: (trained(task)[0], offline.YOLO(trained(task)[1].trainer.last))


@pytest.mark.parametrize("task", HEADS)
def test_under_ultralytics_every_epoch_has_its_own_number(task, trained):
    _, _, rows, logged = trained(task)
    pairs = {"metrics/mAP-half(B)": "metrics/mAP50(B)"}
    for letter in {"segment": "BM", "pose": "BP"}.get(task, "B"):
        pairs[f"metrics/mAP-ultralytics({letter})"] = f"metrics/mAP50-95({letter})"
    assert len(rows) == 25 and len(logged) == 26  # the best weights are validated once more
    for ours, theirs in pairs.items():
        assert rows[-1][theirs] > 0.05
        for row in rows + logged:
            assert row[ours] == pytest.approx(row[theirs], abs=1.1e-5)  # both are rounded


def as_records(found, image):
    """COCO's records of one image, scaled by Ultralytics' function with its clipping taken out."""
    ops, boxes = import_module("ultralytics.utils.ops"), found["bboxes"].double()

    def scaled(points):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(ops, "clip_coords", lambda points, size: points)
            sizes = image["ori_shape"], image["ratio_pad"]
            return ops.scale_coords(image["imgsz"], points, *sizes).flatten(1)

    columns = {"score": found["conf"], "category_id": found["cls"].int()}
    if boxes.shape[1] == 5:
        columns["poly"] = scaled(ops.xywhr2xyxyxyxy(boxes))
    else:
        columns["bbox"] = ops.xyxy2ltwh(scaled(boxes.reshape(-1, 2, 2)))
    if "keypoints" in found:
        columns["keypoints"] = scaled(found["keypoints"].double())
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    name = {"image_id": Path(image["im_file"]).stem}
    return [name | dict(zip(columns, row, strict=True)) for row in rows]


def validated(model, folder, **options):
    """Return the values of `model.val`, and its predictions."""
    records = []

    def keep(validator):
        def process(found, image, original=validator._process_batch):
            records.extend(as_records(found, image))
            return original(found, image)

        validator._process_batch = process

    model.add_callback("on_val_start", keep)
    metrics = model.val(data=str(folder / "data.yaml"), project=folder, **QUICK, **options)
    return metrics.voc_eval, records


@pytest.mark.parametrize(
    ("task", "protocol", "rules"),
    [
        ("detect", "voc2007", {"iou": "0.5:0.95"}),
        ("detect", "coco", {"areas": "all=0:900.5"}),
        ("detect", "padilla", {"iou": "0.5:0.95"}),
        ("pose", "coco", {"iou_type": "keypoints", "sigmas": [0.1, 0.2, 0.3]}),
        ("obb", "dota", {"iou": "0.5:0.95"}),
    ],
)
def test_other_protocols_give_the_number_of_the_files(task, protocol, rules, fresh, add_metric):
    folder, model = fresh(task)
    key = add_metric(model, protocol, **rules)
    given = add_metric(model, protocol, truth=folder / "data.yaml", name="given", **rules)
    values, records = validated(model, folder)
    files = voc_eval.evaluate(folder / "data.yaml", records, protocol, category_offset=0, **rules)
    assert values == dict.fromkeys([key, given], pytest.approx(files.map, abs=1e-9))
    assert 0.02 < files.map < 1


def test_truth_brings_the_difficult_flags(fresh, add_metric):
    folder, model = fresh("detect")
    plain = add_metric(model, "voc2007", iou=0.75)
    flagged = add_metric(model, "voc2007", iou=0.75, truth=folder / "xml", name="xml")
    values, records = validated(model, folder)
    files = voc_eval.evaluate(folder / "xml", records, "voc2007", iou=0.75, classes=NAMES)
    assert values[flagged] == pytest.approx(files.map, abs=1e-9)
    assert values[flagged] != pytest.approx(values[plain], abs=1e-9)


def test_the_manuals_example(fresh, add_metric, tmp_path, monkeypatch):
    folder, model = fresh("detect")
    monkeypatch.chdir(tmp_path)
    names = {"weights": model.ckpt_path, "data_yaml": str(folder / "data.yaml")}
    names["options"] = QUICK | STEADY | {"epochs": 1, "lr0": 1e-6, "project": tmp_path}
    exec(BLOCKS[-1], names)
    assert names["key"] == "metrics/mAP-voc2007(B)" and names["value"] > 0
    assert list(rows_of(names["model"].trainer.csv)[0])[-1] == names["key"]


def test_columns_line_up_without_validation_and_after_resuming(fresh, offline, add_metric):
    def interrupt(trainer):
        raise KeyboardInterrupt

    folder, model = fresh("detect")
    key = add_metric(model, "ultralytics")
    model.add_callback("on_fit_epoch_end", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(model, folder, epochs=2, val=False, lr0=1e-6)
    other, same = offline.YOLO(model.trainer.last), offline.YOLO(model.trainer.last)
    add_metric(other, "coco")
    with pytest.raises(InputError, match="started with columns other than"):
        other.train(resume=True)
    add_metric(same, "ultralytics")
    same.train(resume=True)
    first, last = rows_of(model.trainer.csv)
    assert first[key] == 0
    assert last[key] == pytest.approx(last["metrics/mAP50-95(B)"], abs=1.1e-5) and last[key] > 0


@pytest.mark.parametrize(
    ("task", "protocol", "options", "message"),
    [
        ("detect", "dota", {}, "cannot be scored with iou_type 'obb'"),
        ("detect", "coco", {"name": "a,b"}, "name cannot be"),
        ("detect", "lvis", {}, "classes that were verified"),
        ("detect", "coco", {"truth": DEMO}, "truth has no class 'blue'"),
        ("detect", "coco", {"truth": DEMO, "only_classes": ["star"]}, "does not name one image"),
        ("detect", "kitti", {}, "each object's difficulty level"),
        ("segment", "coco", {"iou_type": "segm"}, "masks that hide each other"),
        ("pose", "coco", {"iou_type": "keypoints"}, "give sigmas"),
        ("obb", "coco", {"iou_type": "bbox"}, "obb or probiou"),
    ],
)
def test_refusals_cost_no_batch(task, protocol, options, message, fresh, add_metric):
    folder, model = fresh(task)
    model.add_callback("on_train_batch_start", lambda trainer: pytest.fail("training began"))
    with pytest.raises(InputError, match=message):
        add_metric(model, protocol, **options)
        train(model, folder, epochs=1)


def test_a_classifier_a_repeated_key_and_an_old_release(offline, fresh, add_metric, monkeypatch):
    with pytest.raises(InputError, match="Use a detection model"):
        add_metric(offline.YOLO("yolo11n-cls.yaml"), "coco")
    model = fresh("detect")[1]
    add_metric(model, "coco")
    with pytest.raises(InputError, match="another name"):
        add_metric(model, "coco", iou=0.5)
    monkeypatch.setattr(offline, "__version__", "8.3.200")
    with pytest.raises(ImportError, match=r"needs Ultralytics 8\.4\.176"):
        add_metric(model, "voc2007")


# Ultralytics trains under DDP only on accelerators, so this runs its validator on CPUs.
RANK = """
import pickle, sys, torch
from pathlib import Path
import ultralytics.data.utils
from ultralytics import YOLO
from ultralytics.data import build_dataloader
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils import RANK

ultralytics.settings.update(sync=False)
ultralytics.data.utils.check_font = lambda font: None
folder, model = Path(sys.argv[1]), YOLO(sys.argv[2]).model
torch.distributed.init_process_group("gloo", (folder / "store").as_uri(), rank=RANK, world_size=2)
callbacks = pickle.loads((folder / "callbacks").read_bytes())
validator = DetectionValidator(None, folder, {"imgsz": 64, "plots": False}, callbacks)
validator.data, validator.stride = ultralytics.data.utils.check_det_dataset(sys.argv[3]), 32
validator.device = torch.device("cpu")
dataset = validator.build_dataset(validator.data["val"], batch=8)
validator.dataloader = build_dataloader(dataset, 8, 0, shuffle=False, rank=RANK)
validator.run_callbacks("on_val_start")
validator.init_metrics(model.eval())
for batch in map(validator.preprocess, validator.dataloader):
    with torch.no_grad():
        validator.update_metrics(validator.postprocess(model(batch["img"])), batch)
assert 0 < validator.seen < len(dataset)
validator.gather_stats()
if RANK == 0:
    (folder / "stats").write_bytes(pickle.dumps(validator.get_stats()))
torch.distributed.destroy_process_group()
"""


def test_two_ranks_score_all_images(fresh, trained, add_metric, tmp_path):
    pickle, (folder, model) = needs("cloudpickle"), fresh("detect")
    key = add_metric(model, "ultralytics")
    truth = voc_eval.load_ground_truth(folder / "xml")
    flagged = add_metric(model, "voc2007", truth=truth, iou=0.75)
    (tmp_path / "callbacks").write_bytes(pickle.dumps(model.callbacks))  # as its launcher does
    command = [sys.executable, "-c", RANK, tmp_path, model.ckpt_path, folder / "data.yaml"]
    shared = {**os.environ, "WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": LOOPBACK}
    ranks = [subprocess.Popen(command, env=shared | {"RANK": n, "LOCAL_RANK": n}) for n in "01"]
    try:
        assert [rank.wait(300) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    stats = pickle.loads((tmp_path / "stats").read_bytes())
    assert stats[key] == pytest.approx(stats["metrics/mAP50-95(B)"], abs=1e-6) and stats[key] > 0
    alone = validated(model, folder, rect=False)[0]
    assert stats[flagged] == pytest.approx(alone[flagged], abs=1e-6)
