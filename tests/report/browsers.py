"""Chromium, kept off the network."""

import contextlib
import os

from selenium import webdriver

from tests.servers import program, wait_for

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000"
)


@contextlib.contextmanager
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_FLAGS.split(), *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        yield browser


def visit(browser, url):
    """Returns once the charts are drawn."""
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)  # reading a log empties it
    browser.get(url)
    wait_for(lambda: browser.find_elements("css selector", "body[data-ready]"), 30)
