"""VOC XML and CVAT XML."""

import re
from pathlib import Path

import pytest

from tests.formats.samples import refusal, rows, write, xml_object
from voc_eval import InputError, load_ground_truth

pytestmark = pytest.mark.usefixtures("scratch")


def one(body, **options):
    write({"gt/a.xml": body if isinstance(body, bytes) else f"<annotation>{body}</annotation>"})
    return [row[1:] for row in rows(load_ground_truth("gt", **options))]


CAT = xml_object("cat", (1, 2, 30, 40))


@pytest.mark.parametrize(
    "body",
    [
        re.sub(r"</?\w+", lambda tag: tag[0].upper(), CAT),
        CAT.replace("<object>", '<object xmlns="urn:voc">'),
        f"<objects>{CAT}</objects>",
        CAT.replace(">cat<", ">\n c<!-- sure? -->at\n<").replace(">30<", "> 30,0 <"),
        '<object><bndbox ymax="40" xmax="3e1" ymin="2" xmin="1"/>'
        "<name><![CDATA[cat]]></name></object>",
        f"<path>C:\\R&D\\a.jpg</path>{CAT}",
        f"<annotation><folder>图片</folder>{CAT}</annotation>".encode("gbk"),
        f'\n<?xml version="1.0" encoding="utf-16"?><annotation>{CAT}</annotation>'.encode(),
    ],
)
def test_the_forms_of_one_object(body):
    assert one(body) == [("cat", (1, 2, 30, 40))]


def test_a_class_name_needs_its_encoding_declared_or_given():
    text = f"<annotation>{xml_object('猫', (1, 2, 3, 4))}</annotation>"
    assert one(f'<?xml version="1.0" encoding="GBK"?>{text}'.encode("gbk"))[0][0] == "猫"
    assert one(text.replace("猫", "狗").encode("gbk"), encoding="gbk")[0][0] == "狗"
    assert "--encoding" in refusal(det=[]).remedy


ANGLE = "<name>rotation</name><value>36.86989764584402</value>"  # its sine is 0.6
TURNED = f"<attributes><attribute>{ANGLE}</attribute></attributes>"
BOX = CAT[CAT.index("<bndbox>") : CAT.index("</object>")]


@pytest.mark.parametrize(
    ("body", "kind", "repaired"),
    [
        (xml_object("dog", (30, 2, 10, 40)), "inside-out", [(10, 2, 30, 40)]),
        (xml_object("dog", (10, 20, 30, 30), TURNED), "rotated-box", [(9, 15, 31, 35)]),
        (xml_object("dog", (5, 6, 7, 8), BOX), "multiple-boxes", [(1, 2, 30, 40), (5, 6, 7, 8)]),
        (xml_object("dog", (1, "NaN", 3, 4)), "not-finite", None),
        (xml_object("dog", (1, "", 3, 4)), "bad-number", None),
        (xml_object("", (1, 2, 3, 4)), "no-class", None),
        ("<object><name>dog</name></object>", "no-box", None),
    ],
)
def test_bad_objects_are_refused_skipped_or_repaired(body, kind, repaired):
    assert one(CAT + body, bad_boxes="skip") == [("cat", (1, 2, 30, 40))]
    assert load_ground_truth("gt", bad_boxes="skip").skipped == {kind: 1}
    error = refusal(det=[])
    assert (error.kind, Path(error.file).name, error.line) == (kind, "a.xml", 2)
    if repaired:
        assert one(body, bad_boxes="repair") == [("dog", box) for box in repaired]
    else:
        assert refusal(det=[], bad_boxes="repair").kind == kind


def test_an_unclear_difficult_flag_is_refused():
    with pytest.raises(InputError, match="difficult is 'maybe'"):
        one(xml_object("cat", (1, 2, 3, 4), "<difficult>maybe</difficult>"))


def test_cvat_shapes():
    shapes = """<tag label="day"/><polygon label="a" points="5,9;1,2;7,3"/>
        <ellipse label="b" cx="10" cy="10" rx="4" ry="2"/>
        <box label="c" xtl="1" ytl="2" xbr="3" ybr="4" rotation="0.00">
        <attribute name="difficult">true</attribute></box>"""
    write({"gt.xml": f'<annotations><image name="x.png">{shapes}</image></annotations>'})
    truth = load_ground_truth("gt.xml")
    assert truth.boxes.tolist() == [[1, 2, 7, 9], [6, 8, 14, 12], [1, 2, 3, 4]]
    assert (truth.difficult.tolist(), truth.warnings[0].count) == ([False, False, True], 2)
    write({"gt.xml": Path("gt.xml").read_text().replace("0.00", "12")})
    assert refusal("gt.xml", []).kind == "rotated-box"


def test_cvat_tracks_list_every_frame():
    box = '<box frame="{}" outside="{}" xtl="1" ytl="2" xbr="3" ybr="4"/>'
    meta = "<meta><task><start_frame>0</start_frame><stop_frame>2</stop_frame></task></meta>"
    track = f'<track label="car">{box.format(1, 0)}{box.format(2, 1)}</track>'
    write({"gt.xml": f"<annotations>{meta}{track}</annotations>"})
    truth = load_ground_truth("gt.xml")
    assert (len(truth.image_ids), truth.image_ids[truth.image[0]], len(truth)) == (
        3,
        "frame_000001",
        1,
    )


def test_objects_are_read_wherever_they_stand_unless_deleted():
    points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(1, 1), (9, 1), (9, 9)])
    deleted = f"<object><name>fox</name><deleted>1</deleted><polygon>{points}</polygon></object>"
    thin, wrapped = xml_object("cat", (5, 1, 5, 9)), xml_object("dog", (1, 1, 9, 9))
    write({"gt/a.xml": f"<annotation>{thin}{deleted}<objects>{wrapped}</objects></annotation>"})
    truth = load_ground_truth("gt")
    assert (truth.class_names, truth.warnings) == (("cat", "dog"), ())
