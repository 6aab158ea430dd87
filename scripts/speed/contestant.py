"""One timed process: `contestant.py JOB ARGUMENT ...`. Its last line of output is a JSON report.

A job on loaded data runs twice and reports the second time, as evaluation after an epoch would.
"""

import json
import sys
import time
from importlib import import_module


def second_run(work):
    work()
    started = time.perf_counter()
    done = work()
    return done, time.perf_counter() - started


def peer(package, folder, part, kind="bbox"):
    parts = (".coco", ".cocoeval") if package == "pycocotools" else ("", "")
    coco, api = (import_module(package + name) for name in parts)
    truth = coco.COCO(f"{folder}/gt.json")
    detections = truth.loadRes(f"{folder}/det.json")
    iou_type, style = ("bbox", {"lvis_style": True}) if kind == "lvis" else (kind, {})

    def evaluate():
        evaluation = api.COCOeval(truth, detections, iou_type, **style)
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
        return {"summary": dict(enumerate(map(float, evaluation.stats)))}

    if part == "whole":
        return evaluate()
    report, seconds = second_run(evaluate)
    return {**report, "seconds": seconds}


def drop_in(package, folder):
    ours = package == "voc-eval"
    truth = import_module("pycocotools.coco" if ours else package).COCO(f"{folder}/gt.json")
    detections = truth.loadRes(f"{folder}/det.json")
    module = import_module("voc_eval.cocoeval" if ours else package)
    evaluation = (module.COCOeval if ours else module.COCOeval_faster)(truth, detections, "bbox")
    started = time.perf_counter()
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    summary = dict(enumerate(map(float, evaluation.stats[:12])))
    return {"summary": summary, "seconds": time.perf_counter() - started}


def loaded(truth, detections, protocol):
    import voc_eval

    def evaluate():
        result = voc_eval.evaluate(truth, detections, protocol)
        return result, result.map, result.summary

    (result, _, _), seconds = second_run(evaluate)
    return {**result.to_dict(), "seconds": seconds}


def from_json(folder, protocol):
    import voc_eval

    truth = voc_eval.load_ground_truth(f"{folder}/gt.json")
    return loaded(truth, voc_eval.load_detections(f"{folder}/det.json", truth), protocol)


def from_arrays(folder, protocol, difficult="gt_difficult"):
    import numpy as np

    import voc_eval

    data = np.load(f"{folder}/arrays.npz")

    def side(prefix):
        return {
            "image_ids": range(data["gt_image"].max() + 1),
            "class_names": range(data["gt_label"].max() + 1),
            "image": data[f"{prefix}_image"],
            "label": data[f"{prefix}_label"],
            "boxes": data[f"{prefix}_box"],
        }

    truth = voc_eval.GroundTruth(**side("gt"), difficult=data.get(difficult, 0 * data["gt_label"]))
    return loaded(truth, voc_eval.Detections(**side("det"), score=data["det_score"]), protocol)


def argsort(folder):
    import numpy as np

    scores = np.load(f"{folder}/arrays.npz")["det_score"]
    return {"seconds": second_run(lambda: np.argsort(scores, kind="stable"))[1]}


def training(folder, protocol):
    from training import epoch

    metrics, seconds = second_run(epoch(folder, protocol))
    return {"summary": {k: v if v == v else None for k, v in metrics.items()}, "seconds": seconds}


def curves(package):
    """Ours gives both APs, PR-AUC and ROC-AUC; scikit-learn one AP and ROC-AUC."""
    import numpy as np

    random = np.random.default_rng(0)
    labels = (random.random(10_000_000) < 0.5).astype(np.int64)
    scores = 1 / (1 + np.exp(-random.normal(labels)))
    if package == "sklearn":
        from sklearn.metrics import average_precision_score, roc_auc_score

        def work():
            average_precision_score(labels, scores)
            return roc_auc_score(labels, scores)
    else:
        from voc_eval.curves import RankedList

        def work():
            return RankedList(scores, labels).to_dict()["roc_auc"]

    auc, seconds = second_run(work)
    return {"map": auc, "seconds": seconds}


def compare(protocol, classes, resamples):
    """Score two simulated models of 500,000 detections, and compare them if there are resamples."""
    import numpy as np
    from simulation import detect, draw_world

    import voc_eval

    random = np.random.default_rng(0)
    world = draw_world(random, 5000, int(classes))
    models = [detect(random, world, 100) for _ in "AB"]

    def work():
        a, b = (voc_eval.Result(world.truth, one, voc_eval.PRESETS[protocol]) for one in models)
        return voc_eval.compare(a, b, resamples=int(resamples)) if int(resamples) else None

    return {"seconds": second_run(work)[1]}


def pictures(folder, images):
    """Write pictures that compress as badly as detailed photos."""
    from pathlib import Path

    import numpy as np
    from PIL import Image

    random, distinct = np.random.default_rng(0), 20

    def noise(coarseness):
        small = random.integers(256, size=(480 // coarseness, 640 // coarseness, 3), dtype=np.uint8)
        return np.asarray(Image.fromarray(small).resize((640, 480)))

    Path(folder).mkdir()
    paths = [Path(folder, f"{image + 1:06}.jpg") for image in range(int(images))]
    for image, path in enumerate(paths):
        if image < distinct:
            layers = np.sum([noise(coarseness) - 128.0 for coarseness in (1, 3, 9, 27, 80)], axis=0)
            Image.fromarray((128 + 0.4 * layers).clip(0, 255).astype(np.uint8)).save(
                path, quality=90
            )
        else:
            path.hardlink_to(paths[image % distinct])
    return {}


JOBS = {"json": from_json, "arrays": from_arrays}
JOBS |= {job.__name__: job for job in (peer, drop_in, argsort, training, curves, compare, pictures)}


if __name__ == "__main__":
    report = JOBS[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(report))
