import random
from unittest import mock

import pytest

from tests.formats.fast.twins import ROUNDS, damaged, is_taken, some_number
from voc_eval.formats import voc_xml as general
from voc_eval.formats import voc_xml_scanner as fast
from voc_eval.io import limits

# Every tag that the general reader looks at, and some others. When it learns one, add it here.
WORDS = """angle annotation attributes bndbox cx cy deleted difficult filename h height name object
    objects polygon robndbox rotation size value w width x xmax xmin y ymax ymin
    part pose source Object NAME x:name""".split()  # noqa: SIM905
NAMES = ["cat", "dog", " cat ", "potted plant", "caf\u00e9", "cafe\u0301", "\n cat\n"]
STRAYS = [b"<!-- a -->", b"&amp;", b"&a;", b"<![CDATA[1]]>", b"]]>", b"<a/>", b"</a>", b' a="1"']
BOX = "<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
OBJECT = f"<object><name>cat</name>{BOX}</object>"


def odd_files(*contents):
    """Return the images that the scanner left to the general reader, or None if it declined."""
    read, odd = fast.read, set()

    def spy(*arguments):
        with mock.patch.object(general, "read", wraps=general.read) as general_read:
            try:
                return read(*arguments)
            finally:
                odd.update(*(call.args[0] for call in general_read.call_args_list))

    files = {f"{n}.xml": text for n, text in enumerate(contents)}
    with mock.patch.object(fast, "read", spy):
        return sorted(odd) if is_taken(fast, files, gt_format="voc-xml", gt_box="xyxy") else None


def taken(*contents):
    return odd_files(*contents) == []


def some_file(rng, oddness):
    space = rng.choice(["", "\n\t", "\r\n  "])

    def leaf(name, text):
        return f"<{name}>{text}</{name}>"

    def group(name, *children):
        children = list(children)
        if rng.random() < oddness:
            content = rng.choice(["", "45", "cat", BOX, OBJECT, leaf("name", "dog")])
            children.append(rng.choice([leaf(rng.choice(WORDS), content), rng.choice(children)]))
        if rng.random() < oddness:
            children.pop(rng.randrange(len(children)))
        rng.shuffle(children)
        return leaf(name, space + space.join(children) + space)

    def some_object():
        sides = [leaf(side, some_number(rng)) for side in ("xmin", "ymin", "xmax", "ymax")]
        return group(
            "object",
            leaf("name", rng.choice(NAMES)),
            leaf("difficult", rng.choice(["0", "1", "true", " 1 ", "Unspecified"])),
            rng.choice(["<pose/>", "<pose>Left</pose>", group("part", leaf("name", "head"), BOX)]),
            group("bndbox", *sides),
        )

    size = [leaf(name, rng.choice([0, 500, 375.5])) for name in ("width", "height", "depth")]
    root = group(
        "annotation",
        leaf("filename", rng.choice(["1.jpg", " 0.png ", "other.jpg", "1"])),
        group("source", leaf("annotation", "VOC"), "<flickrid/>"),
        group("size", *size),
        *(some_object() for _ in range(rng.randint(0, 3))),
    )
    return (rng.choice(["", "", '<?xml version="1.0" ?>\n']) + root + space).encode()


def test_fuzz(both_builds):
    rng, count = random.Random(1), 0
    for _ in range(ROUNDS):
        files = [some_file(rng, 0), damaged(rng, some_file(rng, 0.07), STRAYS)]
        count += taken(*rng.sample(files, 2))
    assert 0.15 * ROUNDS < count < 0.8 * ROUNDS


@pytest.mark.parametrize(
    "opening",
    [
        "<annotation>",
        '<annotation verified="yes"><path>C:\\a b\\1.jpg</path>',
        "\ufeff<?xml version='1.0' encoding='UTF-8'?>\r\n<annotation>",
        "<annotation><owner><name>Zo\u00eb</name></owner><segmented/>",
    ],
)
def test_what_tools_write_is_taken(small_pieces, opening):
    assert taken(f"{opening}{OBJECT * 3}</annotation>\n", "<annotation></annotation>")


def test_only_the_odd_file_goes_to_the_general_reader(small_pieces):
    texts = [f"<annotation>{comment}{OBJECT}</annotation>" for comment in ("", "<!-- a -->", "")]
    assert odd_files(*texts) == ["1"]


def test_the_demo_is_taken(small_pieces, demo):
    assert taken(*(path.read_bytes() for path in sorted(demo.rglob("Annotations/*.xml"))))


@pytest.mark.slow
def test_a_file_larger_than_the_first_read_is_read_whole(small_pieces):
    assert taken(f"<annotation>{OBJECT * 700}</annotation>")


@pytest.mark.parametrize(
    "contents",
    [
        [f"<annotation><source>{OBJECT}</source></annotation>"],
        [f"<annotation>{OBJECT}", "</annotation>"],
        [b"<annotation><folder>\xff</folder></annotation>"],
        ["<annotation><source><a></b></source></annotation>"],
        ["<annotation></annotation>\0<annotation></annotation>"],
        ["<annotation></annotation>\0<annotation></annotation>", ""],
        ['<?xml version="1.0" encoding="latin-1"?><annotation></annotation>'],
        [f"<annotation><source>{'<a>' * 300}{'</a>' * 300}</source></annotation>"],
        [f"<annotation>{'<object></object>' * 99}</annotation>"],
    ],
)
def test_other_forms_are_left_alone(both_builds, contents):
    assert not taken(*contents)


@pytest.mark.parametrize("tags", ["<a/>", "<a></a>"])
def test_a_million_empty_tags_are_left_to_be_refused(small_pieces, tags):
    junk = tags * (limits.FREE_ITEMS // tags.count("<"))
    assert not taken(f"<annotation><source>{junk}</source></annotation>")
