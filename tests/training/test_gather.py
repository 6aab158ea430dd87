"""Real gloo processes, which meet through a file and talk over loopback."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from tests.training.support import LOOPBACK, assert_same, figures, needs

IMAGES = range(22)


def run_ranks(job, world, folder):
    environment = {
        **os.environ,
        "GLOO_SOCKET_IFNAME": LOOPBACK,
        "MASTER_ADDR": "127.0.0.1",
        "WORLD_SIZE": str(world),
        "LOCAL_WORLD_SIZE": str(world),
        "OMP_NUM_THREADS": "1",
    }
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.training.ranks", job, folder],
            cwd=Path(__file__).parents[2],
            env={**environment, "RANK": str(rank), "LOCAL_RANK": str(rank)},
        )
        for rank in range(world)
    ]
    try:
        assert [rank.wait(timeout=400) for rank in ranks] == [0] * world
    finally:
        for rank in ranks:
            rank.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(world)]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    needs("torch")
    return run_ranks("plain", 3, tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def framework_ranks(tmp_path_factory):
    needs("lightning")
    needs("transformers")
    return run_ranks("frameworks", 2, tmp_path_factory.mktemp("frameworks"))


def test_a_padded_sampler_counts_no_image_twice(ranks):
    assert sum(got["share"] for got in ranks) == len(IMAGES) + 2
    for got in ranks:
        assert_same([got["padded"], got["again"]], [figures(IMAGES)] * 2)
        assert got["warnings"] == []


def test_without_ids_the_padding_counts_once_too(ranks):
    for got in ranks:
        assert got["without ids"] == (len(IMAGES), got["unpadded"], ())


def test_a_process_forked_from_a_rank_scores_its_own_images_and_says_so(ranks):
    assert_same(ranks[0]["forked"], (ranks[0]["alone"], ["forked-from-rank"]))


def test_uneven_batches_and_a_rank_without_images_take_one_exchange(ranks):
    assert_same([(got["uneven"], got["exchanges"]) for got in ranks], [(figures(IMAGES), 1)] * 3)


def test_an_image_that_another_rank_saw_is_not_unseen(ranks):
    for got in ranks:
        assert_same(got["loaded"], figures(IMAGES))
        assert got["warnings when loaded"] == []


def test_gathering_can_be_turned_off(ranks):
    assert_same(ranks[0]["alone"], figures(IMAGES[::3]))


def test_ranks_with_different_protocols_all_raise(ranks):
    assert [got["refusal"] for got in ranks] == ["different-settings"] * 3


def test_ids_that_restart_and_a_mistake_of_one_rank_are_refused_on_every_rank(ranks):
    assert [got["mistakes"] for got in ranks] == [["conflicting-image", "unread-key"]] * 3


def test_lightning_on_two_processes(framework_ranks):
    expected = pytest.approx(figures(range(21))["map"], rel=1e-6)
    assert [got["lightning"] for got in framework_ranks] == [expected] * 2


def test_the_drop_ins_on_two_processes(framework_ranks):
    whole = figures(range(21))["map"]
    for rank, got in enumerate(framework_ranks):
        own = figures(range(21)[rank::2])["map"]
        assert got["torchmetrics"] == pytest.approx([whole, whole, own], rel=1e-6)
        assert got["torchvision"] == whole


def test_the_hugging_face_trainer_on_two_processes(framework_ranks):
    first, second = framework_ranks
    assert first["processes"] == 2
    for ours, theirs in zip(first["trainer"], second["trainer"], strict=True):
        assert ours["eval_map"] == theirs["eval_map"] == pytest.approx(first["by hand"])
        assert ours["eval_loss"] == theirs["eval_loss"]
