import shutil

from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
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


def texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
    return page.execute_script(script, selector)


def labels(page):
    return texts(page, "#map .textpoint text")


def trace(page, name):
    return page.execute_script(
        "return document.getElementById('map').data.find(t => t.name == arguments[0])", name
    )


def until(page, condition):
    WebDriverWait(page, 20, 0.05).until(lambda _: condition())


def search(page, word):
    box = page.find_element(By.ID, "search")
    box.clear()
    box.send_keys(word, Keys.ENTER)
