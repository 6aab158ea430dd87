import gc
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from scripts.chromium import chromium, find_chromium
from tests.effort import rounds
from tests.training.support import needs
from voc_eval.cli.console import Terminal
from voc_eval.findings import InputError, Notice
from voc_eval.kinds import KINDS, is_among
from voc_eval.progress import Listener, listening

pytest.register_assert_rewrite("tests.formats.samples")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="fuzz in full, and run the slow tests")


def pytest_configure(config):
    # Containers set this, and each process that a test starts would then compile the package anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("VOC_EVAL_FUZZ", "1000" if config.getoption("slow") else "100")
    seeded = settings(derandomize=True, deadline=None, database=None, max_examples=rounds(100))
    settings.register_profile("seeded", seeded)
    settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage walks through all that was imported


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it runs with --slow")


class _Flags(Listener):
    spell_option = Terminal.spell_option


@pytest.fixture(autouse=True)
def options_as_flags():
    """Tests read remedies as the command words them. The next fixture gives Python's wording."""
    with listening(_Flags()):
        yield


@pytest.fixture
def options_as_keywords(options_as_flags):
    with listening(Listener()):
        yield


@pytest.fixture(autouse=True)
def declared_kinds(monkeypatch):
    """Fail any test that meets a finding which the table of kinds lacks."""
    undeclared = set()

    def watch(finding, *severities):
        make, declared = finding.__init__, {kind for s in severities for kind in KINDS[s]}

        def made(self, *arguments, **keywords):
            make(self, *arguments, **keywords)
            if not is_among(self.kind, declared):
                undeclared.add(self.kind)

        monkeypatch.setattr(finding, "__init__", made)

    watch(InputError, "usage", "error", "refusal")
    watch(Notice, "warning", "error", "refusal")  # the metric tolerates some errors
    yield
    assert undeclared <= {"odd", "own", "shared", "kind"}  # tests make these up


@pytest.fixture(scope="session")
def demo():
    return Path(__file__).parents[1] / "fixtures" / "demo"


@pytest.fixture(scope="module")
def browser():
    if os.environ.get("VOC_EVAL_TEST_EXTRAS") != "1":
        pytest.importorskip("playwright")
        if not find_chromium():
            pytest.skip("there is no chromium on the PATH")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """Ultralytics, which sends nothing, fetches nothing, and leaves this process as it was."""
    folder, torch = tmp_path_factory.mktemp("ultralytics"), needs("torch")
    needs("torchvision")
    environment, threads = dict(os.environ), torch.get_num_threads()
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
    open_image = Image.open  # its own installs a package when a file is damaged
    with np.printoptions():  # its import changes them, and our doctests print arrays
        ultralytics = needs("ultralytics")
    Image.open = open_image
    with pytest.MonkeyPatch.context() as patch:
        switches = [key for key, value in ultralytics.settings.items() if value is True]
        dict.update(ultralytics.settings, dict.fromkeys(switches, False))  # its own would save
        assert not ultralytics.settings["sync"] and not ultralytics.utils.ONLINE
        patch.setattr("ultralytics.data.utils.check_font", lambda font: None)  # it would download
        yield ultralytics
    torch.set_num_threads(threads)
    torch.use_deterministic_algorithms(False)  # a refused run leaves it on
    os.environ.clear()
    os.environ.update(environment)
