"""The manual's links, options, examples and generated pages. The training page runs its own."""

import doctest
import re
import subprocess
import sys

import pytest

import voc_eval
from scripts import reference_pages
from scripts.doc_examples import PAGES, ROOT, blocks, run_commands, save_files
from tests.effort import some
from tests.training.support import needs
from voc_eval.cli import commands
from voc_eval.dataset.boxes import to_corners
from voc_eval.dataset.pairing import pair
from voc_eval.formats.registry import FORMATS
from voc_eval.loading.load import load_pair

STALE = "Run `python -m scripts.update_docs`, and read the change."
SHOWING_OUTPUT = [page for page in PAGES if blocks(page, "console") or blocks(page, "pycon")]
OTHERS = [
    page
    for page in PAGES
    if page not in SHOWING_OUTPUT
    and page.stem != "training"
    and re.search(r"^(voc-eval .*fixtures/|```python)", page.read_text("utf-8"), re.M)
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [*SHOWING_OUTPUT, *some(OTHERS)], ids=name_of)
def test_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    save_files(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert run_commands(page) == page.read_text("utf-8"), STALE
    for program in blocks(page, "python"):
        exec(program, {})
    session = "\n".join(blocks(page, "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, page.name, str(page), 0)
    assert not doctest.DocTestRunner(verbose=False).run(examples).failed


@pytest.mark.parametrize("path", reference_pages.PAGES, ids=name_of)
def test_generated_pages_are_up_to_date(path):
    assert path.read_text("utf-8") == reference_pages.PAGES[path](), STALE


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=name_of
)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_first_page_links_to_every_other():
    index = ROOT / "docs/index.md"
    linked = {index.parent / file for file in re.findall(r"\]\((.*?)\)", index.read_text("utf-8"))}
    assert set(PAGES[1:]) - linked == {index}


def test_the_written_pages_name_only_options_that_exist():
    real = {"--help", "--version"}
    for name in commands.list_commands(None):
        real.update(*(parameter.opts for parameter in commands.get_command(None, name).params))
    for page in PAGES:
        text = re.sub(r"(?:python |pytest |mkdocs ).*", "", page.read_text("utf-8"))
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text)) - real == set(), page


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"wider-face"}))  # which is binary
def test_each_format_has_a_sample_that_reads(name, tmp_path):
    page = (ROOT / "docs/reference/formats.md").read_text("utf-8")
    file, side, text = re.search(rf'title="(\S+) \({name}, (\w+)\)"\n(.*?)```', page, re.S).groups()
    (tmp_path / file).write_text(text)
    own = {"wider-results": "face", "crowdhuman": "person"}.get(name, "cat")
    (tmp_path / "other.csv").write_text(f"image,class,score,x1,y1,x2,y2\na,{own},1,20,10,60,50\n")
    sides = [tmp_path / file, tmp_path / "other.csv"][:: 1 if side == "GT" else -1]
    options = {"classes": {0: "cat", 1: "cat"}, "image_size": "200x100"}
    for loaded in pair(*load_pair(*sides, **options)):
        assert to_corners(loaded.boxes, loaded.frame).round(9).tolist() == [[20, 10, 60, 50]]
        assert loaded.class_names == (own,)


def test_the_worked_example_has_the_products_numbers(tmp_path):
    page = ROOT / "docs/explanation/map.md"
    text = page.read_text("utf-8")
    save_files(page, tmp_path)
    paths = tmp_path / "truth.csv", tmp_path / "detections.csv"
    result = voc_eval.evaluate(*paths)
    curve, matches = voc_eval.class_curves(result)["cat"], result.matches()

    rows = [row.split(" | ") for row in re.findall(r"^\| \d \| (.*) \|$", text, re.M)]
    scores, overlaps, outcomes, *rates = zip(*rows, strict=True)
    columns = [result.detections.score, matches.overlap, curve.precision, curve.recall]
    columns.append(curve.interpolated)
    for shown, values in zip([scores, overlaps, *rates], columns, strict=True):
        assert list(shown) == [f"{value:.2f}" for value in values]
    true = matches.outcome == voc_eval.Outcome.TRUE_POSITIVE
    assert [outcome.startswith("TP") for outcome in outcomes] == true.tolist()

    sums = re.findall(r"^([\w-]+) AP = (.*) = ([\d.]+)$", text, re.M)
    assert [rule for rule, _, _ in sums] == ["11-point", "all-point", "101-point"]
    for rule, formula, shown in sums:
        value = voc_eval.evaluate(*paths, ap=rule).map
        assert eval(formula.replace("\N{MULTIPLICATION SIGN}", "*")) == pytest.approx(value)
        assert shown == f"{value:.4f}"


@pytest.mark.slow
def test_the_site_is_searched_from_disk_without_the_network(browser, tmp_path):
    needs("mkdocs")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True)
    page, asked = browser.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "explanation/map.html").as_uri())
    page.locator(".md-search__input").press_sequentially("bounding box")
    page.locator(".md-search-result__link[href*='glossary.html']").first.wait_for(state="attached")
    assert [url for url in asked if not url.startswith(("file:", "data:"))] == []
