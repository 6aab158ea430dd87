import pytest

import voc_eval


@pytest.fixture(scope="session")
def poor(demo):
    return voc_eval.evaluate(demo / "dataset", demo / "poor")


@pytest.fixture(scope="session")
def good(demo):
    return voc_eval.evaluate(demo / "dataset", demo / "good")


@pytest.fixture
def show(browser, tmp_path):
    """Open a report from its file. The test fails if the page logs, raises or fetches anything."""
    opened, trouble = [], []

    def show(report, **settings):
        report.save(path := tmp_path / f"{len(opened)}.html")
        opened.append(page := browser.new_page(**settings))
        page.set_default_timeout(20_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        own = (path.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield show
    for page in opened:
        page.close()
    assert trouble == []
