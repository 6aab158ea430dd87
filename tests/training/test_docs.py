"""Runs every Python block of docs/how-to/training.md, given the names that a reader has."""

import pytest

import voc_eval
from scripts.doc_examples import ROOT, blocks
from tests.training.support import CLASSES, LOOPBACK, batch, fed, figures, needs

BLOCKS = blocks(ROOT / "docs/how-to/training.md", "python")
*PLAIN, DISTRIBUTED, LIGHTNING, HUGGING_FACE, _ = BLOCKS  # test_ultralytics.py runs the last
IMAGES = list(range(20))


def run(block, **names):
    names = {"voc_eval": voc_eval, "class_names": CLASSES, "detect": list, **names}
    exec(block, names)
    return names


def test_the_blocks_that_need_no_framework(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert all("assert" in block for block in PLAIN)
    run("\n".join(PLAIN))


def test_many_processes(tmp_path, monkeypatch):
    distributed = needs("torch.distributed")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", LOOPBACK)
    distributed.init_process_group("gloo", (tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        names = run(DISTRIBUTED, dataset=IMAGES, collate=batch)
    finally:
        distributed.destroy_process_group()
    assert names["values"] == figures(IMAGES, "voc2007")


def test_lightning(tmp_path, monkeypatch):
    needs("lightning")
    from tests.training.lightning_parts import Replay, loader

    monkeypatch.chdir(tmp_path)
    loaders = {"train_loader": loader([0]), "val_loader": loader(IMAGES, collate=batch)}
    best = run(LIGHTNING, MyLightningModule=Replay, **loaders)["best"]
    assert best.best_model_score.item() == pytest.approx(figures(IMAGES, "voc2007")["map"])


def test_hugging_face(tmp_path, monkeypatch):
    needs("transformers")
    from tests.training import huggingface_parts as parts

    monkeypatch.chdir(tmp_path)
    model = parts.tiny_model()
    dataset = parts.tiny_dataset(model)
    expected = fed(*parts.by_hand(model, dataset)).compute()["map"]
    given = {"image_processor": parts.PROCESSOR, "collate": parts.collate}
    names = run(HUGGING_FACE, model=model, dataset=dataset, **given)
    assert names["values"]["eval_map"] == pytest.approx(expected)
