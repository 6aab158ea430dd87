"""A slow, plain scorer written from the protocols' description. It shares no code with the package.

Objects are (image, class, corners, difficult) and detections (image, class, corners, score).
"""

import math


def overlap(box, other, pad, crowd=False):
    width = (min(box[2], other[2]) - max(box[0], other[0])) + pad
    height = (min(box[3], other[3]) - max(box[1], other[1])) + pad
    if width <= 0 or height <= 0:
        return 0.0
    mine, theirs = (((b[2] - b[0]) + pad) * ((b[3] - b[1]) + pad) for b in (box, other))
    return width * height / (mine if crowd else (mine + theirs) - width * height)


def kept(detections, rules):
    by_image = {}
    for row, (image, _, box, score) in sorted(enumerate(detections), key=lambda item: -item[1][3]):
        flat = box[2] <= box[0] or box[3] <= box[1]
        allowed = score > rules.min_score and not (flat and rules.flat_dets == "drop")
        if allowed and len(by_image.setdefault(image, [])) < rules.max_dets_per_image:
            by_image[image].append(row)
    return sorted(row for rows in by_image.values() for row in rows)


def label(objects, detections, name, threshold, rules):
    """Return (row, outcome, object's row) in rank order, and the number of objects to find."""
    special = rules.difficult not in ("count", "group", "marked")  # the last two need other flags
    mine = {
        row: (image, [edge + rules.gt_offset for edge in box], hard and special)
        for row, (image, kind, box, hard) in enumerate(objects)
        if kind == name and not (hard and rules.difficult == "drop")
    }
    rows = [row for row in kept(detections, rules) if detections[row][1] == name]
    if rules.ties == "image-id":
        rows.sort(key=lambda row: detections[row][0])
    rows.sort(key=lambda row: -detections[row][3])

    claimed, seen, labelled = set(), [], []
    for row in rows:
        image, _, box, _ = detections[row]
        seen.append(image)
        if rules.max_dets and seen.count(image) > rules.max_dets[-1]:
            labelled.append((row, "CAPPED", None))
            continue
        options = []
        for index, (where, other, hard) in mine.items():
            if where != image or (rules.match == "free" and index in claimed):
                continue
            iou = overlap(box, other, rules.pad, hard and rules.difficult == "crowd")
            if iou > threshold or (iou == threshold and rules.compare == ">="):
                preferred = not (hard and rules.difficult in ("fallback", "crowd"))
                tie = {"first": (-index,), "last": (index,), "normal-first": (not hard, -index)}
                options.append((preferred, iou, tie[rules.iou_tie], index))
        best = max(options)[-1] if options else None
        if best is None or best in claimed:
            labelled.append((row, "FALSE_POSITIVE", best))
        elif mine[best][2]:
            labelled.append((row, "IGNORED", best))
        else:
            claimed.add(best)
            labelled.append((row, "TRUE_POSITIVE", best))
    return labelled, sum(not hard for _, _, hard in mine.values())


def average_precision(outcomes, objects, rule, grid="step"):
    if not objects:
        return math.nan
    points, true, false = [], 0, 0
    for outcome in outcomes:
        true += outcome == "TRUE_POSITIVE"
        false += outcome == "FALSE_POSITIVE"
        if true + false:
            points.append((true / objects, true / (true + false)))

    def best_from(recall):
        return max((p for r, p in points if r >= recall), default=0.0)

    if rule == "uninterpolated":
        return sum(max(p for r, p in points if r == at) for at in {r for r, _ in points}) / objects
    if rule == "all-point":
        recalls = sorted({0.0, *(r for r, _ in points)})
        return sum((r - recalls[i]) * best_from(r) for i, r in enumerate(recalls[1:]))
    if rule == "101-point":
        return sum(best_from(k / 100 if grid == "exact" else k * 0.01) for k in range(101)) / 101
    levels = {
        "step": [k * 0.1 for k in range(11)],
        "two-ended": [0, 0.1, 0.2, 0.30000000000000004, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
        "exact": [k / 10 for k in range(11)],
    }
    return sum(best_from(level) / 11 for level in levels[grid])
