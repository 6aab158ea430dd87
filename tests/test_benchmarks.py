"""KITTI, VisDrone, WIDER FACE and CrowdHuman, by every route and in every analysis."""

import json
import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import loadmat, savemat

import voc_eval
from tests.effort import rounds
from tests.test_defaults import refusal, run, write
from voc_eval import InputError, Outcome, evaluate, load_detections, load_ground_truth
from voc_eval.analysis.diagnose.mistakes import KINDS, find_mistakes
from voc_eval.analysis.samples import SampleScorer

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")
FOLDER = Path(__file__).parents[1] / "fixtures/benchmarks"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
each = pytest.mark.parametrize("name", EXPECTED)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sides(name):
    return [FOLDER / name / side for side in EXPECTED[name]["sides"]]


def copied(name):
    shutil.copytree(FOLDER / name, ".", dirs_exist_ok=True)
    return [Path(side) for side in EXPECTED[name]["sides"]]


def assert_is_the_original(result, name):
    assert result.protocol.name == name
    for field in ("ap", "summary"):
        expected = EXPECTED[name][field]
        ours = {key: getattr(result, field)[key] for key in expected}
        assert ours == pytest.approx(expected, abs=1e-12)


@each
def test_paths_loaded_data_and_archives_give_the_original(name):
    paths = sides(name)
    truth = load_ground_truth(paths[0])
    loaded = truth, load_detections(paths[1], truth)
    packed = [shutil.make_archive(side.stem, "zip", side.parent, side.name) for side in paths]
    for given_sides in (paths, loaded, pickle.loads(pickle.dumps(loaded))):
        assert_is_the_original(evaluate(*given_sides), name)
    result = evaluate(*paths)
    assert_is_the_original(evaluate(result.truth, result.detections), name)
    images = {"images": FOLDER / name / "images"} if name == "visdrone" else {}
    assert_is_the_original(evaluate(*packed, **images), name)


@each
def test_a_metric_gives_the_original_and_can_be_saved(name):
    truth = load_ground_truth(sides(name)[0])
    found = load_detections(sides(name)[1], truth)
    if name == "crowdhuman":  # its sizes are in the results
        truth = replace(truth, image_sizes=found.image_sizes)
    metric = voc_eval.MeanAveragePrecision(
        truth=truth, class_names=found.class_names, box_format=found.frame
    )
    for n, image in enumerate(found.image_ids):
        own = {"boxes": found.boxes, "scores": found.score, "labels": found.label}
        metric.update([{k: v[found.image == n] for k, v in own.items()} | {"image_id": image}])
    assert_is_the_original(pickle.loads(pickle.dumps(metric)).result(), name)
    assert metric.compute()["map"] == metric.result().map


@pytest.mark.parametrize("name", ["kitti", "wider-face"])
def test_levels_need_the_labels_of_the_benchmark(name, demo):
    assert refusal(demo / "dataset", demo / "good", name).kind == "no-levels"


@pytest.mark.parametrize("name", ["kitti", "visdrone"])
def test_a_resample_scores_as_real_copies_of_its_images(name):
    truth, found = copied(name)
    result = evaluate(truth, found)
    copies = np.random.default_rng(0).integers(0, 3, len(result.truth.image_ids))
    for image, count in zip(result.truth.image_ids, copies, strict=True):
        for file in list(Path().glob(f"*/{image}.*")):
            for n in range(count):
                shutil.copy(file, file.with_stem(f"{image}_{n}"))
            file.unlink()
    ap, _ = SampleScorer(result).score(copies[None])
    real = evaluate(truth, found).ap
    expected = [real.get(label, np.nan) for label in result.ap]
    # Copies have equal scores, whose order VisDrone takes from the names.
    assert ap[0] == pytest.approx(expected, abs=1e-12 if name == "kitti" else 5e-3, nan_ok=True)


@each
def test_a_cost_is_what_scoring_the_corrected_data_gains(name):
    result = evaluate(*sides(name))
    diagnosis, iou = voc_eval.diagnose(result), result.protocol.iou[0]
    kinds = find_mistakes(result, result.matches()).kind
    cleaned = result.detections._take(np.flatnonzero(kinds != KINDS.index("background")))
    again = voc_eval.Result(result.truth, cleaned, result.protocol)
    gain = again.map_by_iou[iou] - result.map_by_iou[iou]
    assert diagnosis.errors["background"].cost == pytest.approx(gain)
    assert gain > 0.01
    assert all(error.cost >= 0 for error in diagnosis.errors.values())


@pytest.mark.parametrize(
    ("name", "text", "latex"),
    [
        ("kitti", "Car 47.59 51.59 52.95", "Car Easy & Car Mod. & Car Hard"),
        ("visdrone", "35.88 56.73 36.73 3.23 28.29 50.80 53.33", "AR\\textsubscript{500}"),
        ("wider-face", "42.55 51.29 59.09", "pred & 42.6 & 51.3 & 59.1"),
        ("crowdhuman", "67.86 74.79 76.25", "MR\\textsuperscript{-2}"),
    ],
)
def test_the_commands_print_the_table_of_the_papers(name, text, latex):
    truth, found = sides(name)
    assert text in " ".join(run("evaluate", truth, found, "--bootstrap", 100).stdout.split())
    assert latex in run("evaluate", truth, found, "--latex", "-").stdout
    other = copied(name)[1].rename("other" + found.suffix)
    assert latex.split(" & ")[0] in run("rank", truth, found, other, "--latex", "-").stdout
    for verb in ("thresholds", "diagnose", "report"):
        assert run(verb, truth, found).exit_code == 0
    assert text.split()[-1] in Path("report.html").read_text("utf-8")
    assert "one official evaluator" in run("explain", truth, found).stderr


# KITTI


def kitti_line(name, box, *score):
    return " ".join(map(str, [name, 0, 0, 0, *box, *[0] * 7, *score])) + "\n"


def devkit_counts(objects, detections, cut_off):
    """The second pass for cars at the level moderate, in one image, as the devkit goes about it."""

    def shared(a, b):
        return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)

    def iou(a, b):
        return shared(a, b) / (shared(a, a) + shared(b, b) - shared(a, b))

    free, hits = [box for box, score in detections if score >= cut_off], 0
    for name, box in objects:
        best = max(free, key=lambda other: iou(box, other), default=None)
        if name != "DontCare" and best and iou(box, best) > 0.7:
            free.remove(best)
            hits += name == "Car"
    regions = [box for name, box in objects if name == "DontCare"]
    return hits, sum(all(shared(b, r) <= 0.7 * shared(b, b) for r in regions) for b in free)


boxes = st.builds(lambda x, w: (x, 0, x + w, 50), st.integers(0, 20), st.sampled_from([41, 47, 53]))


@settings(max_examples=rounds(60))
@given(
    st.lists(st.tuples(st.sampled_from(["Car", "Car", "Van", "DontCare"]), boxes), max_size=5),
    st.lists(st.tuples(boxes, st.integers(1, 5)), min_size=1, max_size=8),
)
def test_the_outcomes_give_the_counts_of_the_devkit_at_every_cut_off(objects, detections):
    objects = [*objects, ("Car", (200, 0, 250, 50))]
    write("gt/1.txt", "".join(kitti_line(*row) for row in objects))
    write("det/1.txt", "".join(kitti_line("Car", *row) for row in detections))
    result = evaluate("gt", "det", accept="repeated-detection")
    for cut_off in range(1, 6):
        outcome = result.matches().outcome[result.detections.score >= cut_off]
        ours = outcome == Outcome.TRUE_POSITIVE, outcome == Outcome.FALSE_POSITIVE
        assert tuple(map(sum, ours)) == devkit_counts(objects, detections, cut_off)


def test_one_class_of_kitti_scores_as_among_the_others():
    alone = evaluate(*sides("kitti"), only_classes=["Car"])
    assert alone.ap == {"Car": pytest.approx(EXPECTED["kitti"]["ap"]["Car"], abs=1e-12)}


def test_a_short_detection_of_another_class_stays_when_errors_are_fixed():
    for image in range(50):
        write(f"gt/{image}.txt", kitti_line("Car", (0, 0, 60, 26)))
        own = kitti_line("Car", (0, 0, 60, 26), image / 100)
        write(f"det/{image}.txt", own + kitti_line("Tram", (0, 0, 60, 24), 1) * (image % 2))
    result = evaluate("gt", "det")
    assert result.map < 0.7
    assert {error.cost for error in voc_eval.diagnose(result).errors.values()} == {0}
    assert "Tram" in str(result.warnings)


def test_the_iou_of_kitti_cannot_be_given():
    assert refusal(*sides("kitti"), iou=0.5).kind == "bad-rule"


def test_renamed_and_further_classes_keep_the_rules_of_kitti():
    truth, found = copied("kitti")
    for file in truth.iterdir():
        file.write_text(file.read_text().replace("DontCare", "void"))
    assert "--protocol kitti" in str(evaluate(truth, found).warnings[-1])
    assert (
        evaluate(truth, found, "kitti", only_classes=["car"]).map < EXPECTED["kitti"]["ap"]["Car"]
    )
    assert_is_the_original(evaluate(truth, found, rename={"void": "DontCare"}), "kitti")


def test_visdrone_with_its_names_listed_or_unknown_classes_skipped():
    names = evaluate(*sides("visdrone")).truth.class_names
    for options in ({"classes": names}, {"unknown_classes": "skip"}):
        assert_is_the_original(evaluate(*sides("visdrone"), **options), "visdrone")


def test_an_object_of_flag_0_has_one_size():
    write("gt/a.txt", "10,10,9,9,1,4,0,0\n50,50,9,9,0,4,0,0")
    write("det/a.txt", "10,10,9,9,0.5,4,-1,-1")
    sizes = voc_eval.diagnose(evaluate("gt", "det")).sizes
    assert [subset.objects for subset in sizes.values()] == [2, 0, 0]


def test_crowdhuman_needs_the_sizes_of_its_images():
    truth = load_ground_truth(sides("crowdhuman")[0])
    found = replace(load_detections(sides("crowdhuman")[1], truth), image_sizes=None)
    assert refusal(truth, found).kind == "unclipped"


def test_other_classes_in_the_layout_of_kitti_are_no_benchmark():
    write("gt/1.txt", kitti_line("forklift", (10, 10, 60, 90)))
    write("det/1.txt", kitti_line("forklift", (10, 10, 60, 90), 0.5))
    assert (evaluate("gt", "det").protocol.name, evaluate("gt", "det").map) == ("voc2012", 1)


# Bad input


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (kitti_line("Car", (1, 1, 60, 60)), kitti_line("DontCare", (1, "nan", 60, 60))),
        (kitti_line("Car", (1, 1, 60, 60)), "Car nan 0 0 1 1 60 60 0 0 0 0 0 0 0"),
        ("10,10,9,9,1,4,0,0\n", "nan,10,9,9,0,0,0,0"),
        ("10,10,9,9,1,4,0,0\n", "50,10,9,9,0,12,0,0"),
    ],
)
def test_rows_that_are_set_aside_are_checked_too(first, second):
    write("gt/a.txt", first + second)
    assert refusal("gt", [], gt_format="visdrone" if "," in first else "kitti").line == 2


def test_a_wrong_count_of_faces_is_refused_at_its_line():
    truth, found = copied("wider-face")
    file = max(found.glob("*/*.txt"), key=lambda file: file.stat().st_size)
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    error = refusal(truth, found)
    assert (error.kind, Path(error.file), error.line) == ("bad-line", file, 2)


@pytest.mark.parametrize("damage", ["cut", "text", "no list", "other faces", "missing"])
def test_a_damaged_mat_file_is_named(damage):
    truth, found = copied("wider-face")
    file = truth / "wider_easy_val.mat"
    variables = {k: v for k, v in loadmat(file).items() if not k.startswith("__")}
    if damage in ("cut", "text"):
        file.write_bytes(file.read_bytes()[:700] if damage == "cut" else b"version https://git-lfs")
    elif damage == "missing":
        file.unlink()
    else:
        variables["gt_list"][0, 0][0, 0] = np.array([[9999]])
        savemat(file, {k: v for k, v in variables.items() if damage != "no list" or k != "gt_list"})
    assert file.name in str(refusal(truth, found))


def test_without_scipy_the_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(InputError, match="pip install scipy"):
        load_ground_truth(sides("wider-face")[0])


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"ID": "1,ffff"}, "unknown-image"),
        ({"dtboxes": [{"box": [1, 2, 3], "score": 0.5}]}, "bad-record"),
        ({"dtboxes": [{"box": [1, 2, 3, 4]}]}, "bad-record"),
    ],
)
def test_a_bad_record_of_crowdhuman_is_refused_at_its_line(change, kind):
    truth, found = copied("crowdhuman")
    records = [json.loads(line) for line in found.read_text().splitlines()]
    records[2] |= change
    found.write_text("\n".join(map(json.dumps, records)))
    error = refusal(truth, found)
    assert (error.kind, error.file, error.line) == (kind, found.name, 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["wider-face", "crowdhuman"])
def test_files_saved_on_windows_give_the_original(name, encoding):
    paths = copied(name)
    for file in Path().rglob("*"):
        if file.suffix in (".txt", ".json", ".odgt"):
            file.write_text(file.read_text(), encoding, newline="\r\n")
    assert_is_the_original(evaluate(*paths), name)
