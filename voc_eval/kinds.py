"""Every kind of finding, by its severity. `scripts/list_findings.py` puts them in the manual.

A name is stable: it is in the JSON reports, and programs test for it. A few names have two
severities, as an inverted object is an error and an inverted detection is not.
"""

from collections.abc import Container
from typing import Literal

Severity = Literal["usage", "error", "refusal", "warning"]

KINDS: dict[Severity, dict[str, str]] = {
    "usage": {
        "bad-option": "An option has an invalid value, or cannot be combined with another option.",
        "bad-rule": "A rule of the protocol has an invalid value.",
    },
    "error": {
        # Files
        "unreadable": "A file or a folder is missing or cannot be read.",
        "unwritable": "An output cannot be written, or would overwrite an input.",
        "limit": "An input exceeds a limit on size or nesting, or the available memory.",
        "empty": "An input contains nothing to score.",
        "encoding": "A text file is not Unicode, and its encoding is not given.",
        "bad-archive": "An archive is damaged.",
        "unsafe-archive": "An archive contains a link, or a path that points outside the archive.",
        "bad-json": "A JSON file is damaged.",
        "bad-xml": "An XML file is damaged.",
        "bad-picture": "An image file cannot be read.",
        "missing-picture": "`show` cannot find the file of an image.",
        "unknown-format": "The input is not in any supported format.",
        "ambiguous-format": "The input could be in more than one format.",
        "several-sets": (
            "A folder contains several years, splits or annotation files, and none was chosen."
        ),
        "bad-input": "The input cannot be used, for a reason that no other kind covers.",
        # Rows and records
        "bad-line": "A line of a text file or table cannot be read.",
        "bad-record": "A JSON record lacks a field, or has one of the wrong type.",
        "bad-number": "A field that must be a number is not a number.",
        "bad-flag": "A flag such as `difficult` is not 0 or 1.",
        "columns": "The columns of a table or text file cannot be identified.",
        "score-column": "The confidence score could be the second or the last number of a line.",
        "no-score": "A detection has no confidence score.",
        "no-class": "A bounding box has no class.",
        "no-box": "An object has no bounding box.",
        "multiple-boxes": "One object has several bounding boxes.",
        # Boxes and other shapes
        "not-finite": "A coordinate or a confidence score is NaN, infinite or far too large.",
        "inside-out": "A ground-truth bounding box is inverted: its width or height is negative.",
        "box-layout": (
            "The bounding boxes are valid only in another layout, such as `xywh` instead of `xyxy`."
        ),
        "units": "Normalised coordinates are mixed with pixel coordinates.",
        "unknown-size": "The size of an image is needed but not known.",
        "rotated-box": "A bounding box is rotated, but axis-aligned boxes are being scored.",
        "no-shapes": "The masks, keypoints or rotated boxes that are to be scored are missing.",
        "bad-mask": "A mask cannot be decoded.",
        "mask-size": "A mask does not have the size of its image.",
        "bad-keypoints": "The keypoints of an object have the wrong number of values.",
        "bad-corners": "A rotated box does not have four corners.",
        "sigmas": "The number of sigmas differs from the number of keypoints.",
        # Images
        "image-set": "The requested image set does not exist.",
        "unknown-image": "A detection is on an image that is not in the ground truth.",
        "unannotated-image": "The image set lists an image that has no annotation.",
        "ambiguous-image": "An image name matches several images, or two files match one image.",
        "repeated-image": "An image is annotated twice.",
        # Classes
        "class-list": "The class numbers have no names, or two class lists disagree.",
        "class-offset": "It is unclear whether the class numbers start at 0 or at 1.",
        "unknown-class": "A class is not in the class list.",
        "repeated-class": "Two files contain results for the same class.",
        "similar-classes": "Class names differ only in case or spacing.",
        # Training
        "bad-batch": "A training batch lacks a key, or its arrays have inconsistent shapes.",
        "conflicting-image": "The metric received the same `image_id` with different targets.",
        "missing-image-id": (
            "Some images passed to the metric have an `image_id`, and others do not."
        ),
        "different-settings": "Metrics with different settings cannot be merged.",
        "newer-format": "The metric was saved by a newer release of voc-eval.",
        "no-result": "`COCOeval` cannot provide a `Result` for these parameters.",
        # Analyses
        "not-comparable": (
            "Two results cannot be compared, because their protocols or ground truth differ."
        ),
        "bad-baseline": "The baseline is not a JSON report from `evaluate`.",
        "bad-target": "The target of `explain` is neither a number nor a table of APs.",
        "no-groups": "The table of groups assigns no image to a group.",
        # Ranked lists, classification and segmentation
        "bad-label": "A label is neither positive nor negative.",
        "unequal-lengths": "The numbers of scores and labels differ.",
        "one-class": "All items are positive, or all are negative.",
        "swapped": "Classification results were given instead of the labels.",
        "wrong-task": (
            "The files are for another task, such as classification instead of detection."
        ),
        "no-masks": "A folder contains no PNG masks.",
        "missing-image": "An image in the image set has no mask.",
        "mask-mode": "A mask has colour channels instead of class numbers.",
        "mask-value": "A pixel of a mask has a value that is not a class number.",
        # Submissions
        "archive-type": "The evaluation server needs another type of archive.",
        "layout": "Files in a submission are not in the folder that the server expects.",
        "file-name": "A file in a submission does not have the name that the server expects.",
        "no-results": "A submission contains no results.",
        "missing-class": "A submission has no results file for a class.",
        "unwritable-class": "A class name cannot be part of a file name.",
        "unwritable-id": "An image id cannot be written in the benchmark's format.",
    },
    "refusal": {
        "detections-as-truth": (
            "The ground truth has confidence scores, or the same input is given as both ground "
            "truth and detections."
        ),
        "truth-among-detections": "The highest-scoring detections are copies of the ground truth.",
        "misplaced-boxes": (
            "The detections match the objects only with another box layout or scale."
        ),
        "lossy": "The output format of `convert` cannot store something that can affect the mAP.",
        "unclipped": (
            "The CrowdHuman protocol clips boxes to the image, but the size of an image is unknown."
        ),
        "misplaced-masks": (
            "Masks do not fit their own bounding boxes, for example because their RLE is in row "
            "order."
        ),
        "false-size": (
            "The bounding box or `area` of detections is far from the size of their mask or "
            "keypoints."
        ),
        "false-area": "The `area` of an object with keypoints is a placeholder.",
        "angle-unit": "The angle of a rotated box is too large to be in radians.",
        "too-much-work": (
            "Comparing the shapes of the detections would take more work than the limits allow."
        ),
        "size-mismatch": "An image has different sizes in the ground truth and in the detections.",
        "repeated-detection": "Most detections are duplicated.",
        "track-ids": "The confidence scores in YOLO files look like a tracker's ids.",
        "shifted-classes": (
            "The detections match objects of their class only if the class numbers are read in "
            "another way."
        ),
        "exchanged-classes": "The detections of one class lie on the objects of another class.",
        "off-by-one": "Unknown images would all match if their numbers were changed by one.",
        "ids-or-names": "Image numbers match only as file names and not as ids, or the reverse.",
        "no-image-labels": (
            "The protocol needs to know which classes were verified in each image, but that is "
            "not given."
        ),
        "no-levels": "The protocol uses difficulty levels, but the ground truth has none.",
        "foreign-labels": "The verified image labels belong to another data set.",
        "missing-reset": "The metric received the same images a second time without a `reset`.",
        "padded-targets": "Targets passed to the metric contain padding rows of 0 or -1.",
        "unread-key": (
            "A target has a flag under a name that the metric does not read, such as `is_crowd`."
        ),
        "category-ids": (
            "A COCO submission uses positions in a class list instead of COCO's category ids."
        ),
        "palette-order": "The palette of a mask shows that its class numbers are in another order.",
    },
    "warning": {
        # Files
        "unread-file": "Files in an unknown format were skipped.",
        "unread-folder": "Only one of several folders of masks was read.",
        "other-format": "Files in a different format from the rest were skipped.",
        "title-row": "Rows at the top of a file were treated as titles and skipped.",
        "same-name": "An annotation file looks like an accidental copy, such as `a - Copy.xml`.",
        "several-splits": "A folder contains more than one split, and all of them are scored.",
        "several-places": "A path in a `data.yaml` matches more than one folder.",
        "score-column": "The confidence score was read from the second column.",
        "passed-over": (
            "The files have fields that their own benchmark uses, but that this evaluation does "
            "not."
        ),
        "unused-option": "An option had no effect.",
        "unchecked": "`check` could not read the ground truth, and so skipped the detections.",
        "skipped-*": (
            "Boxes were skipped because of an option. The `*` is the kind of error that they had."
        ),
        "repaired-*": (
            "Boxes were repaired because of an option. The `*` is the kind of error that they had."
        ),
        # Boxes and other shapes
        "inside-out": (
            "Detections have inverted bounding boxes. They are scored as in the VOC devkit."
        ),
        "negative-area": "A detection has a negative area, and is ignored as in pycocotools.",
        "box-layout": (
            "The bounding boxes were read with widths and heights, but all would also be valid as "
            "two corners."
        ),
        "normalised-boxes": (
            "All ground-truth coordinates are between 0 and 1, and were read as normalised."
        ),
        "mixed-frames": (
            "One input gives corners and the other gives widths and heights, so boxes may differ "
            "by a pixel."
        ),
        "empty-box": "An object has no width or no height.",
        "zero-area": "An object's `area` is 0.",
        "no-area": "An object has no `area`, which is needed to score keypoints.",
        "deleted-object": "The protocol deleted objects that have no area.",
        "outside-image": "Many detections are entirely outside their image.",
        "object-outside-image": "An object extends far outside its image.",
        "assumed-size": "A size was assumed for an image that has only objects or only detections.",
        "lossy": (
            "The files written by `convert` lack the areas, or have equal scores in another order."
        ),
        "unclipped": "Objects cannot be clipped, because the size of their image is unknown.",
        "unknown-areas": (
            "Metrics by object size are undefined, because the image sizes are unknown."
        ),
        "repeated-object": "An object is annotated twice.",
        "repeated-detection": "Some detections are exact duplicates.",
        "repeated-id": "COCO annotations share an id, which changes pycocotools' result.",
        "id-zero": "A COCO annotation has the id 0, which pycocotools cannot match.",
        "lost-marks": "The ground truth was filtered after loading, and lost its `ignore` marks.",
        "polygon": "A polygon was scored by its bounding box.",
        "keypoints": "Keypoints were scored by their bounding box.",
        "box-as-shape": "An axis-aligned bounding box was used instead of a missing shape.",
        "crossed-corners": (
            "The corners of a rotated box were reordered, because its sides crossed."
        ),
        "false-size": (
            "The bounding box or `area` of detections is far from the size of their shape. With "
            "area ranges, this is refused."
        ),
        "empty-mask": "A polygon has fewer than three points, and counts as an empty mask.",
        # Images
        "loose-image-id": (
            "Images were matched although their names differ in leading zeros, underscores or case."
        ),
        "moved-image": "Images were matched although their folders differ.",
        "renamed-image": "Images were matched although Roboflow or Label Studio renamed them.",
        "repeated-image": "The image set lists an image twice. It counts once.",
        "unannotated-image": "A listed image or a Label Studio task has no annotation.",
        "label-without-picture": "A label file has no image.",
        "background-image": "Images that are not in the ground truth count as having no objects.",
        "unlabelled-image": "The verified image labels seem to belong to another split.",
        # Classes
        "no-class": "A file gives no classes, so all its boxes get the same class.",
        "similar-classes": "Classes with nearly the same name are scored separately.",
        "nameless-class": "A COCO category has no name, so its id is used as the name.",
        "repeated-class": "COCO categories share a name.",
        "name-or-id": "A selected class is both the name of one class and the id of another.",
        "limit-after-subset": (
            "Other classes were removed before the limit on detections per image was applied."
        ),
        "class-without-detections": "An annotated class has no detections, so its AP is 0.",
        "class-without-objects": "A class has no ground-truth object that counts towards AP.",
        # The result
        "default-protocol": (
            "The metric was given neither a protocol nor `truth`, so it uses the default protocol."
        ),
        "no-objects": "The ground truth has no object that counts towards AP.",
        "no-detections": "There are no detections.",
        "misplaced-boxes": (
            "The detections would match better with another box layout or scale, but that may be "
            "chance."
        ),
        "exchanged-classes": (
            "A class has only a few detections, and all lie on the objects of another class."
        ),
        "truth-among-detections": (
            "The highest-scoring detections equal the ground truth, but their score is below 1."
        ),
        "ids-or-names": (
            "A few image numbers match better as file names than as ids, or the reverse."
        ),
        "few-objects": "There are too few objects for KITTI's AP to reach 100.",
        "unsorted": (
            "Results files are not sorted by score, and the benchmark depends on the order of "
            "lines."
        ),
        "near-zero": "The mAP is below 5%, and no definite cause was found.",
        "images-without-detections": (
            "At least half of the images, or the last images, have no detections."
        ),
        "score-threshold": (
            "The detections seem to be filtered: of 50 or more scores none is below 0.2, and "
            "objects were missed."
        ),
        "detection-limit": (
            "An image has more objects and detections than the protocol's limit on detections."
        ),
        "constant-score": "All confidence scores are equal.",
        "default-score": "Detections without a confidence score were given the default score.",
        "recall-grid": (
            "In `explain` or `classify`, MATLAB's recall levels would give a different 11-point AP."
        ),
        "recall-levels": (
            "The `Result` of `COCOeval` uses COCO's 101 recall levels instead of `params.recThrs`."
        ),
        # Training
        "conflicting-image": "The metric received a few images twice, with different predictions.",
        "unread-key": "A target has a key that may be a flag, but the metric does not read it.",
        "angle-unit": "A predicted angle is too large to be in radians.",
        "unseen-image": "Images of the ground truth were never passed to `update`.",
        "skipped-not-finite": "Detections that contain NaN or infinity were skipped.",
        "shared-class-name": "Several labels have the same name in `class_names`.",
        "class-without-label": "A class of the ground truth is not in `class_names`.",
        "forked-from-rank": (
            "The metric runs in a forked process, and counts only the images of that process."
        ),
        "unread-difficult": "As in torchmetrics, difficult objects count like any others.",
        # Analyses and reports
        "few-images": "There are too few images for a reliable confidence interval.",
        "undefined-resamples": "The mAP is undefined in some bootstrap resamples.",
        "different-classes": "A class is included in the mAP of only one of the compared models.",
        "extra-classes": "Classes that only some of the models have were left out of the ranking.",
        "borrowed-image-set": "A model is scored on the image set that another model's files name.",
        "refused-model": "A model could not be scored, and has no rank.",
        "coarse-target": "The target of `explain` has so few digits that many results match it.",
        "unused-target": "A class in the target of `explain` cannot be compared, and is not used.",
        "target-not-met": (
            "No threshold reaches the requested precision, recall or false positives per image."
        ),
        "score-above-all": "No detection reaches the score threshold.",
        "ungrouped-image": "Some images are not in any group.",
        "unknown-group-image": "The table of groups lists images that are not scored.",
        "similar-groups": "Groups with nearly the same name are scored separately.",
        "missing-picture": "The file of an image is missing, so the image is not drawn.",
        "bad-picture": "An image cannot be read, and is not drawn.",
        "resized-picture": (
            "An image file does not have its annotated size, so the boxes are scaled when drawn."
        ),
        "missing-font": "No installed font has the characters of a name that is drawn.",
        # Ranked lists, classification and segmentation
        "one-class": "A ranked list has no positive items, or no negative items.",
        "imbalanced": "Negatives far outnumber positives, so the ROC curve looks too good.",
        "tied-scores": "The order of equal scores changes the result.",
        "hard-scores": "The scores are predicted labels, so the curves have only one point.",
        "ranked-backwards": "ROC-AUC is far below chance level, so the scores may be reversed.",
        "several-columns": "Several columns could be the score or the label.",
        "no-negatives": "VOC classification labels contain 0 (difficult) but no -1 (absent).",
        "class-without-results": "A class has no classification results file, so its AP is 0.",
        "repeated-score": (
            "An image has several classification scores, and only the last one counts."
        ),
        "unscored-image": "An image has no classification score, and is ranked last.",
        "unknown-image": "Masks of images outside the image set were not scored.",
        "absent-class": (
            "A class is in neither the ground-truth masks nor the predicted masks, and has no IoU."
        ),
        "class-list": "The class list for segmentation has no background class.",
        "only-void": "The ground-truth masks contain only one class and the void value.",
        # Submissions
        "other-entry": "The inputs seem to be for another year, image set or competition.",
        "not-voc-classes": "The classes of a submission are not VOC's.",
        "converted-boxes": (
            "Bounding boxes in a submission were converted to the benchmark's pixel frame."
        ),
        "spaced-id": "An image id contains a space, which the VOC devkit cannot read.",
        "file-name": "A file in a submission does not have the name that the server recommends.",
        "stray-file": "The archive contains a file that is not part of a submission.",
        "empty-file": "A results file in a submission is empty.",
        "no-palette": "Masks in a submission lack the VOC palette.",
        "partly-read": "A file has so many errors that it was not read to the end.",
        "unchecked-classes": "The category ids of a submission were not checked.",
        "unchecked-size": "The sizes of the masks in a submission were not checked.",
    },
}


def is_among(kind: str, kinds: Container[str]) -> bool:
    return kind in kinds or f"{kind.partition('-')[0]}-*" in kinds
