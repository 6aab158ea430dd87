"""One rank of a gloo job: `python -m tests.training.ranks JOB FOLDER`. It saves what it got."""

import multiprocessing
import os
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed

from tests.training.support import batch, fed, kinds, without
from voc_eval import InputError

RANK, WORLD = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
IMAGES = range(22)


def untied(image_ids):
    """Without ids, the order of arrival would break the ties between scores."""
    preds, target = batch(image_ids)
    for found, image in zip(preds, image_ids, strict=True):
        found["scores"] = found["scores"] - image / 1000
    return preds, without(target, "image_id")


def through_sampler(collate):
    sampler = torch.utils.data.DistributedSampler(IMAGES, shuffle=True)
    metric = fed([], [])
    for preds, target in torch.utils.data.DataLoader(
        IMAGES, 3, sampler=sampler, collate_fn=collate
    ):
        metric.update(preds, target)
    return len(sampler), metric


def figures_and_warnings(image_ids):
    metric = fed(*batch(image_ids))
    return metric.compute(), kinds(metric)


def plain(folder):
    got = {}
    got["share"], metric = through_sampler(batch)
    got["padded"], got["again"], got["warnings"] = metric.compute(), metric.compute(), kinds(metric)
    result = through_sampler(untied)[1].result()
    got["unpadded"] = fed(*untied(IMAGES), sync_on_compute=False).compute()["map"]
    got["without ids"] = len(result.truth.image_ids), result.map, result.warnings

    metric = fed([], [])
    for image_ids in [[], [IMAGES[20:]], [[image] for image in IMAGES[:20]]][RANK]:
        metric.update(*batch(image_ids))
    exchanges, exchange = [], distributed.all_gather_object
    distributed.all_gather_object = lambda *arguments: exchanges.append(exchange(*arguments))
    got["uneven"], got["exchanges"] = metric.compute(), len(exchanges)

    mine = IMAGES[RANK::WORLD]
    truth = fed(*batch(IMAGES), sync_on_compute=False).result().truth
    metric = fed(batch(mine)[0], mine, truth=truth)
    got["loaded"], got["warnings when loaded"] = metric.compute(), kinds(metric)
    if RANK == 0:  # the others do not take part, so an exchange would never end
        got["alone"] = fed(*batch(mine), sync_on_compute=False).compute()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            got["forked"] = pool.apply_async(figures_and_warnings, [mine]).get(timeout=60)
    try:
        fed(*batch(mine), "voc2007" if RANK == 1 else "coco").compute()
    except InputError as error:
        got["refusal"] = error.kind

    preds, target = batch(mine)
    restarted = [{**objects, "image_id": n} for n, objects in enumerate(target)]
    misspelt = [{**objects, "is_crowd": objects["difficult"]} for objects in target]
    got["mistakes"] = []
    for wrong in (restarted, misspelt if RANK == 1 else target):
        try:
            fed(preds, wrong).compute()
        except InputError as error:
            got["mistakes"].append(error.kind)
    return got


def as_torchmetrics():
    from voc_eval.training.torchmetrics import MeanAveragePrecision

    images, alone = IMAGES[:21], [distributed.new_group([rank]) for rank in range(WORLD)][RANK]
    padded, uneven, own = (
        MeanAveragePrecision(protocol="coco", process_group=group) for group in (None, None, alone)
    )
    for image in torch.utils.data.DistributedSampler(images):
        padded(*batch([image]))
    for image in images if RANK else ():
        uneven.update(*batch([image]))
    own.update(*batch(images[RANK::WORLD]))
    return [metric.compute()["map"].item() for metric in (padded, uneven, own)]


def as_torchvision():
    from pycocotools.coco import COCO

    from voc_eval.cocoeval import CocoEvaluator
    from voc_eval.training.coco_records import coco_records

    images, coco = IMAGES[:21], COCO()
    truth = fed(*batch(images), class_names=None, sync_on_compute=False).result().truth
    coco.dataset["annotations"] = coco_records(truth, {str(image): image for image in images})
    coco.dataset |= {
        "images": [{"id": n} for n in images],
        "categories": [{"id": n} for n in range(3)],
    }
    coco.createIndex()
    evaluator = CocoEvaluator(coco, ["bbox"])
    for image in torch.utils.data.DistributedSampler(images):
        evaluator.update({image: batch([image])[0][0]})
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.coco_eval["bbox"].stats[0]


def frameworks(folder):
    from lightning import pytorch as lightning

    from tests.training import huggingface_parts as parts
    from tests.training.lightning_parts import QUIET, Replay, loader
    from voc_eval.training.huggingface import ComputeMetrics
    from voc_eval.training.lightning import MeanAveragePrecisionCallback

    model = parts.tiny_model()
    dataset = parts.tiny_dataset(model)
    got = {"by hand": fed(*parts.by_hand(model, dataset), sync_on_compute=False).compute()["map"]}
    got["trainer"] = []
    for mode in ({"eval_do_concat_batches": False}, {"batch_eval_metrics": True}):
        compute = ComputeMetrics(parts.PROCESSOR, "coco")
        trainer = parts.trainer_for(model, dataset, compute, folder, ddp_backend="gloo", **mode)
        got["trainer"] += [trainer.evaluate(), trainer.evaluate()]
        got["processes"] = trainer.accelerator.num_processes

    best = lightning.callbacks.ModelCheckpoint(folder, monitor="val_map", mode="max")
    callbacks = [MeanAveragePrecisionCallback(fed([], [])), best]
    trainer = lightning.Trainer(
        **QUIET, strategy="ddp", devices=WORLD, max_epochs=2, callbacks=callbacks
    )
    trainer.fit(Replay(blind=[1]), loader(range(4)), loader(range(21)))
    got["torchmetrics"], got["torchvision"] = as_torchmetrics(), as_torchvision()
    got["lightning"] = best.best_model_score.item()
    return got


if __name__ == "__main__":
    job, folder = {"plain": plain, "frameworks": frameworks}[sys.argv[1]], Path(sys.argv[2])
    distributed.init_process_group(
        "gloo", (folder / "store").as_uri(), timedelta(seconds=180), WORLD, RANK
    )
    (folder / f"{RANK}.pickle").write_bytes(pickle.dumps(job(folder)))
    distributed.destroy_process_group()
