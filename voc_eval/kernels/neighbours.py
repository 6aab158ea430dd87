"""The objects nearest to a detection: one of its own class, and one of any other."""

from .arrays import Floats2D, Indices, Longs2D
from .overlaps import Geometry, Objects, Ranked, ratio
from .runtime import kernel

OWN = 0
OTHER = 1


@kernel
def find_neighbours(
    start: int,
    end: int,
    detections: Ranked,
    detection_label: Indices,
    objects: Objects,
    object_label: Indices,
    geometry: Geometry,
    nearest: Longs2D,
    overlaps: Floats2D,
) -> None:
    """Fill `nearest` and `overlaps`, both [OWN or OTHER, detection]. They come in as -1 and 0.

    Here a group is an image, with the objects of every class.
    """
    for detection in range(start, end):
        image, box = detections.group[detection], detections.corners[detection]
        for index in range(objects.first[image], objects.first[image + 1]):
            other = objects.corners[index]
            width = min(box[2], other[2]) - max(box[0], other[0])
            height = min(box[3], other[3]) - max(box[1], other[1])
            if min(width, height) <= geometry.reach:
                continue
            area = detections.area[detection]
            overlap = ratio(width, height, area, objects.area[index], False, geometry)
            side = OWN if object_label[index] == detection_label[detection] else OTHER
            if overlap > overlaps[side, detection]:
                nearest[side, detection], overlaps[side, detection] = index, overlap
