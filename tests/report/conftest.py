import os
import shutil

import pytest

from tests.report.browser import offline_chromium, open_report


@pytest.fixture(scope="session")
def chromium():
    if not shutil.which("chromedriver"):
        give_up = pytest.fail if os.environ.get("BNGLOVE_REQUIRE_ALL") else pytest.skip
        give_up("install chromium and chromium-driver")

    with offline_chromium() as session:
        yield session


@pytest.fixture
def browse(chromium):
    """Open a page with the network off. The test fails if the page logs any error."""

    def browse(path):
        open_report(chromium, path)
        return chromium

    yield browse
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []
