"""Archives, and the limits on all input."""

import gzip
import io
import os
import shutil
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from tests.formats.samples import (
    DETECTION_WRITERS,
    FOUND,
    OBJECTS,
    SIZES,
    assert_reads_the_scene,
    coco_document,
    csv_text,
    pictures,
    refusal,
    voc_results,
    voc_xml,
    write,
    xml_object,
    yolo,
)
from voc_eval import load_ground_truth
from voc_eval.loading.folders import open_source

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture(autouse=True)
def truth(scratch):
    write(voc_xml(OBJECTS, "gt"))


def tar_with(*extra):
    members = [
        (tarfile.TarInfo(name), text.encode())
        for name, text in voc_results(FOUND, "results").items()
    ]
    with tarfile.open("upload.tar.gz", "w:gz") as archive:
        for member, data in (*members, *extra):
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return "upload.tar.gz"


def refusal_within(megabytes, *sides):
    tracemalloc.start()
    try:
        error = refusal(*sides)
        assert tracemalloc.get_traced_memory()[1] < megabytes << 20
    finally:
        tracemalloc.stop()
    return error


@pytest.mark.parametrize("packing", ["zip", "gztar"])
@pytest.mark.parametrize("writer", DETECTION_WRITERS)
def test_an_archive_reads_like_its_folder_and_is_not_unpacked(writer, packing):
    write(writer(FOUND, "det/run 1"))
    sides = [shutil.make_archive(side, packing, ".", side) for side in ("gt", "det")]
    shutil.rmtree("gt"), shutil.rmtree("det")
    assert_reads_the_scene(*sides)
    assert len(list(Path().iterdir())) == 2


def test_a_gzipped_file_and_an_upload_without_extension():
    write({"boxes.csv.gz": gzip.compress(csv_text(FOUND).encode())})
    assert_reads_the_scene(det="boxes.csv.gz")
    assert_reads_the_scene(det=Path(tar_with()).rename("upload"))


@pytest.mark.parametrize(
    "name",
    [
        "../out.txt",
        "/tmp/out.txt",
        "C:\\out.txt",
        "a/../../b.txt",
        "results/comp4_det_test_cat.txt",
    ],
)
def test_paths_that_lead_out_or_repeat_are_refused(name):
    assert refusal(det=tar_with((tarfile.TarInfo(name), b""))).kind == "unsafe-archive"


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_are_refused(kind):
    member = tarfile.TarInfo("results/comp4_det_test_cow.txt")
    member.type, member.linkname = kind, "../gt/img1.xml"
    assert refusal(det=tar_with((member, b""))).kind == "unsafe-archive"


def test_a_link_in_a_zip_is_refused():
    with zipfile.ZipFile("det.zip", "w") as archive:
        member = zipfile.ZipInfo("comp4_det_test_cat.txt")
        member.external_attr = 0o120777 << 16
        archive.writestr(member, "../gt/img1.xml")
    assert refusal(det="det.zip").kind == "unsafe-archive"


@pytest.mark.slow
def test_bombs_are_refused_without_being_expanded():
    filling = b" " * (90 << 20)
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("comp4_det_test_cat.txt", filling)
    assert refusal_within(10, "gt", "bomb.zip").kind == "limit"
    assert refusal_within(10, "gt", tar_with((tarfile.TarInfo("a.txt"), filling))).kind == "limit"
    header = tarfile.TarInfo("header")
    header.type = tarfile.XHDTYPE
    assert refusal_within(10, "gt", tar_with((header, filling))).kind == "limit"


def test_a_cut_archive_is_refused():
    whole = Path(tar_with()).read_bytes()
    for size in (0, 20, len(whole) // 2, len(whole) - 3):
        write({"cut.tar.gz": whole[:size]})
        assert refusal(det="cut.tar.gz").kind == "bad-archive"


def test_endless_lines_and_huge_files_are_refused_unread():
    write({"det/comp4_det_test_cat.txt": b"1" * (60 << 20), "huge.json": "[{"})
    assert refusal_within(20).kind == "limit"
    os.truncate("huge.json", 3 << 30)
    assert refusal_within(20, "gt", "huge.json").kind == "limit"


@pytest.mark.slow
def test_deep_nesting_is_refused():
    write({"deep.json": "[" * 200_000, "deep.yaml": "[" * 3000} | yolo(FOUND, "det", listed=False))
    assert refusal(det="deep.json").kind == "limit"
    assert refusal(classes="deep.yaml").kind == "limit"
    write({"gt/img1.xml": "<annotation>" + "<a>" * 100_000})
    assert refusal().kind == "bad-xml"


def test_entities_are_never_expanded():
    write({"secret.txt": "cat"} | voc_results(FOUND, "det"))
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in ('<!ENTITY e9 SYSTEM "secret.txt">', f'<!ENTITY e0 "ha">{laughs}'):
        body = xml_object("&e9;", (1, 2, 3, 4))
        write({"gt/img1.xml": f"<!DOCTYPE a [{entities}]><annotation>{body}</annotation>"})
        assert refusal_within(10).kind == "bad-xml"


def test_huge_ids_allocate_nothing_huge():
    ids = (10**30, 2**63, 2**53 + 1), (10**18, 10**18 + 1)
    write(
        {
            "gt.json": coco_document(OBJECTS, *ids),
            "det.json": coco_document(FOUND, *ids)["annotations"],
        }
    )
    assert_reads_the_scene("gt.json", "det.json")
    write({"labels/a.txt": f"{10**17} .5 .5 .1 .1"})
    assert load_ground_truth("labels").class_names == (str(10**17),)


@pytest.mark.parametrize(
    ("name", "filling"),
    [("det_test_cat.txt", b"\n"), ("det_test_cat.txt", b"no box here\n"), ("det.json", b"[],")],
)
def test_files_of_next_to_nothing_are_refused_early(name, filling):
    write({name: b"[" + filling * (1_500_000 if len(filling) < 4 else 2000)})
    error = refusal_within(40, "gt", name)
    assert (error.line, "right file" in error.remedy) == (None, True)


@pytest.mark.parametrize("packing", ["zip", "tar"])
def test_pictures_are_measured_as_they_pass_and_not_kept(packing):
    write(yolo(OBJECTS, "set/labels") | voc_results(FOUND, "det"))
    Path("set/images").mkdir()
    for name, size in SIZES.items():  # the size follows a long header
        Image.new("L", size).save(f"set/images/{name}.jpg", icc_profile=os.urandom(300_000))
    source = shutil.make_archive("set", packing, "set")
    assert_reads_the_scene(source)
    assert {file.data for file in open_source(source).having(".jpg")} == {b""}


def test_a_huge_picture_is_measured_and_pillows_limit_stays(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    write(yolo(OBJECTS, "labels") | voc_results(FOUND, "det"))
    pictures("images")
    assert_reads_the_scene("labels")
    assert Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
@pytest.mark.parametrize("tar", [False, True])
def test_gzip_through_a_pipe(tar):
    ours, theirs = os.pipe()
    os.write(
        theirs, Path(tar_with()).read_bytes() if tar else gzip.compress(csv_text(FOUND).encode())
    )
    os.close(theirs)
    assert_reads_the_scene(det=f"/dev/fd/{ours}")
    os.close(ours)
