"""Why nothing in a source can be read. This words a refusal, and never picks a reading."""

import re
from collections import Counter
from collections.abc import Sequence

from ..findings import InputError, Phrase, Place
from ..formats.column_map import columns_remedy
from ..formats.context import ReadContext
from ..formats.registry import JSON, TABLE
from ..formats.results_names import is_classification
from ..formats.sample import Sample
from ..io.files import Source

_BINARY = (".xlsx", ".xls", ".ods", ".pkl", ".npy", ".npz", ".pt", ".parquet")
_CONVERT = (
    "Save the boxes as a table with the columns image, class, xmin, ymin, xmax, ymax and, for "
    "detections, score."
)
_NUMBER = r"\s*-?[\d.]+\s*"
_MOT = rf"(?:\d+,\s*(?:-1(?:,{_NUMBER}){{5}}|-?\d+(?:,{_NUMBER}){{7,8}})\n)"

# Layouts that have no reader: a pattern that their first lines match, and what to give instead.
_UNREAD = {
    "darknet's terminal log": (r"(?s).*: Predicted in \d", "Add -out result.json to its command."),
    "keras-yolo's list, with several boxes on a line": (
        r"(?s).*\.[a-zA-Z]{3,4} (-?\d+,){4}\d+\s",
        _CONVERT,
    ),
    "a Kaggle submission, with a PredictionString": (r"(?i).*\bPredictionString\b", _CONVERT),
    "WIDER FACE's text, with the name, count and boxes of many images": (
        r"[^\s#]+\s*\n\d+\s*\n",
        "As the ground truth, give the folder with wider_hard_val.mat, because only those files "
        "have the difficulty levels. For detections, write one results file per image.",
    ),
    "a SageMaker manifest": (r'\{.*"source-ref"\s*:', _CONVERT),
    "MegaDetector's output": (r'(?s)\{(?=.*"file"\s*:)(?=.*"detections"\s*:)', _CONVERT),
    "darkflow's JSON, with topleft and bottomright": (r'(?s)\[.*"topleft"\s*:', _CONVERT),
    "the output of MMPose's inferencer": (
        r'(?s)\[.*"keypoint_scores"\s*:',
        "Save COCO results, with the outfile_prefix of its CocoMetric.",
    ),
    "VIA's CSV export": (r".*\bregion_shape_attributes\b", "Export it from VIA as JSON."),
    "Label Studio's JSON-MIN or CSV export": (
        r'(?s).*"(rectangle|polygon|ellipse)labels""?\s*:',
        "Export it from Label Studio as JSON.",
    ),
}


def known_unread(sample: Sample) -> InputError | None:
    """Return the refusal of a layout that is known, and is not read."""
    context, text = sample.context, sample.text[:8192].replace("\r", "")
    if context.column_order or context.format:
        return None
    place = Place(sample.file.label)
    if sample.alone and re.match(_MOT + "{2}", text):
        rest = ",-" * (text.partition("\n")[0].count(",") - 6)
        cells = text.partition("\n")[0].split(",")
        layout, score = "MOTChallenge's layout", "score" if context.is_detections else "-"
        if len(cells) == 10 and cells[7].strip().isdigit():
            layout, rest = "VisDrone's layout for videos", ",class,-,-"
        remedy = Phrase(
            "Give {:image,-,x,y,w,h,{}{}}{}.",
            context.option("columns"),
            score,
            rest,
            "" if context.is_detections else ", and remove the rows whose flag is 0",
        )
        return place.error("unknown-format", f"this looks like {layout}", remedy)
    for name, (pattern, instead) in _UNREAD.items():
        if re.match(pattern, text):
            return place.error("unknown-format", f"this is {name}, which is not supported", instead)
    return None


def refusal(source: Source, samples: Sequence[Sample], context: ReadContext) -> InputError:
    whole = Place(source.name)
    if any(map(is_classification, source.files)):
        cause = "it contains classification results, not bounding boxes"
        return whole.error("unknown-format", cause, "Use voc-eval classify.")
    if source.single and (suffix := source.files[0].suffix) in _BINARY:
        cause = f"{suffix} files are not supported"
        return whole.error("unknown-format", cause, "Save the boxes as CSV or JSON.")
    for sample in samples[:20]:
        if error := known_unread(sample) or _fault(sample):
            return error
    counts = Counter(file.suffix or "other" for file in source.files)
    held = ", ".join(f"{count:,} {suffix}" for suffix, count in counts.most_common(4))
    what = context.format or ("detections" if context.is_detections else "annotations")
    cause = f"no {what} were found among its files ({held})" if held else "it contains no files"
    if source.single:
        cause = f"it contains no {what} in a known format"
    remedy = "Check the path, or give the format with {}."
    if 2 * counts[".png"] > len(source.files):
        remedy += " For masks, use voc-eval segment, or submit with {competition:comp5} or comp6."
    return whole.error("unknown-format", cause, Phrase(remedy, context.option("format")))


def _fault(sample: Sample) -> InputError | None:
    """Damage is a truer cause than an unknown format, so the file is parsed."""
    from ..io.json_text import parse_json
    from ..io.text import read_lines
    from ..io.xml_tree import Parser

    file, context, place = sample.file, sample.context, Place(sample.file.label)
    if sample.suffix == ".xml":
        Parser(context.options.encoding).parse(file)
    elif sample.suffix in JSON and (sample.named or not sample.is_blank):
        parse_json(file.read(), file.label, context.options.encoding)
        keys = ", ".join(sorted(sample.keys)[:8])
        side = "detections" if context.is_detections else "ground truth"
        cause = f"this JSON is not in any supported format for {side}"
        return place.error("unknown-format", f"{cause} (keys: {keys})" if keys else cause, _CONVERT)
    elif sample.suffix in TABLE and (sample.named or sample.box_rows):
        read_lines(file, context.options.encoding)
        cause = (
            "the table has no header with known column names, and its columns are not "
            "path,x1,y1,x2,y2,class"
        )
        return Place(file.label, 1).error("columns", cause, columns_remedy(context))
    elif sample.named:
        read_lines(file, context.options.encoding)
    return None
