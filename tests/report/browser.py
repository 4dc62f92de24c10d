import shutil

from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait


def offline_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox refuses to start as root, as in containers.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1440,1100"):
        options.add_argument(f"--{flag}")
    session = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
    session.set_network_conditions(offline=True, latency=0, throughput=0)
    return session


def open_report(session, path):
    session.get(path.as_uri())
    is_ready = "return document.body.dataset.ready"
    WebDriverWait(session, 60, 0.02).until(lambda page: page.execute_script(is_ready))
