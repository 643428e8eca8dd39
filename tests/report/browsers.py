"""Chromium and Firefox, kept off the network, and what a reader does in them."""

import contextlib
import os

from selenium import webdriver
from selenium.webdriver import ActionChains

from tests.servers import program, wait_for

DESKTOP, PHONE = (1280, 900), (390, 800)

_CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000"
)
_COARSE_POINTER = 1
# It notes errors, and lets a live view refresh five times as often.
_BEFORE_EACH_PAGE = """() => {
    const wait = setTimeout;
    window.setTimeout = (call, delay, ...rest) => wait(call, delay === 5000 ? 1000 : delay, ...rest);
    window.errors = [];
    addEventListener("error", (event) => errors.push(event.message));
    addEventListener("unhandledrejection", (event) => errors.push(`${event.reason}`));
    addEventListener("securitypolicyviolation", (event) => errors.push(event.violatedDirective));
}"""


@contextlib.contextmanager
def chromium(size=DESKTOP):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*_CHROMIUM_FLAGS.split(), *["--no-sandbox"] * as_root]:
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    if size == PHONE:
        metrics = {"width": size[0], "height": size[1], "pixelRatio": 1, "touch": True}
        options.add_experimental_option("mobileEmulation", {"deviceMetrics": metrics})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": f"({_BEFORE_EACH_PAGE})()"})
        yield browser


@contextlib.contextmanager
def firefox(size=DESKTOP):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("--headless")
    options.enable_bidi = True
    options.set_preference("network.dns.disabled", True)
    if size == PHONE:
        options.set_preference("dom.w3c_touch_events.enabled", 1)
        options.set_preference("ui.allPointerCapabilities", _COARSE_POINTER)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as browser:
        browser.script.pin(_BEFORE_EACH_PAGE)
        viewport = {"width": size[0], "height": size[1]}  # its window cannot be as narrow as a phone
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=viewport)
        yield browser


def visit(browser, url):
    """Returns once the charts are drawn."""
    browser.get("about:blank")
    browser.get(url)
    wait_for(lambda: browser.find_elements("css selector", "body[data-ready]"))


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.firstChild?.textContent ?? '')"
    return browser.execute_script(script, selector)


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def in_view(browser, selector):
    element = find(browser, selector)
    browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
    return element


def assert_quiet(browser, *allowed):
    """No error, no element made of a user's text, and no request but these."""
    assert browser.execute_script("return errors") == []
    assert texts(browser, "img, main b, dialog b, svg a") == []
    asked = browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert {url for url in asked if not url.startswith("data:")} == {*allowed}
