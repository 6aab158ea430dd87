"""Draw the figures of the manual, except the screenshot of the HTML report.

python -m scripts.draw_docs
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

import voc_eval
from scripts.doc_examples import ROOT, save_files
from voc_eval.report.plots.style import BLUE, GREY, INK, VERMILION, frame

IMAGES = ROOT / "docs/images"
GOOD, POOR = (f"fixtures/demo/dataset fixtures/demo/{model}" for model in ("good", "poor"))
PLOTS = {
    "curves-pr-roc": "curve fixtures/scores.csv --plot roc",
    "curves-classes": f"evaluate {GOOD} --protocol voc2007 --plot pr",
    "curves-ap": f"evaluate {GOOD} --protocol voc2007 --plot ap",
    "curves-froc": f"evaluate {GOOD} --protocol voc2007 --plot froc",
    "curves-f1": f"thresholds {GOOD} --plot f1",
    "errors": f"diagnose {POOR} --plot errors",
}


def shrink(path, factor=1):
    with Image.open(path) as image:  # a palette keeps the file small
        small = image.convert("RGB").reduce(factor).quantize(128, Image.Quantize.FASTOCTREE)
    small.save(path, optimize=True)


def draw_boxes(result):
    ax = Figure(figsize=(5.4, 3.3), layout="constrained").add_subplot()

    def draw(box, **style):
        return ax.add_patch(Rectangle(box[:2], *(box[2:] - box[:2]), linewidth=1.5, **style))

    legend = {}
    for box in result.truth.boxes:
        legend["object"] = draw(box, facecolor="#EEEEEE", edgecolor=GREY, linestyle="--")
    true = result.matches().outcome == voc_eval.Outcome.TRUE_POSITIVE
    for row, box in enumerate(result.detections.boxes):
        name, colour = ("true positive", BLUE) if true[row] else ("false positive", VERMILION)
        legend[name] = draw(box, fill=False, edgecolor=colour)
        ax.text(box[0] + 4, box[3] - 4, str(row + 1), color=colour, weight="bold", size=12)
    ax.set(xlim=(-5, 350), ylim=(300, 5), aspect="equal", xticks=[], yticks=[])
    ax.legend(legend.values(), legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax.figure


def draw_rules(result):
    figure = Figure(figsize=(7, 3.3), layout="constrained")
    curve = voc_eval.class_curves(result)["cat"]

    def envelope(levels):
        return [curve.precision[curve.recall >= level].max(initial=0) for level in levels]

    corners, tenths = np.unique([0, *curve.recall, 1]), np.arange(11) / 10
    for ax, rule in zip(figure.subplots(1, 2), ("11-point", "all-point"), strict=True):
        ap = voc_eval.evaluate(result.truth, result.detections, ap=rule).map
        frame(ax, "recall", "precision", rates="")
        ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.05), title=f"{rule} AP = {ap:.4f}")
        ax.step(corners, envelope(corners), color=BLUE, label="envelope")
        ax.plot(curve.recall, curve.precision, "x:", color=INK, linewidth=1, label="detections")
        if rule == "11-point":
            ax.plot(tenths, envelope(tenths), "o", color=VERMILION, label="11 levels")
        else:
            area = {"step": "pre", "color": BLUE, "alpha": 0.15, "label": "area"}
            ax.fill_between(corners, envelope(corners), **area)
        ax.legend(loc="lower left", frameon=False)
    return figure


def main():
    for name, command in PLOTS.items():
        path = f"docs/images/{name}.png"
        (ROOT / path).unlink(missing_ok=True)  # once shrunk, it no longer passes for a plot
        arguments = [sys.executable, "-m", "voc_eval", *f"{command}={path}".split()]
        subprocess.run(arguments, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        shrink(ROOT / path, 2)

    poor = voc_eval.evaluate(*(ROOT / path for path in POOR.split()))
    voc_eval.show(poor, "000002").convert("RGB").save(
        IMAGES / "show.jpg", quality=88, subsampling=0
    )

    with tempfile.TemporaryDirectory() as folder:
        save_files(ROOT / "docs/explanation/map.md", Path(folder))
        example = voc_eval.evaluate(Path(folder, "truth.csv"), Path(folder, "detections.csv"))
    for name, draw in ("map-boxes", draw_boxes), ("map-rules", draw_rules):
        draw(example).savefig(IMAGES / f"{name}.png", dpi=110, bbox_inches="tight")
        shrink(IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
