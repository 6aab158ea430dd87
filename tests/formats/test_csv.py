"""Tables of boxes."""

import re

import pytest

from tests.formats.samples import (
    FOUND,
    NAMES,
    OBJECTS,
    SIZES,
    assert_reads_the_scene,
    centred,
    csv_text,
    joined,
    refusal,
    voc_xml,
    write,
    xywh,
)
from voc_eval import load_ground_truth

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture(autouse=True)
def truth(scratch):
    write(voc_xml(OBJECTS, "gt"))


def table(header, cells):
    write({"det.csv": header + "".join(joined(*cells(*row), by=",") for row in FOUND)})
    return "det.csv"


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        (
            "Image ID,Label,Conf,Left (px),Top (px),Width,Height\n",
            lambda i, n, b, s: (i, n, s, *xywh(b)),
        ),
        (
            ",x1,y1,x2,y2,confidence,class,name,path\n",
            lambda i, n, b, s: (9, *b, s, NAMES.index(n), n, f"/d/{i}.png"),
        ),
        ("name,label,score,x0,y0,x1,y1\n", lambda i, n, b, s: (i, n, s, *b)),
        (
            "image_id,width,height,bbox,category,score\n",
            lambda i, n, b, s: (i, *SIZES[i], f'"{xywh(b)}"', n, s),
        ),
        ("file,class,x_center,y_center,w,h,score\n", lambda i, n, b, s: (i, n, *centred(i, b), s)),
        (
            "ImageID,LabelName,Score,XMin,XMax,YMin,YMax\n",
            lambda i, n, b, s: (i, n, s, *(b[k] / SIZES[i][k % 2] for k in (0, 2, 1, 3))),
        ),
        (
            '"file","class","xmin","ymin","xmax","ymax","score"\n',
            lambda i, n, b, s: (f'"{b[0]}"', i, n, *b, s),
        ),
        ("", lambda i, n, b, s: (f"{i}.jpg", *b, n, s)),
        ("Run 7,,,,,,\n", lambda i, n, b, s: (f"{i}.jpg", *b, s, n)),
    ],
)
def test_the_usual_columns(header, cells):
    assert_reads_the_scene(det=table(header, cells))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " | "),
        lambda text: text.replace(",", "  "),
        lambda text: "sep=;\n" + text.replace(",", ";").replace("0.", "0,"),
        lambda text: re.sub(r"0\.(\d+)", r'"0,\1"', text),
        lambda text: f"Boxes, run 7\n,,,,,,\n{text},,,,,,\n",
        lambda text: text.replace("\n", ",,\n"),
        lambda text: text.replace("img2", text.split("\n")[0] + "\nimg2"),
    ],
)
@pytest.mark.parametrize("name", ["det.csv", "det.txt"])
def test_as_spreadsheets_save_it(change, name):
    write({name: change(csv_text(FOUND))})
    assert_reads_the_scene(det=name)


def test_unknown_columns_need_the_flag():
    for header in ("", "bild,art,wert,a,b,c,d\n"):
        det = table(header, lambda image, name, box, score: (image, name, score, *box))
        assert "--det-columns" in refusal(det=det).remedy
        assert_reads_the_scene(det=det, det_columns="image,class,score,xmin,ymin,xmax,ymax")


def test_a_class_number_before_the_box_is_not_taken_for_a_coordinate():
    write({"gt.csv": "".join(joined(i, NAMES.index(n), *b, by=",") for i, n, b in OBJECTS)})
    assert refusal("gt.csv", []).kind == "columns"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('img1,cat,1,2,"1,234",40,0.5', "thousands"),
        ("img1,cat,1,2,30,40,0,5", "8 cells"),
        ("img1,cat,1,2,30", "empty"),
        ('img1,"cat,1,2,30,40,0.5\nimg1,cat,1,2,30,40,0.5', "quote"),
        ("img1,cat,1,2,30,40,", "no score"),
    ],
)
def test_a_doubtful_row_is_refused(row, cause):
    write({"det.csv": csv_text(FOUND) + row})
    error = refusal(det="det.csv")
    assert (error.line, cause in error.cause) == (7, True)


def test_flags_and_images_without_objects():
    header = "ImageID,LabelName,Confidence,XMin,XMax,YMin,YMax,IsGroupOf\n"
    write({"gt.csv": header + "a,/m/1,1,.1,.2,.1,.2,1\na,/m/1,1,.1,.3,.1,.2,-1\nb,,,,,,,\n"})
    truth = load_ground_truth("gt.csv")
    assert (truth.image_ids, truth.frame, truth.crowd.tolist()) == (
        ("a", "b"),
        "unit",
        [True, False],
    )


def test_a_padded_title_is_not_an_image_without_objects():
    write({"gt.csv": "Labels,,,,,\nb.jpg,,,,,\na.jpg,1,2,30,40,cat\nExported today\n"})
    truth = load_ground_truth("gt.csv")
    assert (truth.image_ids, truth.warnings[0].count) == (("b", "a"), 2)


@pytest.mark.parametrize("rows", [1, 20_000])
def test_the_comment_mark_is_a_class_too(rows):
    lines = "A,a.jpg,1,1,9,9\n" * rows + "#,a.jpg,20,10,60,50\n# B,a.jpg,1,1,9,9\n#,,,,,\n"
    write({"gt.csv": "class,image,xmin,ymin,xmax,ymax\n" + lines})
    truth = load_ground_truth("gt.csv")
    assert (sorted(truth.class_names), len(truth)) == (["#", "A"], rows + 1)
