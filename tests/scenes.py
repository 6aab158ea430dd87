"""Small random inputs. Coordinates and scores are coarse, so ties and exact thresholds abound."""

from hypothesis import strategies as st

from voc_eval import PRESETS, Detections, GroundTruth

IMAGES, CLASSES = ["1", "2", "3"], ["cat", "dog"]
# The other presets need their benchmark's own labels.
GENERAL = {name: preset for name, preset in PRESETS.items() if not preset.has_own_rules}

_corner, _side = st.integers(1, 4), st.integers(0, 5)
_box = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), _corner, _corner, _side, _side)
_place = st.sampled_from([0, 0, 0, 1, 2]), st.sampled_from([0, 0, 1])
objects = st.lists(st.tuples(*_place, _box, st.sampled_from([False, False, True])), max_size=14)
detections = st.lists(
    st.tuples(*_place, _box, st.sampled_from([-1.5, -0.0, 0.0, 0.25, 0.5, 0.75, 3.0])), max_size=25
)


def build(objects, detections, images=IMAGES, classes=CLASSES, frame="voc"):
    """Turn rows (image, class, box, difficult or score) into a data set."""

    def columns(rows, last):
        names = ("image", "label", "boxes", last)
        return {name: [row[k] for row in rows] for k, name in enumerate(names)}

    tables = {"image_ids": images, "class_names": classes, "frame": frame}
    return (
        GroundTruth(**tables, **columns(objects, "difficult")),
        Detections(**tables, **columns(detections, "score")),
    )


def crowded(count):
    """Return one image with this many cats, and a nearly perfect detection of each, best first."""
    boxes = [(30 * (n % 13), 30 * (n // 13)) for n in range(count)]
    objects = [(0, 0, (x, y, x + 25, y + 25), False) for x, y in boxes]
    found = [(0, 0, (x, y, x + 25, y + 24.9), 0.99 - n / 200) for n, (x, y) in enumerate(boxes)]
    return build(objects, found, ["a"], ["cat"], "xyxy")
