import doctest
import gc
import math
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from scripts.speed.simulation import detect, draw_world
from tests.effort import some
from tests.scenes import GENERAL
from tests.training.support import needs
from voc_eval import InputError, compare, confidence_intervals, evaluate, rank
from voc_eval.analysis.compare import leaderboard
from voc_eval.analysis.compare.model_names import named


def simulated(models, seed=0, images=60, classes=3, per_image=10):
    random = np.random.default_rng(seed)
    world = draw_world(random, images, classes)
    return world.truth, [detect(random, world, per_image) for _ in range(models)]


def with_line(demo, folder, line, name="star"):
    shutil.copytree(demo / "good", folder)
    with (folder / f"comp4_det_test_{name}.txt").open("a") as stream:
        stream.write(f"{line}\n")
    return folder


def figures(board):
    return {model.name: (model.map, model.low, model.high) for model in board.models}


def test_the_example():
    assert doctest.testmod(leaderboard) == (0, 8)


@pytest.mark.parametrize("protocol", some(GENERAL))
def test_figures_are_those_of_evaluate_and_compare(demo, protocol):
    truth, models, kind = demo / "dataset", [demo / "poor", demo / "good"], "no-image-labels"
    board = rank(truth, models, protocol, resamples=100, seed=4, accept=kind)
    poor, good = (evaluate(truth, model, protocol, accept=kind) for model in models)
    assert [(model.name, model.rank) for model in board.models] == [("good", 1), ("poor", 2)]
    for model, result in zip(board.models, (good, poor), strict=True):
        alone = confidence_intervals(result, resamples=100, seed=4)
        np.testing.assert_equal((model.map, model.summary), (result.map, result.summary))
        assert (model.ap, model.interval, model.ap_intervals) == (
            result.ap,
            alone.map,
            alone.classes,
        )
    (pair,), both = board.pairs, compare(poor, good, resamples=100, seed=4).difference
    assert (pair.a, pair.b, pair.winner) == ("poor", "good", "good")
    assert (pair.difference, pair.low, pair.high) == (both.map, both.low, both.high)


@pytest.mark.parametrize("options", [{"only_classes": "star,ring"}, {"class_agnostic": True}])
def test_some_classes_or_all_as_one(demo, options):
    (model,) = rank(demo / "dataset", [demo / "good"], resamples=100, **options).models
    assert model.ap == evaluate(demo / "dataset", demo / "good", **options).ap


@pytest.mark.slow
def test_equally_good_models_seldom_get_a_winner():
    """The small version of scripts/rank_coverage.py: 5% of 400, within three standard errors."""
    trials = [rank(*simulated(5, seed, classes=2), resamples=400, seed=seed) for seed in range(400)]
    assert 7 <= sum(any(pair.winner for pair in board.pairs) for board in trials) <= 33
    assert sum(any(pair.low > 0 for pair in board.pairs) for board in trials) >= 80


def test_a_worse_model_loses_to_all_and_a_copy_shares_its_rank():
    truth, (a, b, c) = simulated(3, images=200)
    models = {"a": a, "copy": a, "b": b, "worse": c._take(np.flatnonzero(c.image % 2))}
    board = rank(truth, models, resamples=200)
    ranks = {model.name: model.rank for model in board.models}
    assert (ranks["a"], ranks["worse"]) == (ranks["copy"], 4)
    assert sorted(pair.a for pair in board.pairs if pair.winner) == ["worse"] * 3
    assert rank(truth, dict(reversed(models.items())), resamples=200).pairs == board.pairs


def test_too_few_images_name_no_winner():
    truth, (model,) = simulated(1, images=15)
    board = rank(truth, [model, model._take(np.arange(3))], resamples=100)
    assert (board.pairs[0].low > 0, board.pairs[0].winner) == (True, None)
    assert [notice.kind for notice in board.warnings].count("few-images") == 1


def test_an_undefined_map_has_no_rank_and_no_pair():
    truth, (a, b, c) = simulated(3)
    tables = {"class_names": [*truth.class_names, "none"]}
    odd = replace(c, label=np.append(3, c.label[1:]), **tables)
    models = {"odd": odd, "a": a, "b": b}
    board = rank(replace(truth, **tables), models, no_gt="natural", resamples=100)
    assert [model.rank for model in board.models] == [1, 2, None]
    assert (math.isnan(board.models[2].map), len(board.pairs)) == (True, 1)


def test_the_area_under_the_mean_curve_is_the_map():
    (model,) = rank(*simulated(1), "voc2012", resamples=100).models
    assert model.precision.mean() == pytest.approx(model.map, abs=0.005)


def test_a_bad_model_changes_nothing_for_the_others(demo, tmp_path):
    good = [demo / "good", demo / "poor"]
    bad = [with_line(demo, tmp_path / "nan", "000001 nan 1 1 9 9"), tmp_path / "absent"]
    board, alone = (rank(demo / "dataset", paths, resamples=100) for paths in (bad + good, good))
    assert (board.models, board.pairs) == (alone.models, alone.pairs)
    assert list(board.refused) == ["nan", "absent"]
    assert "star.txt, line 61" in board.refused["nan"]


@pytest.mark.parametrize("options", [{"only_classes": "cow"}, {"image_set": "x"}, {"seed": -1}])
def test_a_fault_in_the_options_is_no_models(demo, tmp_path, options):
    with pytest.raises(InputError):
        rank(demo / "dataset", [with_line(demo, tmp_path / "a", "", "cow")], **options)


def test_a_class_of_one_model_enters_no_mean(demo, tmp_path):
    models = [with_line(demo, tmp_path / "more", "000001 0.5 1 1 9 9", "cow"), demo / "good"]
    board = rank(demo / "dataset", models, "darknet", resamples=100)
    assert figures(board)["more"] == figures(board)["good"]
    assert evaluate(demo / "dataset", models[0], "darknet").map < board.models[0].map
    (notice,) = (notice for notice in board.warnings if notice.kind == "extra-classes")
    assert (notice.message[:10], notice.examples) == ("Model more", ("cow",))


def test_a_class_of_every_model_counts_as_in_evaluate(demo, tmp_path):
    models = [with_line(demo, tmp_path / name, "000001 0.5 1 1 9 9", "cow") for name in "ab"]
    board = rank(demo / "dataset", [*models, tmp_path / "absent"], "darknet", resamples=100)
    result = evaluate(demo / "dataset", models[0], "darknet")
    assert [(model.map, model.ap) for model in board.models] == [(result.map, result.ap)] * 2


def test_background_images_are_added_for_all(demo, tmp_path):
    models = [demo / "good", with_line(demo, tmp_path / "more", "999999 0.0001 1 1 9 9")]
    board = rank(demo / "dataset", models, unknown_images="background", resamples=100)
    # The last detection changes no AP, so only other resamples could tell the two apart.
    assert figures(board)["more"] == figures(board)["good"]
    assert [notice.examples for notice in board.warnings if "Model more" in notice.message] == [
        ("999999",)
    ]


def test_no_model_chooses_another_image_set(demo, tmp_path):
    truth = shutil.copytree(demo / "dataset", tmp_path / "dataset")
    (truth / "ImageSets/Main/val.txt").write_text("000001\n")
    (tmp_path / "easy").mkdir()
    (tmp_path / "easy/comp4_det_val_star.txt").write_text("000001 0.5 1 1 9 9\n")
    models = [tmp_path / "easy", demo / "good"]
    with pytest.raises(InputError, match=r"test in good; val in easy.*--image-set"):
        rank(truth, models)
    board = rank(truth, models, image_set="test", resamples=100)
    assert board.models[0].map == evaluate(truth, demo / "good").map


@pytest.mark.slow
def test_memory_does_not_grow_with_the_models(tmp_path):
    truth, (model,) = simulated(1, per_image=500)
    columns = np.column_stack([model.image, model.label, model.score, model.boxes])
    header = "image,class,score,x,y,w,h"
    np.savetxt(file := tmp_path / "a.csv", columns, "%g", ",", header=header, comments="")

    def peak(models):
        tracemalloc.start()
        assert len(rank(truth, [file] * models, resamples=100, det_box="xywh").models) == models
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    gc.disable()  # as the command does
    try:
        peak(1)
        assert peak(10) - peak(2) < 2 * columns.nbytes
    finally:
        gc.enable()


def test_to_pandas(demo):
    needs("pandas")
    board = rank(demo / "dataset", [demo / "poor", demo / "good"], "coco", resamples=100)
    table, best = board.to_pandas(), board.models[0]
    assert list(table.index) == ["good", "poor"]
    row = table.loc["good", ["rank", "low", "AP50", "ap:star"]]
    assert list(row) == [1, best.low, best.summary["AP50"], best.ap["star"]]


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("runs/a/results runs/b/results", "a b"),
        ("out/v1.5.json out/v2.tar.gz", "v1.5 v2"),
        ("a/val/s1 a/val/s2 b/val/s1", "a/s1 a/s2 b/s1"),
        ("a.json a.zip b.zip", "a.json a.zip b"),
        ("runs/a/results runs/b/results /up/c.zip", "a b c"),
        ("/home/me/a.json /mnt/up/b.json", "a b"),
        ("teamA/results.zip teamB/v2/results.zip", "teamA teamB/v2"),
        ("run run/ema", "run ema"),
        ("only/results.json", "results"),
    ],
)
def test_names_are_what_differs(paths, names):
    assert list(named(paths.split())) == names.split()


def test_no_name_is_used_twice():
    assert list(named(["a", "a", "b"], [None, None, "a"])) == ["a (2)", "a (3)", "a"]
    with pytest.raises(InputError, match="two models are called 'x'"):
        named(["a", "b"], ["x", "x"])
