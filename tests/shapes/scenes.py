"""Seeded COCO documents with masks and keypoints, and pycocotools' figures for them."""

import json

import numpy as np
from pycocotools import mask as rle
from pycocotools.cocoeval import COCOeval

from tests.scoring.test_against_pycocotools import as_objects
from voc_eval import evaluate


def polygon(rng, height, width):
    """It may cross itself, leave the image, and lie on the fine grid's rounding points."""
    centre, reach = rng.uniform(0, [width, height]), rng.choice([2, 15, 60, 200])
    points = centre + rng.uniform(-reach, reach, (rng.integers(3, 9), 2))
    return points.round(rng.choice([0, 1, 1, 2, 9])).ravel().tolist()


def compressed(polygons, height, width):
    runs = rle.merge(rle.frPyObjects(polygons, height, width))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def listed(runs):
    flat = rle.decode(runs).ravel("F")
    edges = np.flatnonzero(np.diff(flat, prepend=0))
    return {"size": runs["size"], "counts": np.diff(edges, prepend=0, append=flat.size).tolist()}


def tables(rng):
    sizes = {int(n): rng.integers(40, 180, 2).tolist() for n in rng.choice(99, 4, replace=False)}
    return sizes, {
        "info": {},
        "images": [{"id": n, "height": h, "width": w} for n, (h, w) in sizes.items()],
        "categories": [{"id": k, "name": f"c{k}"} for k in (1, 2, 5)],
        "annotations": [],
    }


def masks(seed, boxes=True):
    rng = np.random.default_rng(seed)
    (sizes, truth), found = tables(rng), []
    for number in range(1, rng.integers(5, 25)):
        ids = {"image_id": int(rng.choice(list(sizes))), "category_id": int(rng.choice([1, 2, 5]))}
        size, crowd = sizes[ids["image_id"]], rng.random() < 0.15
        parts = [polygon(rng, *size) for _ in range(rng.choice([1, 1, 2, 3]))]
        runs = compressed(parts, *size)
        truth["annotations"].append(
            ids
            | {"id": number, "iscrowd": int(crowd), "area": float(rle.area(runs))}
            | {"bbox": rle.toBbox(runs).tolist()}
            | {"segmentation": listed(runs) if crowd else runs if number % 5 == 0 else parts}
        )
        for _ in range(rng.integers(1, 5)):
            moved = [
                np.add(p, rng.normal(0, rng.choice([0, 1, 4]), len(p))).tolist() for p in parts
            ]
            runs = compressed(moved, *size)
            found.append(ids | {"score": round(rng.random(), 1 + seed % 3), "segmentation": runs})
            found[-1] |= {"bbox": (rle.toBbox(runs) + 1).tolist()} if boxes else {}
    return truth, found


def poses(seed, count=17, boxes=True):
    rng = np.random.default_rng(seed)
    (sizes, truth), found = tables(rng), []
    for number in range(1, rng.integers(5, 25)):
        ids = {"image_id": int(rng.choice(list(sizes))), "category_id": int(rng.choice([1, 2]))}
        start, side = rng.uniform(0, 40, 2), rng.choice([20, 60, 130])
        points = start + rng.uniform(0, side, (count, 2))
        flags = rng.integers(1, 3, count) * (rng.random(count) < rng.choice([0, 0.3, 0.7, 1]))
        truth["annotations"].append(
            ids
            | {"id": number, "iscrowd": int(rng.random() < 0.1), "area": side**2 * 0.7}
            | {"bbox": [*start.tolist(), int(side), int(side)]}
            | {
                "keypoints": np.column_stack([points * (flags > 0)[:, None], flags])
                .ravel()
                .tolist()
            }
            | {"num_keypoints": int((flags > 0).sum()) * (number % 7 > 0)}
        )
        for _ in range(rng.choice([1, 3, 12])):
            moved = points + rng.normal(0, side * rng.choice([0.01, 0.05, 0.2]), points.shape)
            keypoints = np.column_stack([moved, rng.random(count)]).ravel().tolist()
            found.append(ids | {"score": round(rng.random(), 2), "keypoints": keypoints})
            found[-1] |= {"bbox": [*start.tolist(), 50, int(side)]} if boxes else {}
    return truth, found


def oracle(truth, found, iou_type, **parameters):
    evaluation = COCOeval(*as_objects(truth, found), iou_type)
    vars(evaluation.params).update(parameters)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def saved(folder, truth, found):
    for name, document in (("gt.json", truth), ("det.json", found)):
        (folder / name).write_text(json.dumps(document))
    return folder / "gt.json", folder / "det.json"


def stats(truth, found, protocol="coco", **options):
    summary = evaluate(truth, found, protocol, **options).summary
    return np.nan_to_num(list(summary.values()), nan=-1).tolist()
