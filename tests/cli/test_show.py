import json

import pytest
from click.testing import CliRunner
from PIL import Image

import voc_eval
from voc_eval.cli import commands


def run(*words):
    return CliRunner().invoke(commands, ["show", *map(str, words)], catch_exceptions=False)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def coco(folder, files):
    """Write ground truth with an image for each id and file name."""
    for name in files.values():
        (path := folder / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (60, 40)).save(path)
    truth = {
        "images": [{"id": key, "file_name": name} for key, name in files.items()],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": key, "category_id": 1, "bbox": [5, 5, 9, 9]} for key in files],
    }
    (path := folder / "truth.json").write_text(json.dumps(truth))
    return path, "--images", folder / "images"


def test_the_worst_images_are_those_of_diagnose_as_the_library_draws_them(demo, tmp_path):
    inputs = demo / "dataset", demo / "poor"
    done = run(*inputs, "-o", tmp_path / "new/out", "--worst", 2, "--image", "000001.jpg")
    result = voc_eval.evaluate(*inputs)
    worst = [row.image for row in voc_eval.diagnose(result, worst=2).worst_images]
    assert names_in(tmp_path / "new/out") == [f"{name}.png" for name in sorted(["000001", *worst])]
    assert "with scores of 0.3609 or more" in done.stdout
    with Image.open(tmp_path / "new/out/000001.png") as written:
        assert written.tobytes() == voc_eval.show(result, "000001").tobytes()


def test_without_detections_the_labels_are_drawn(demo, tmp_path):
    assert run(demo / "dataset", "-o", tmp_path).exit_code == 0
    assert len(names_in(tmp_path)) == 10
    truth = voc_eval.load_ground_truth(demo / "dataset")
    with Image.open(first := next(tmp_path.iterdir())) as written:
        assert written.tobytes() == voc_eval.show(truth, first.stem).tobytes()


@pytest.mark.parametrize("flag", ["--iou=0.7", "--protocol=coco", "--score-threshold=0.5"])
def test_options_for_detections_need_them(demo, tmp_path, flag):
    done = run(demo / "dataset", "-o", tmp_path, flag)
    assert done.exit_code == 2
    assert f"{flag.partition('=')[0]} needs" in done.stderr


def test_names_stay_in_the_folder_and_apart(tmp_path):
    files = {"../../up": "a/b.jpg", f"{tmp_path}/root": "A_b.jpg", "c": "c;$d.jpg"}
    assert run(*coco(tmp_path, files), "-o", tmp_path / "out").exit_code == 0
    assert names_in(tmp_path / "out") == ["A_b-2.png", "a_b.png", "c__d.png"]
    assert names_in(tmp_path) == ["images", "out", "truth.json"]


def test_only_its_own_drawings_are_replaced(tmp_path):
    inputs, out = coco(tmp_path, {1: "a.png", 2: "b.png"}), tmp_path / "out"
    original = (tmp_path / "images/b.png").read_bytes()
    assert [run(*inputs, "-o", out).exit_code for _ in range(2)] == [0, 0]
    assert "contains the data set's images" in run(*inputs, "-o", tmp_path / "images").stderr
    assert "contains the data set's images" in run(*inputs[:2], out, "-o", out).stderr

    (out / "a.png").unlink()
    (out / "b.png").write_bytes(original)
    assert "would overwrite" in run(*inputs, "-o", out).stderr
    assert names_in(out) == ["b.png"]  # nothing was written before the refusal
    (out / "b.png").unlink()
    (out / "b.png").symlink_to(tmp_path / "elsewhere.png")
    if (out / "b.png").is_symlink():  # Wine makes none
        assert run(*inputs, "-o", out).exit_code == 1
    assert not (tmp_path / "elsewhere.png").exists()
    assert (tmp_path / "images/b.png").read_bytes() == original


def test_a_bad_image_stops_only_a_run_that_names_it(tmp_path):
    inputs = coco(tmp_path, {1: "a.png", 2: "b.png", 3: "c.png"})
    (tmp_path / "images/a.png").write_bytes(b"damaged")
    (tmp_path / "images/b.png").unlink()
    done = run(*inputs, "-o", tmp_path / "out")
    assert (done.exit_code, names_in(tmp_path / "out")) == (0, ["c.png"])
    assert "[bad-picture]" in done.stderr
    assert "[missing-picture]" in done.stderr
    for image in (1, 2, 4):
        assert run(*inputs, "-o", tmp_path / "out", "--image", image).exit_code == 1
