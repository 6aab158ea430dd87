import pytest

from voc_eval import GroundTruth, InputError
from voc_eval.analysis.diagnose.subsets import load_groups

TRUTH = GroundTruth(
    image_ids=["001", "002", "003"],
    file_names=["a.jpg", "b.jpg", "c.jpg"],
    class_names=[],
    image=[],
    label=[],
    boxes=[],
)


@pytest.fixture
def read(tmp_path):
    def read(source, encoding=None):
        if not isinstance(source, dict):
            data, source = source, tmp_path / "groups.csv"
            source.write_bytes(data.encode() if isinstance(data, str) else data)
        groups, notices = load_groups(source, TRUTH, encoding)
        return {name: images.tolist() for name, images in groups.items()}, notices

    return read


@pytest.mark.parametrize(
    "source",
    [
        "image,group\n001,photo\n002,night\n003,photo\n",
        "001,photo\n002,night\n003,photo\n",  # "photo" is also a name for the image column
        "001 photo\n002 night\n003 photo\n001 photo\n",
        "\ufeffSource;File name\r\nphoto;a.jpg\r\nnight;b.jpg\r\n\r\nphoto;c.jpg\r\n",
        ",image_id,kind\n0,1,photo\n1,2,night\n2,3,photo\n",
        {"001": "photo", 2: ["night"], "003": {"photo"}},
    ],
)
def test_forms_of_one_grouping(read, source):
    assert read(source) == ({"photo": [0, 2], "night": [1]}, ())


def test_several_columns_are_several_groupings(read):
    groups, _ = read("image,light,rain\n001,day,1\n002,night,\n003,day,0\n")
    assert list(groups.items()) == [
        ("light=day", [0, 2]),
        ("light=night", [1]),
        ("rain=1", [0]),
        ("rain=0", [2]),
    ]


def test_another_encoding(read):
    data = "image,group\n001,\u00e9t\u00e9\n".encode("cp1252")
    assert read(data, "cp1252")[0] == {"\u00e9t\u00e9": [0]}


def test_images_on_one_side_only_are_reported(read):
    groups, (unknown, ungrouped) = read("image,group\n001,day\n002,\n777,night\n")
    assert groups == {"day": [0]}
    assert "line 4: '777'" in str(unknown)
    assert ungrouped.examples == ("002", "003")


def test_names_that_may_be_slips_are_reported(read):
    groups, (notice,) = read("001,night\n002,Night.\n003,day\n")
    assert (len(groups), notice.examples) == (3, ("'night' and 'Night.'",))


def test_a_missing_value_in_a_mapping_is_no_group(read):
    assert read({"001": 7, "002": None, "003": float("nan")})[0] == {"7": [0]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no image has a group"),
        ("image\n001\n", "no image has a group"),
        ({}, "no image has a group"),
        ("001\n002\n", "line 1: .* must have exactly two columns"),
        ("001,day,dry\n", "line 1: .* must have exactly two columns"),
        (
            "day,001\nnight,002\n",
            "line 1: none of the listed images, such as 'day', is in the ground truth.*such as "
            "'001'",
        ),
        ("image,group\nx/a.jpg,day\ny/a.jpg,night\n", "line 3: .* matches several images"),
    ],
)
def test_refusals(read, source, message):
    with pytest.raises(InputError, match=message):
        read(source)
