import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait


@pytest.fixture(scope="session")
def chromium():
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        give_up = pytest.fail if os.environ.get("BNGLOVE_REQUIRE_BROWSER") else pytest.skip
        give_up("install chromium and chromium-driver")

    options = webdriver.ChromeOptions()
    options.binary_location = browser
    # Chromium's sandbox refuses to start as root, as in containers.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1440,1100"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        session.set_network_conditions(offline=True, latency=0, throughput=0)
        yield session


@pytest.fixture
def browse(chromium):
    """Open a page with the network off. The test fails if the page logs any error."""

    def browse(path):
        chromium.get(path.as_uri())
        is_ready = "return document.body.dataset.ready"
        WebDriverWait(chromium, 60, 0.05).until(lambda page: page.execute_script(is_ready))
        return chromium

    yield browse
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []
