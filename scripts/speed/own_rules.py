"""Write a seeded workload in the files of KITTI or WIDER FACE. Needs numpy and scipy.

python own_rules.py NAME OUT_DIR

kitti         gt/ and det/: the size of KITTI's training set
wider-face    gt/*.mat and det/<event>/: the size of WIDER FACE's validation set
"""

import sys
from pathlib import Path

import numpy as np
from scipy.io import savemat
from workloads import generate

KITTI = np.array(["Car", "DontCare", "Pedestrian", "Van", "Cyclist", "Truck", "Misc", "Tram"])
EVENTS = 61


def by_image(data, side, images, *columns):
    """Return the rows of each image, from columns that are sorted by image."""
    ends = np.bincount(data[f"{side}_image"], minlength=images).cumsum()[:-1]
    return zip(*(np.split(column, ends) for column in columns), strict=True)


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def kitti(out, rng, images=7481):
    data = generate(images, len(KITTI), 6.9, 50, 300, raw=False)
    found = np.where(data["det_label"] % 2, 0, data["det_label"] % 6)  # the three that are scored
    for side, labels in (("gt", data["gt_label"]), ("det", found)):
        scores = [f" {s:.6f}" for s in data["det_score"]] if side == "det" else [""] * len(labels)
        truncated, occluded = (
            rng.choice([0, 0, 0.2, 0.6], len(labels)),
            rng.integers(0, 3, len(labels)),
        )
        columns = KITTI[labels], truncated, occluded, data[f"{side}_box"], np.array(scores)
        for image, rows in enumerate(by_image(data, side, images, *columns)):
            lines = (
                f"{name} {cut:.2f} {hidden} -1.57 {' '.join(f'{v:.2f}' for v in box)}"
                f" 1.52 1.63 3.88 -2.14 1.71 14.25 -1.62{score}"
                for name, cut, hidden, box, score in zip(*rows, strict=True)
            )
            write(out / side / f"{image:06}.txt", lines)


def cells(items):
    column = np.empty((len(items), 1), object)
    for n, item in enumerate(items):
        column[n, 0] = item
    return column


def wider_face(out, _, images=3226):
    data = generate(images, 1, 12.3, 150, 120, raw=False)
    for boxes in (data["gt_box"], data["det_box"]):
        boxes[:, 2:] -= boxes[:, :2]
    faces = [own.astype(np.int32) for (own,) in by_image(data, "gt", images, data["gt_box"])]
    events = np.array_split(np.arange(images), EVENTS)

    def by_event(value):
        return cells([cells([value(image) for image in event]) for event in events])

    (out / "gt").mkdir(exist_ok=True)
    for level, least in (("easy", 50), ("medium", 30), ("hard", 11)):
        listed = [np.flatnonzero(own[:, 3] >= least)[:, None] + 1 for own in faces]
        variables = {
            "event_list": cells([f"{n}--Event" for n in range(EVENTS)]),
            "file_list": by_event("image_{}".format),
            "face_bbx_list": by_event(faces.__getitem__),
            "gt_list": by_event(listed.__getitem__),
        }
        savemat(out / f"gt/wider_{level}_val.mat", variables, do_compression=True)
    found = by_image(data, "det", images, data["det_box"], data["det_score"])
    for n, event in enumerate(events):
        for image, (boxes, scores) in zip(event, found, strict=False):
            rows = np.column_stack([boxes, scores])[np.argsort(-scores)]
            lines = ("{:.2f} {:.2f} {:.2f} {:.2f} {:.6f}".format(*row) for row in rows)
            write(out / f"det/{n}--Event/image_{image}.txt", [f"image_{image}", len(rows), *lines])


if __name__ == "__main__":
    name, out = sys.argv[1], Path(sys.argv[2])
    out.mkdir(parents=True, exist_ok=True)
    {"kitti": kitti, "wider-face": wider_face}[name](out, np.random.default_rng(2012))
    (out / "done").touch()
