from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.formats.samples")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("slow"):
        pytest.skip("it runs with --slow")


@pytest.fixture(scope="session")
def demo():
    return Path(__file__).parents[1] / "fixtures" / "demo"
