import json
import re
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import requests
from selenium.webdriver import ActionChains, Keys

from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.configure import load_config
from monitor.runtime.live.status import Status
from monitor.server.app import application
from monitor.server.http import serve
from monitor.server.live_view import view_routes
from monitor.sources.tables import TableSource
from tests.report.browsers import chromium, visit
from tests.report.pages import MARKUP, SHOP, shop, words
from tests.servers import free_address, wait_for


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def time_range(browser):
    return [*map(pd.Timestamp, browser.execute_script("return document.querySelector('.plot').layout.xaxis.range"))]


def zoom(browser):
    ActionChains(browser).drag_and_drop_by_offset(find(browser, ".nsewdrag"), 200, 0).perform()
    wait_for(find(browser, ".reset").is_displayed, 10)


def assert_quiet(browser, *allowed):
    """No error, no element made of a user's text, and no request but these."""
    assert browser.get_log("browser") == []
    assert texts(browser, "img, main b, dialog b, svg a") == []
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    asked = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {url for url in asked if not url.startswith("data:")} == {*allowed}


def test_a_replays_report_zooms_sorts_searches_and_opens_incidents(browser, cli, config_file):
    shop().to_csv("shop.csv", index=False)
    cli("replay", "shop.csv", "-c", config_file(SHOP), "--report", "report.html")
    visit(browser, url := Path("report.html").resolve().as_uri())
    assert "sum of 金额 per min" in texts(browser, ".annotation-text")
    whole = time_range(browser)
    assert whole[0] < pd.Timestamp("2026-03-18") < whole[1]

    marker = browser.execute_script(
        """const plot = document.querySelector('.plot'), holds = (text) => text.includes('店');
        const trace = plot.data.findLastIndex((each) => each.hovertext?.some(holds));
        const drawn = [...plot.querySelectorAll('.trace.scatter')].find((g) => g.__data__[0].trace.index == trace);
        return drawn.querySelectorAll('.point')[plot.data[trace].hovertext.findIndex(holds)]"""
    )
    ActionChains(browser).move_to_element(marker).perform()
    assert MARKUP in "".join(wait_for(lambda: texts(browser, ".hovertext"), 10))
    ActionChains(browser).click().perform()
    assert wait_for(lambda: find(browser, "#incident-name").text, 10) == f"card {MARKUP}"
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()

    zoom(browser)
    assert whole[0] < time_range(browser)[0] < time_range(browser)[1] < whole[1]
    find(browser, ".reset").click()
    wait_for(lambda: time_range(browser) == whole, 10)

    for descending in (True, False, True):
        find(browser, ".incidents th.number").click()
        scores = [*map(float, texts(browser, ".incidents td.number"))]
        assert scores == sorted(scores, reverse=descending) != sorted(scores, reverse=not descending)
    find(browser, "input").send_keys("店 金额")
    assert {*texts(browser, "tr:not([hidden]) .name")} == {f"card {MARKUP}"}
    find(browser, "[data-incident]:not([hidden])").send_keys(Keys.ENTER)
    assert "金额 7,000 is above" in find(browser, "#incident-reasons").text
    assert len(wait_for(lambda: texts(browser, "dialog .point"), 10)) > 10
    assert_quiet(browser, url)


def test_markup_stays_text_in_axes_and_legends(browser, cli):
    name = "<b>类</b><a href='x'>"
    pd.DataFrame({name: [name, "&lt;"] * 20, "<i>x": [1, 2] * 20}).to_csv("table.csv", index=False)
    cli("batch", "classify", "table.csv", "--target", name, "--report", "report.html")
    visit(browser, url := Path("report.html").resolve().as_uri())
    assert {name, "&lt;"} <= {*texts(browser, ".xtick")}
    assert_quiet(browser, url)


def test_the_live_view_refreshes_and_keeps_the_readers_place(browser):
    config, address, frame = load_config(SHOP), free_address(), shop()
    pipeline, status, decoder = Pipeline(config), Status(config), Decoder(config.fields, config.labels)
    status.add_shard(pipeline, dict)

    def feed(rows):
        for batch in TableSource(rows).batches(decoder.columns):
            status.observe(pipeline.process(decoder.decode(batch)))

    with serve(address, application(view_routes(status, "127.0.0.1"))):
        feed(frame[frame["ts"] < "2026-03-19"])
        visit(browser, f"http://{address}/")
        zoom(browser)
        zoomed = time_range(browser)
        find(browser, "input").send_keys("店")
        feed(frame[frame["ts"] >= "2026-03-19"])
        wait_for(lambda: f"{len(frame):,}" in texts(browser, ".stats dd"), 30)
        assert {*texts(browser, "tr:not([hidden]) .name")} == {f"card {MARKUP}"}
        assert browser.switch_to.active_element == find(browser, "input")
        assert time_range(browser) == zoomed
        assert_quiet(browser, f"http://{address}/", f"http://{address}/content")
    wait_for(find(browser, "#stale").is_displayed, 30)


def test_the_demos_view_has_an_address_of_its_own_and_answers_only_to_loopbacks_names(spawn):
    metrics = free_address()
    demo = spawn("demo", "--live", "--events", 2000, "--listen", metrics, stderr=subprocess.PIPE, text=True)
    view = next(found[1] for line in demo.stderr if (found := re.search(r"view is at (http://127.0.0.1:\d+/)", line)))
    wait_for(lambda: re.search(r"Events [1-9]", words(requests.get(view + "content", timeout=30).text)))
    for host, status in {"localhost:8000": 200, "[::1]": 200, "127.0.0.1.example": 403, "[": 403, "": 403}.items():
        assert requests.get(view + "content", headers={"Host": host}, timeout=30).status_code == status
    assert requests.post(view, timeout=30).status_code == 405
    assert {requests.get(f"http://{metrics}/{path}", timeout=30).status_code for path in ("", "content")} == {404}
    demo.send_signal(signal.SIGTERM)
    assert demo.wait(30) == 0
