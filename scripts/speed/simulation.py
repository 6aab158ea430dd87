"""Simulated test sets, and a detector that makes every kind of error on them."""

from dataclasses import dataclass

import numpy as np

from voc_eval import Detections, GroundTruth


@dataclass(frozen=True)
class World:
    truth: GroundTruth
    hardness: np.ndarray  # per object, 0 to 1: the same for every detector


def random_boxes(random, count):
    size = np.exp(random.uniform(np.log(15), np.log(300), (count, 2)))
    return np.hstack([random.random((count, 2)) * ([640, 480] - size), size])


def random_labels(random, classes, count):
    weights = 1 / np.sqrt(np.arange(1, classes + 1))
    return random.choice(classes, count, p=weights / weights.sum())


def draw_world(random, images, classes):
    """Draw about three objects an image. Those of one image are alike in class and in hardness."""
    image = np.repeat(np.arange(images), random.geometric(1 / 3, images))
    count, theme = len(image), random_labels(random, classes, images)[image]
    truth = GroundTruth(
        image_ids=range(images),
        class_names=range(classes),
        image=image,
        label=np.where(random.random(count) < 0.6, theme, random_labels(random, classes, count)),
        boxes=random_boxes(random, count),
        frame="xywh",
        difficult=random.random(count) < 0.05,
    )
    return World(truth, 0.6 * random.random(images)[image] + 0.4 * random.random(count))


def detect(random, world, per_image=10):
    """Run the detector. Two runs are equally good models: they differ by chance alone."""
    truth, classes = world.truth, len(world.truth.class_names)
    source = np.repeat(np.arange(len(truth)), random.binomial(2, 1 - 0.7 * world.hardness))
    hardness, boxes, count = world.hardness[source], truth.boxes[source], len(source)
    error = random.normal(size=(count, 4)) * (0.03 + 0.15 * hardness[:, None])
    shifted = boxes[:, :2] + error[:, :2] * boxes[:, 2:]
    confused = random.random(count) < 0.25 * hardness
    label = np.where(confused, random_labels(random, classes, count), truth.label[source])
    logit = random.normal(3 - 2 * hardness - 3 * np.abs(error).sum(axis=1))

    clutter = max(per_image * len(truth.image_ids) - count, 0)
    return Detections(
        image_ids=truth.image_ids,
        class_names=truth.class_names,
        image=np.append(truth.image[source], random.integers(len(truth.image_ids), size=clutter)),
        label=np.append(label, random_labels(random, classes, clutter)),
        boxes=np.vstack(
            [
                np.hstack([shifted, boxes[:, 2:] * np.exp(error[:, 2:])]),
                random_boxes(random, clutter),
            ]
        ),
        frame="xywh",
        score=1 / (1 + np.exp(-np.append(logit, random.normal(-2, 1.2, clutter)))),
    )
