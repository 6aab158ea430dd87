"""A validation loop: MeanAveragePrecision, hotcoco's StreamingEval and torchmetrics.

All get the same batches of 16 images, each in the form that it takes fastest, made before the
clock starts. The time runs from the first batch to the final metrics.
"""

import contextlib
import io
from functools import partial
from importlib import import_module

import numpy as np

BATCH = 16


def by_image(data, side, images, **fields):
    ends = np.cumsum(np.bincount(data[f"{side}_image"], minlength=images))[:-1]
    columns = {key: np.split(data[f"{side}_{name}"], ends) for key, name in fields.items()}
    return [{key: parts[image] for key, parts in columns.items()} for image in range(images)]


def our_batches(data):
    images = 1 + max(data["gt_image"].max(), data["det_image"].max())
    preds = by_image(data, "det", images, boxes="box", scores="score", labels="label")
    target = by_image(data, "gt", images, boxes="box", labels="label", difficult="difficult")
    for number, objects in enumerate(target, 1):
        objects["image_id"] = number
    return [(preds[at : at + BATCH], target[at : at + BATCH]) for at in range(0, images, BATCH)]


def peer_batch(preds, target):
    """Return images, annotations, and one array of detections. Difficult objects are crowds."""
    annotations, rows = [], []
    for found, objects in zip(preds, target, strict=True):
        image = objects["image_id"]
        columns = (objects[key].tolist() for key in ("boxes", "labels", "difficult"))
        for (left, top, right, bottom), label, difficult in zip(*columns, strict=True):
            width, height = right - left, bottom - top
            place = {"id": len(annotations) + 1, "image_id": image, "category_id": label + 1}
            box = {"bbox": [left, top, width, height], "area": width * height}
            annotations.append({**place, **box, "iscrowd": int(difficult)})
        corner, size = found["boxes"][:, :2], found["boxes"][:, 2:] - found["boxes"][:, :2]
        parts = np.full(len(size), image), corner, size, found["scores"], found["labels"] + 1
        rows.append(np.column_stack(parts))
    return [{"id": objects["image_id"]} for objects in target], annotations, np.vstack(rows)


def feed(protocol, names, batches):
    import voc_eval

    metric = voc_eval.MeanAveragePrecision(protocol, class_names=names)
    for batch in batches:
        metric.update(*batch)
    return metric.compute()


def feed_peer(names, batches):
    import hotcoco

    stream = hotcoco.StreamingEval([{"id": n, "name": name} for n, name in enumerate(names, 1)])
    for batch in batches:
        stream.update(*batch)
    evaluation = stream.finalize()
    evaluation.accumulate()
    with contextlib.redirect_stdout(io.StringIO()):
        evaluation.summarize()
    return dict(enumerate(map(float, evaluation.stats)))


def as_tensors(entries):
    import torch

    names = {"difficult": "iscrowd"}
    return [{names.get(k, k): torch.tensor(v) for k, v in entry.items()} for entry in entries]


def feed_torchmetrics(module, batches):
    metric = import_module(module).MeanAveragePrecision()
    for batch in batches:
        metric.update(*batch)
    return {key: value.item() for key, value in metric.compute().items() if not value.ndim}


def epoch(folder, protocol):
    """Return a function that runs the loop. `protocol` may be a module, or hotcoco's `peer`."""
    data = dict(np.load(f"{folder}/arrays.npz"))
    classes = 1 + max(data["gt_label"].max(), data["det_label"].max())
    names, batches = [f"class{label:02}" for label in range(classes)], our_batches(data)
    if protocol == "peer":
        return partial(feed_peer, names, [peer_batch(*batch) for batch in batches])
    if "torchmetrics" in protocol:
        return partial(feed_torchmetrics, protocol, [[*map(as_tensors, b)] for b in batches])
    return partial(feed, protocol, names, batches)
