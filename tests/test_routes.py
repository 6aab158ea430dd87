"""The same boxes give the same mAP and the same findings, by whatever route they come in.

One scene, clean and with each kind of fault, goes through every route. Only the public interface is
used, and the expected mAP comes from `tests/reference.py`.
"""

import json
import math
import pickle
import shutil
import warnings
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import voc_eval
from tests import reference
from tests.effort import some
from voc_eval import InputError, InputWarning, evaluate, load_detections, load_ground_truth
from voc_eval.cli import commands

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")

PROTOCOL = "voc2012"
RULES = SimpleNamespace(
    pad=1, gt_offset=0, compare=">=", match="any", iou_tie="first", difficult="ignore",
    ties="file", max_dets=(), max_dets_per_image=math.inf, min_score=-math.inf, flat_dets="keep",
)  # fmt: skip
WIDTH, HEIGHT = 640, 480


# The scene


class Object(NamedTuple):
    image: str
    name: str
    box: tuple
    difficult: bool = False


class Detection(NamedTuple):
    image: str
    name: str
    box: tuple
    score: float


@dataclass(frozen=True)
class Scene:
    classes: list
    objects: list
    detections: list
    outside_the_set: list = field(default_factory=list)  # objects on images that are not scored
    other_split: list = field(default_factory=list)  # likewise

    @property
    def annotations(self):
        return [*self.objects, *self.outside_the_set, *self.other_split]

    def number(self, name):
        """A class that is not in the list has a number that is not in it either."""
        return self.classes.index(name) if name in self.classes else 9


def images_of(rows):
    return sorted({row.image for row in rows})


def objects_on(numbers, classes):
    """One object of each class in each image, all well apart."""
    rows = []
    for n in numbers:
        for k, name in enumerate(classes):
            x, y = 20 + 150 * ((k + n) % 4) + n % 7, 30 + 90 * ((n * n + k) % 3) + n % 11
            rows.append(Object(f"img{n:03}", name, (x, y, x + 70 + n % 13, y + 90 - n % 5)))
    return rows


def moved(box, right, down):
    return (box[0] + right, box[1] + down, box[2] + right, box[3] + down)


def clean_scene(classes):
    """No IoU is near 0.5, so it does not matter whether a format's corners count as pixels."""
    objects, detections = objects_on(range(32), classes), []
    for n, (image, name, box, _) in enumerate(objects):
        if n % 7:
            detections.append(Detection(image, name, moved(box, 3, 2), (300 + n * 37 % 641) / 1000))
        if n % 5 == 0:
            detections.append(Detection(image, name, moved(box, 5, 125), (20.5 + n * 5) / 1000))
    return Scene(classes, objects, detections)


def expected_map(scene):
    def ap(name):
        labelled, count = reference.label(scene.objects, scene.detections, name, 0.5, RULES)
        return reference.average_precision([row[1] for row in labelled], count, "all-point")

    return fmean(map(ap, {row.name for row in scene.objects}))


CLEAN = clean_scene(["bird", "cat", "dog", "horse"])
NUMBERED = clean_scene(["0", "1", "2", "3"])
OBJECTS, DETECTIONS = CLEAN.objects, CLEAN.detections
OTHERS = objects_on(range(100, 120), CLEAN.classes)


# The faults


def with_object(**changes):
    return replace(CLEAN, objects=[*OBJECTS, OBJECTS[-1]._replace(**changes)])


def with_detection(**changes):
    return replace(CLEAN, detections=[*DETECTIONS, DETECTIONS[-1]._replace(**changes)])


def with_boxes(change, *sides):
    def changed(side):
        return [row._replace(box=change(row.box)) for row in getattr(CLEAN, side)]

    return replace(CLEAN, **{side: changed(side) for side in sides})


def with_detections(rows):
    return replace(CLEAN, detections=list(rows))


def renamed(scene, new):
    """Detections of the classes that `new` lacks are dropped."""
    rows = [row._replace(name=new[row.name]) for row in scene.detections if row.name in new]
    return replace(scene, detections=rows)


def shifted(scene):
    """The last class is never detected, so every shifted number is still in the list."""
    return renamed(scene, dict(zip(scene.classes, scene.classes[1:], strict=False)))


def xywh(box):
    return (box[0], box[1], box[2] - box[0], box[3] - box[1])


def normalised(box):
    return tuple(edge / size for edge, size in zip(box, (WIDTH, HEIGHT) * 2, strict=True))


def centred(box):
    x, y, width, height = normalised(xywh(box))
    return (x + width / 2, y + height / 2, width, height)


@dataclass(frozen=True)
class Case:
    """A scene, and what every route must say of it."""

    scene: Scene
    warns: str = ""  # the kinds, with spaces between them
    refuses: str = ""
    cannot: dict = field(default_factory=dict)  # the routes or formats that cannot express it: why
    scores_as: Scene | None = None
    refuses_as: dict = field(default_factory=dict)  # a route that sees less, and the kind it gives


def because(reason, names):
    return dict.fromkeys(names.split(), reason)


NO_SIZES = because("its targets have no image sizes", "metric")
NO_CORNERS = because("it has no corners", "coco yolo")
NO_PIXELS = because("it has no pixels", "yolo")
NAMES_CLASSES = because("it names the class of each box", "voc csv frames")
IN_MEMORY = "frames arrays rank_of_arrays metric"

CASES = {
    "clean": Case(CLEAN),
    "classes that are numbers": Case(NUMBERED),
    "difficult objects": Case(
        replace(CLEAN, objects=[o._replace(difficult=n % 9 == 0) for n, o in enumerate(OBJECTS)]),
        cannot=because("it has no such flag", "yolo"),
    ),
    "repeated object": Case(with_object(), warns="repeated-object"),
    "repeated detection": Case(with_detection(), warns="repeated-detection"),
    "inverted object": Case(with_object(box=(90, 400, 40, 450)), refuses="inside-out"),
    "inverted detection": Case(with_detection(box=(90, 400, 40, 450)), warns="inside-out"),
    "zero-area object": Case(
        with_object(box=(40, 400, 40, 450)),
        warns="empty-box",
        cannot=because("equal corners are one pixel wide", "voc"),
    ),
    "zero-area detection": Case(with_detection(box=(40, 400, 40, 450))),
    # In a DataFrame, NaN is an empty cell.
    "NaN in an object": Case(
        with_object(box=(40, math.nan, 90, 450)),
        refuses="not-finite",
        refuses_as={"frames": "bad-number"},
    ),
    "NaN in a detection": Case(
        with_detection(box=(40, math.nan, 90, 450)),
        refuses="not-finite",
        refuses_as={"frames": "bad-number"},
    ),
    "NaN as a score": Case(
        with_detection(score=math.nan), refuses="not-finite", refuses_as={"frames": "no-score"}
    ),
    "infinite detection": Case(with_detection(box=(40, 400, math.inf, 450)), refuses="not-finite"),
    "object outside its image": Case(
        with_object(box=(900, 700, 990, 790)), warns="object-outside-image", cannot=NO_SIZES
    ),
    "detections outside their images": Case(
        with_detections(d._replace(box=moved(d.box, 640, 0)) if d.score < 0.3 else d
                        for d in DETECTIONS),
        warns="outside-image",
        cannot=NO_SIZES,
    ),
    "class without detections": Case(
        with_detections(d for d in DETECTIONS if d.name != "cat"), warns="class-without-detections"
    ),
    "class without objects": Case(
        replace(with_detection(name="zebra"), classes=[*CLEAN.classes, "zebra"]),
        warns="class-without-objects",
    ),
    "unknown class number": Case(
        with_detection(name="zebra"), refuses="unknown-class", cannot=NAMES_CLASSES
    ),
    "unknown image": Case(
        with_detection(image="elsewhere"),
        refuses="unknown-image",
        cannot=because("each prediction comes with its target", "metric"),
    ),
    "no detections": Case(with_detections([]), warns="no-detections"),
    "images without detections": Case(
        with_detections(d for d in DETECTIONS if d.image < "img010"),
        warns="images-without-detections",
    ),
    "truth among the detections": Case(
        with_detections([*DETECTIONS, *(Detection(*o[:3], 1.0) for o in OBJECTS)]),
        refuses="truth-among-detections",
    ),
    "scores cut off": Case(
        with_detections(d for d in DETECTIONS if d.score > 0.25), warns="score-threshold"
    ),
    "exchanged classes": Case(
        renamed(CLEAN, {"bird": "bird", "cat": "dog", "dog": "cat", "horse": "horse"}),
        refuses="exchanged-classes",
    ),
    "shifted class numbers": Case(
        shifted(CLEAN),
        refuses="shifted-classes",
        cannot=NAMES_CLASSES | because("a label is an index into names", "arrays rank_of_arrays"),
    ),
    "shifted classes that are numbers": Case(shifted(NUMBERED), refuses="shifted-classes"),
    "detections at half their size": Case(
        with_boxes(lambda box: tuple(edge / 2 for edge in box), "detections"),
        refuses="misplaced-boxes",
    ),
    "annotations outside the set": Case(
        replace(CLEAN, outside_the_set=OTHERS),
        cannot=because(
            "it has no results files that name a set",
            f"coco csv yolo {IN_MEMORY} metric_with_truth",
        ),
    ),
    "several splits": Case(
        replace(CLEAN, other_split=OTHERS),
        cannot=because("it declares no splits", f"coco csv {IN_MEMORY}"),
    ),
    "normalised detections": Case(
        with_boxes(normalised, "detections"), refuses="units", cannot=NO_PIXELS
    ),
    "normalised objects": Case(
        with_boxes(normalised, "objects"), refuses="units", cannot=NO_PIXELS
    ),
    "both sides normalised": Case(
        with_boxes(normalised, "objects", "detections"),
        warns="normalised-boxes",
        cannot=NO_PIXELS,
        scores_as=CLEAN,
    ),
    "detections' sizes as corners": Case(
        with_boxes(xywh, "detections"), refuses="box-layout", cannot=NO_CORNERS
    ),
    "objects' sizes as corners": Case(
        with_boxes(xywh, "objects"),
        refuses="box-layout",
        cannot=NO_CORNERS,
        refuses_as={"metric": "inside-out"},  # `update` refuses the first inverted target
    ),
}  # fmt: skip


# The scene as files


class Saved(NamedTuple):
    truth: Path
    detections: Path
    box_format: str  # in which a model that was trained on these files would give its boxes


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def lines(rows):
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def split_folder(scene, image):
    if not scene.other_split:
        return ""
    return "train" if image in images_of(scene.other_split) else "val"


def save_voc(scene, root):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    element = (
        "<object><name>{}</name><difficult>{:d}</difficult><bndbox>"
        "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
    )
    for image in images_of(scene.annotations):
        own = [o for o in scene.annotations if o.image == image]
        body = "".join(element.format(o.name, o.difficult, *o.box) for o in own)
        folder = root / "truth" / split_folder(scene, image) / "Annotations"
        write(folder / f"{image}.xml", f"<annotation>{size}{body}</annotation>")
    if not scene.other_split:
        write(root / "truth/ImageSets/Main/test.txt", "\n".join(images_of(scene.objects)))
    for name in scene.classes:
        rows = [(d.image, d.score, *d.box) for d in scene.detections if d.name == name]
        write(root / f"found/comp4_det_test_{name}.txt", lines(rows))
    return Saved(root / "truth", root / "found", "voc")


def save_coco(scene, root):
    def record(row, **more):
        ids = {"image_id": row.image, "category_id": scene.number(row.name)}
        return {**ids, "bbox": xywh(row.box), **more}

    size = {"width": WIDTH, "height": HEIGHT}
    truth = {
        "images": [{"id": i, "file_name": f"{i}.jpg", **size} for i in images_of(scene.objects)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(scene.classes)],
        "annotations": [
            record(o, id=n, difficult=int(o.difficult)) for n, o in enumerate(scene.objects, 1)
        ],
    }
    write(root / "truth.json", json.dumps(truth))
    write(root / "found.json", json.dumps([record(d, score=d.score) for d in scene.detections]))
    return Saved(root / "truth.json", root / "found.json", "xywh")


def data_frames(scene):
    columns = ["image", "class", "xmin", "ymin", "xmax", "ymax"]
    objects = [(*o[:2], *o.box, int(o.difficult), WIDTH, HEIGHT) for o in scene.objects]
    detections = [(*d[:2], *d.box, d.score) for d in scene.detections]
    return (
        pd.DataFrame(objects, columns=[*columns, "difficult", "image_width", "image_height"]),
        pd.DataFrame(detections, columns=[*columns, "score"]),
    )


def save_csv(scene, root):
    paths = root / "truth.csv", root / "found.csv"
    for table, path in zip(data_frames(scene), paths, strict=True):
        write(path, table.to_csv(index=False, na_rep="nan", lineterminator="\n"))
    return Saved(*paths, "xyxy")


def save_yolo(scene, root):
    def numbers(row):
        return scene.number(row.name), *centred(row.box)

    write(root / "truth/classes.txt", "\n".join(scene.classes))
    for image in images_of(scene.annotations):
        rows = [numbers(o) for o in scene.annotations if o.image == image]
        write(root / "truth/labels" / split_folder(scene, image) / f"{image}.txt", lines(rows))
    for image in images_of([*scene.objects, *scene.detections]):
        rows = [(*numbers(d), d.score) for d in scene.detections if d.image == image]
        write(root / f"found/{image}.txt", lines(rows))
    return Saved(root / "truth", root / "found", "cxcywh")


FORMATS = {"voc": save_voc, "coco": save_coco, "csv": save_csv, "yolo": save_yolo}


# The routes. Each returns the mAP and the kinds of its warnings, or raises `InputError`.


def told(result):
    return result.map, {notice.kind for notice in result.warnings}


def files(scene, saved):
    return told(evaluate(saved.truth, saved.detections, PROTOCOL))


def archives(scene, saved):
    def packed(path, kind):
        return shutil.make_archive(path.with_suffix(""), kind, path.parent, path.name)

    return told(evaluate(packed(saved.truth, "zip"), packed(saved.detections, "gztar"), PROTOCOL))


def loaded(scene, saved):
    truth = load_ground_truth(saved.truth)
    return told(evaluate(truth, load_detections(saved.detections, truth), PROTOCOL))


def loaded_truth(scene, saved):
    return told(evaluate(load_ground_truth(saved.truth), saved.detections, PROTOCOL))


def loaded_detections(scene, saved):
    detections = load_detections(saved.detections, load_ground_truth(saved.truth))
    return told(evaluate(saved.truth, detections, PROTOCOL))


def raise_as_worded(text, truth, detections):
    """A table and a terminal word a refusal without its kind. Raise the one that has its words."""
    with pytest.raises(InputError) as caught:
        evaluate(truth, detections, PROTOCOL)
    assert caught.value.cause in " ".join(text.split())
    raise caught.value


def ranked(truth, detections, **options):
    models = {"a": detections, "b": detections}
    board = voc_eval.rank(truth, models, PROTOCOL, resamples=100, **options)
    if board.refused:
        raise_as_worded(board.refused["b"], truth, detections)
    first, second = board.models
    assert first.map == second.map
    return first.map, {notice.kind for notice in board.warnings}


def rank(scene, saved):
    return ranked(saved.truth, saved.detections)


def compare(scene, saved):
    paths = map(str, (saved.truth, saved.detections, saved.detections))
    flags = ["--protocol", PROTOCOL, "--bootstrap", "100", "--json", "-"]
    done = CliRunner().invoke(commands, ["compare", *paths, *flags], catch_exceptions=False)
    if done.exit_code:
        raise_as_worded(done.stderr, saved.truth, saved.detections)
    report = json.loads(done.stdout)
    assert report["difference"]["a"] == report["difference"]["b"]
    return report["difference"]["a"], {warning["kind"] for warning in report["warnings"]}


def frames(scene):
    return told(evaluate(*data_frames(scene), PROTOCOL))


def data_sets(scene):
    def columns(rows):
        images = images_of(rows)
        return {
            "image_ids": images,
            "class_names": scene.classes,
            "image": [images.index(row.image) for row in rows],
            "label": [scene.number(row.name) for row in rows],
            "boxes": [row.box for row in rows],
        }

    truth = voc_eval.GroundTruth(
        **columns(scene.objects),
        difficult=[o.difficult for o in scene.objects],
        image_sizes=[(WIDTH, HEIGHT)] * len(images_of(scene.objects)),
    )
    scores = [d.score for d in scene.detections]
    return truth, voc_eval.Detections(**columns(scene.detections), score=scores)


def arrays(scene):
    return told(evaluate(*data_sets(scene), PROTOCOL))


def rank_of_arrays(scene):
    return ranked(*data_sets(scene))


def trained(scene, box_format="xyxy", truth=None, **rules):
    layout = {"xywh": xywh, "cxcywh": centred}.get(box_format, tuple)

    def entry(rows, image, key):
        own = [row for row in rows if row.image == image]
        return {
            "image_id": image,
            "boxes": np.array([layout(row.box) for row in own]).reshape(-1, 4),
            "labels": np.array([scene.number(row.name) for row in own], int),
            key: np.array([row[-1] for row in own]),
        }

    metric = voc_eval.MeanAveragePrecision(
        PROTOCOL, class_names=scene.classes, box_format=box_format, truth=truth, **rules
    )
    images = images_of([*scene.objects, *scene.detections])
    for start in range(0, len(images), 8):
        batch = images[start : start + 8]
        preds = [entry(scene.detections, image, "scores") for image in batch]
        targets = [entry(scene.objects, image, "difficult") for image in batch]
        metric.update(preds, None if truth else targets)
    try:
        with warnings.catch_warnings(record=True) as raised:
            warnings.simplefilter("always", InputWarning)
            value = metric.compute()["map"]
    except InputError as error:
        if error.kind == "units":
            raise
        pytest.fail(f"compute must not end a training run: {error}")
    result = metric.result()
    assert value == result.map
    assert [str(warning.message) for warning in raised] == list(map(str, result.warnings))
    return told(result)


def metric(scene):
    return trained(scene)


def metric_with_truth(scene, saved):
    return trained(scene, saved.box_format, saved.truth)


FROM_FILES = [
    files, archives, loaded, loaded_truth, loaded_detections, rank, compare, metric_with_truth,
]  # fmt: skip
ROUTES = {route.__name__: route for route in [*FROM_FILES, frames, arrays, rank_of_arrays, metric]}


# The tests


def outcome(route, case, *saved):
    try:
        value, kinds = route(case.scene, *saved)
    except InputError as error:
        return {"refuses": error.kind}
    if route in (metric, metric_with_truth) and case.refuses in kinds:
        return {"refuses": case.refuses}  # as a warning, since a training run must go on
    return {"map": value, "warns": kinds}


def expected(route, case):
    if case.refuses:
        return {"refuses": case.refuses_as.get(route.__name__, case.refuses)}
    value = expected_map(case.scores_as or case.scene)
    return {"map": pytest.approx(value, abs=1e-12), "warns": set(case.warns.split())}


@pytest.fixture(scope="module")
def saved_in(tmp_path_factory):
    """Write each case once in each format, for all routes."""
    written = {}

    def saved_in(form, name):
        if (form, name) not in written:
            written[form, name] = FORMATS[form](CASES[name].scene, tmp_path_factory.mktemp(form))
        return written[form, name]

    return saved_in


@pytest.mark.parametrize(
    "name_and_route",
    some([(n, route) for n, case in CASES.items() for route in ROUTES if route not in case.cannot]),
    ids="-".join,
)
def test_every_route_says_the_same(name_and_route, saved_in):
    name, route = name_and_route
    case, route = CASES[name], ROUTES[route]
    if route in FROM_FILES:
        forms = [form for form in FORMATS if form not in case.cannot]
        seen = {form: outcome(route, case, saved_in(form, name)) for form in forms}
        assert seen == dict.fromkeys(forms, expected(route, case))
    else:
        assert outcome(route, case) == expected(route, case)


def test_the_table_names_only_what_exists_and_leaves_each_case_a_format():
    for case in CASES.values():
        assert case.cannot.keys() <= {*ROUTES, *FORMATS}
        assert FORMATS.keys() - case.cannot.keys()


def test_the_scene_has_hits_misses_and_false_positives():
    assert 0.6 < expected_map(CLEAN) < 6 / 7  # which is its recall


@pytest.mark.parametrize(
    "name", ["truth among the detections", "exchanged classes", "detections at half their size"]
)
@pytest.mark.parametrize("form", FORMATS)
def test_an_accepted_fault_is_scored_as_it_is(name, form, saved_in):
    case, (truth, detections, _) = CASES[name], saved_in(form, name)
    wanted = pytest.approx(expected_map(case.scene), abs=1e-12), set()
    assert told(evaluate(truth, detections, PROTOCOL, accept=case.refuses)) == wanted
    assert ranked(truth, detections, accept=case.refuses) == wanted
    assert told(evaluate(*data_sets(case.scene), PROTOCOL, accept=case.refuses)) == wanted
    truth = load_ground_truth(truth)
    detections = load_detections(detections, truth, accept=case.refuses)
    assert told(evaluate(truth, detections, PROTOCOL)) == wanted


def on_images(scene, images):
    def kept(rows):
        return [row for row in rows if row.image in images]

    return Scene(scene.classes, kept(scene.objects), kept(scene.detections))


SOME_IMAGES = images_of(OBJECTS)[5:25]
MAP_OF_SOME = pytest.approx(expected_map(on_images(CLEAN, SOME_IMAGES)), abs=1e-12)


@pytest.mark.parametrize("form", FORMATS)
def test_loaded_detections_keep_the_images_that_they_were_loaded_for(form, saved_in):
    saved = saved_in(form, "clean")
    truth = load_ground_truth(saved.truth)
    found = load_detections(saved.detections, truth, image_set=SOME_IMAGES, unknown_images="skip")
    assert expected_map(CLEAN) != MAP_OF_SOME
    for detections in (found, pickle.loads(pickle.dumps(found))):
        for same in (
            truth,
            pickle.loads(pickle.dumps(truth)),
            load_ground_truth(saved.truth),
            saved.truth,
        ):
            assert evaluate(same, detections, PROTOCOL).map == MAP_OF_SOME
            assert ranked(same, detections)[0] == MAP_OF_SOME


def with_other_names(side):
    names = {"image_ids": [f"new-{image}" for image in side.image_ids]}
    if getattr(side, "file_names", None):
        names["file_names"] = [f"new-{name}" for name in side.file_names]
    return replace(side, **names)


def cut_to(side, images):
    """Keep these images, by way of the public fields."""
    kept = np.isin(side.image_ids, images)
    rows = kept[side.image]
    changes = {"image_ids": images, "image": (kept.cumsum() - 1)[side.image[rows]]}
    for chosen, names in (
        (rows, ("label", "boxes", "score", "difficult", "crowd", "area")),
        (kept, ("image_sizes", "file_names")),
    ):
        columns = {name: getattr(side, name, None) for name in names}
        changes |= {
            name: [*compress(own, chosen)] for name, own in columns.items() if own is not None
        }
    return replace(side, **changes)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(
    "options", [{}, {"image_set": SOME_IMAGES, "unknown_images": "skip"}], ids=["all", "some"]
)
@pytest.mark.parametrize("edit", ["cut", "renamed"])
def test_loaded_sides_may_be_edited(form, options, edit, saved_in):
    saved = saved_in(form, "clean")
    truth = load_ground_truth(saved.truth)
    sides = truth, load_detections(saved.detections, truth, **options)
    if edit == "cut":
        images = SOME_IMAGES[:12]
        edited = [cut_to(side, images) for side in sides]
    else:
        images = options.get("image_set", images_of(OBJECTS))
        edited = [with_other_names(side) for side in sides]
    wanted = pytest.approx(expected_map(on_images(CLEAN, images)), abs=1e-12)
    assert evaluate(*edited, PROTOCOL).map == wanted
    assert ranked(*edited)[0] == wanted


@pytest.mark.parametrize("form", ["voc", "yolo"])
def test_a_class_that_only_another_split_has_counts_alike_on_every_route(form, tmp_path):
    zebra = OTHERS[0]._replace(name="zebra", box=(500, 400, 560, 450))
    scene = replace(CLEAN, classes=[*CLEAN.classes, "zebra"], other_split=[*OTHERS, zebra])
    saved = FORMATS[form](scene, tmp_path)
    (saved.detections / "comp4_det_test_zebra.txt").unlink(missing_ok=True)  # or it would count
    # YOLO's list of classes holds for every split. In VOC, only the objects name them.
    wanted = pytest.approx(expected_map(CLEAN) * (0.8 if form == "yolo" else 1), abs=1e-12)
    assert evaluate(saved.truth, saved.detections, PROTOCOL, no_gt="zero").map == wanted
    by_hand = data_sets(scene)[1]
    sizes = {"image_size": (WIDTH, HEIGHT)} if form == "yolo" else {}
    for truth in (saved.truth, load_ground_truth(saved.truth)):
        assert evaluate(truth, by_hand, PROTOCOL, no_gt="zero", **sizes).map == wanted
        assert ranked(truth, by_hand, no_gt="zero", **sizes)[0] == wanted
        assert trained(scene, saved.box_format, truth, no_gt="zero")[0] == wanted


@pytest.mark.parametrize(
    "route",
    [route.__name__ for route in FROM_FILES if route is not metric_with_truth],
)
def test_the_demo_with_annotations_outside_its_set(route, demo, tmp_path):
    truth = shutil.copytree(demo / "dataset", tmp_path / "truth", ignore=lambda *_: ["JPEGImages"])
    for n, path in enumerate(sorted(truth.glob("Annotations/*.xml"))[:20]):
        write(path.with_name(f"more{n}.xml"), path.read_text().replace(path.stem, f"more{n}"))
    saved = Saved(truth, shutil.copytree(demo / "good", tmp_path / "found"), "voc")
    value, kinds = ROUTES[route](None, saved)
    assert (round(100 * value, 2), kinds - {"few-images"}) == (82.60, set())
