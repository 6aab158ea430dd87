"""What the files say beside their boxes. Later steps ask this record, and never a format's name."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ..io.files import File
from ..kernels.arrays import Floats2D, Indices

KITTI_CLASSES = ("Car", "Pedestrian", "Cyclist")
KITTI_NEIGHBOURS = {"van": "Car", "person_sitting": "Pedestrian"}
VISDRONE_UNSCORED = ("ignored-regions", "others")


class Aside(NamedTuple):
    """Boxes that only the files' own benchmark acts on. They are no rows of the ground truth."""

    images: Sequence[str]  # distinct
    image: Indices  # per box, as are the next two
    boxes: Floats2D  # corners
    classes: Sequence[str] = ()


class ImageChoice(NamedTuple):
    words: str
    images: Sequence[str]
    among: Sequence[str] = ()  # a data set's ids at the time, which a user may replace


class Declared(NamedTuple):
    format: str = ""  # in words, for people
    benchmark: str = ""  # the preset that ground truth in this form is scored by
    is_results: bool = False  # a detector wrote the file, whichever side it is read as
    is_data_set: bool = False  # loaded data or arrays, and not files
    one_based: bool = False  # corners count pixels from 1, as in VOC
    # Its benchmark scores every box as it is, also beyond the image, and by the truth's sizes.
    is_as_published: bool = False
    levels_of: str = ""  # the preset whose levels the objects are marked with
    regions: Aside | None = None  # KITTI's DontCare, and VisDrone's ignored regions
    unfindable: Aside | None = None  # VisDrone's objects of flag 0
    repeats_count_once: bool = False  # equal rows are one object, as in Ultralytics

    images_are_ids: bool = False  # COCO's image_id, where other formats name the image file
    lists_empty_images: bool = True  # False if an image without objects may leave no trace
    is_batches: bool = False  # detections of the metric, which lists the images without any too
    seen: ImageChoice | None = None  # the images that the detections were made on, if they say so
    # By the kind of warning: images that are left out, unless there are detections on them.
    spare: Mapping[str, Sequence[str]] = {}
    former_names: Mapping[str, str] = {}  # by image id: its name before an export renamed it
    splits: Mapping[str, str] = {}  # by image id: train, val and so on
    image_sets: Mapping[str, File] = {}  # by name: the lists in ImageSets/Main or in a data.yaml
    named_set: str = ""  # the image set that results files chose by their names

    # "names" may still be numbers that a list explains, and "positions" always are. A "table"
    # declares its classes, "ids" are COCO's category_id, "files" are named by results files, empty
    # ones too, and with "none" the boxes have no class.
    classes_are: Literal["names", "positions", "table", "ids", "files", "none"] = "names"
    # Those that loaded detections took from the ground truth, or that only its other images have.
    borrowed_classes: Sequence[str] = ()
    counts_from_one: bool = False  # the records are as Ultralytics writes them since 8.3.188
    usual_classes: Mapping[int, str] | None = None  # where the format itself names its numbers
    category_order: Sequence[str] = ()  # the ids as a COCO file lists them
    root_category: str = ""  # the id of Roboflow's parent of all classes, which models leave out

    shapes_in_pixels: bool = False  # otherwise they are in the units of the boxes
    # Whether a detection's area is that of its shape. By default it is if any row has no box.
    sized_by_shape: bool | None = None
    pose_width: int = 0  # the numbers that each keypoint has, or 0 if no file says so
    pose_numbers: int = 0  # those of all keypoints in one of YOLO's rows
    skeleton: Sequence[Sequence[int]] = ()
    sigmas: Sequence[float] = ()
    # IoU types of the shapes that rows may have beside their boxes, and that are read on request.
    shapes_beside: Sequence[str] = ("keypoints", "segm")
    only_shape: str = ""  # the IoU type of boxes that were given as nothing but that shape
