"""The pages in Chromium and in Firefox, each at a desktop's size and at a phone's."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
import requests
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from monitor.cli.main import execute
from tests.report.browsers import DESKTOP, PHONE, assert_quiet, chromium, find, firefox, in_view, press, texts, visit
from tests.report.pages import MARKUP, SHOP, number, shop, table, words
from tests.servers import free_address, program, running, wait_for
from tests.streams import json_lines, planted

pytestmark = pytest.mark.slow

SHOWN = "[data-name=Incidents] tbody tr:not([hidden])"
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen %s;
        location ~ ^/team/monitor/?(.*)$ {
            if (-f signed-out) { return 200 "<h1>Sign in</h1>"; }
            proxy_pass http://%s/$1;
        }
    }
}
"""


BROWSERS = {
    "chromium-desktop": (chromium, DESKTOP),
    "chromium-phone": (chromium, PHONE),
    "firefox-desktop": (firefox, DESKTOP),
    "firefox-phone": (firefox, PHONE),
}


def only_in(*names):
    return pytest.mark.parametrize("browser", names, indirect=True, scope="module")


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request):
    start, size = BROWSERS[request.param]
    with start(size) as browser:
        browser.is_phone = size == PHONE
        yield browser


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of a shop in which thirty more cards, k1 to k30, have a large charge."""
    folder, frame = tmp_path_factory.mktemp("report"), shop()
    frame["card"] = frame["card"].str.replace("^c", "k", regex=True)
    cards, amounts = [f"k{each}" for each in range(3, 33)], [13887.96 - 400.5 * each for each in range(30)]
    planted(frame, "2026-03-24", 30, "3h", name="big", card=cards, 金额=amounts).to_csv(
        folder / "shop.csv", index=False
    )
    pd.Series(SHOP).to_json(folder / "shop.yaml")
    shop_file, config, page = (str(folder / name) for name in ("shop.csv", "shop.yaml", "report.html"))
    assert execute(["replay", shop_file, "-c", config, "--report", page]) == 0
    return Path(page).as_uri()


def time_range(browser):
    return [*map(pd.Timestamp, browser.execute_script("return document.querySelector('.plot').layout.xaxis.range"))]


def zoom(browser):
    if browser.is_phone:
        in_view(browser, ".zoom").click()
        wait_for(lambda: browser.execute_script("return document.querySelector('.plot').layout.dragmode"))
    ActionChains(browser).drag_and_drop_by_offset(in_view(browser, ".nsewdrag"), 100, 0).perform()
    wait_for(find(browser, ".reset").is_displayed)


def search(browser, query):
    box = in_view(browser, "[data-name=Incidents] input")
    box.send_keys(Keys.CONTROL, "a")
    box.send_keys(query)
    return texts(browser, f"{SHOWN} .name")


def script(browser, source, *arguments):
    return browser.execute_script(source, *arguments)


def mark_of(browser, text):
    """On the score's panel."""
    return script(
        browser,
        """const plot = document.querySelector('.plot'), holds = (text) => text.includes(arguments[0]);
        const trace = plot.data.findLastIndex((each) => each.hovertext?.some(holds));
        const drawn = [...plot.querySelectorAll('.trace.scatter')].find((g) => g.__data__[0].trace.index == trace);
        return drawn.querySelectorAll('.point')[plot.data[trace].hovertext.findIndex(holds)]""",
        text,
    )


def test_a_chart_zooms_and_its_marks_open_their_incidents(browser, report):
    visit(browser, report)
    assert script(browser, "return document.documentElement.scrollWidth <= innerWidth")
    whole = time_range(browser)
    assert whole[0] < pd.Timestamp("2026-03-18") < whole[1]

    in_view(browser, ".plot")
    if browser.is_phone:
        name = texts(browser, f"{SHOWN} .name")[0]  # the highest, which stands apart
        finger = ActionBuilder(browser, mouse=PointerInput("touch", "finger"))
        finger.pointer_action.move_to(mark_of(browser, f"{name},")).pointer_down().pointer_up()
        finger.perform()
    else:
        name = f"card {MARKUP}"
        ActionChains(browser).move_to_element(mark_of(browser, "event b0")).perform()
        wait_for(
            lambda: f"{name}, event b0" in script(browser, "return document.querySelector('.hoverlayer').textContent")
        )
        ActionChains(browser).click().perform()
    assert wait_for(lambda: find(browser, "#incident-name").text, 20) == name
    press(browser, Keys.ESCAPE)
    wait_for(lambda: browser.current_url == report)

    zoom(browser)
    assert whole[0] < time_range(browser)[0] < time_range(browser)[1] < whole[1]
    in_view(browser, ".reset").click()
    wait_for(lambda: time_range(browser) == whole)
    assert_quiet(browser)


def test_a_table_sorts_by_value_searches_exactly_and_keeps_its_header(browser, report):
    visit(browser, report)
    for descending in (True, False):
        in_view(browser, ".incidents th.number button").click()
        scores = [*map(number, texts(browser, f"{SHOWN} td:nth-child(4)"))]
        assert scores == sorted(scores, reverse=descending) != sorted(scores, reverse=not descending)
    script(browser, "document.querySelector('.incidents').scrollTop = 400")
    assert abs(find(browser, ".incidents thead").rect["y"] - find(browser, ".incidents").rect["y"]) < 2

    assert {*search(browser, "k3")} == {"card k3"}
    assert re.fullmatch(r"\d of \d\d match", find(browser, ".count").text)
    find(browser, ".partly").click()
    assert texts(browser, f"{SHOWN} .name")[0] == "card k3"
    assert "card k30" in texts(browser, f"{SHOWN} .name")
    assert search(browser, "13887.96") == search(browser, "big0") == ["card k3"]
    assert search(browser, "nothing") == []
    assert_quiet(browser)


def test_the_keyboard_reaches_an_incident_and_back_closes_it(browser, report):
    visit(browser, report)
    assert script(browser, "return [...document.querySelectorAll('main *')].filter(e => e.tabIndex >= 0).length") < 10
    second = texts(browser, f"{SHOWN} .name")[1]
    in_view(browser, "[data-name=Incidents] input").click()
    press(browser, Keys.TAB, Keys.TAB, Keys.DOWN, Keys.ENTER)
    assert wait_for(lambda: find(browser, "#incident-name").text) == second
    assert len(wait_for(lambda: texts(browser, "dialog .point"))) > 10
    assert texts(browser, "dialog .marked td")[1] == "yes"
    link = browser.current_url

    browser.back()
    wait_for(lambda: not find(browser, "dialog").is_displayed())
    assert browser.current_url == report
    assert second in browser.switch_to.active_element.text
    visit(browser, link)
    assert find(browser, "#incident-name").text == second
    assert_quiet(browser)


@only_in("chromium-phone", "firefox-phone")
def test_a_swipe_on_a_chart_scrolls_the_page(browser, report):
    visit(browser, report)
    script(browser, "addEventListener('touchmove', (event) => (window.moved = event), {capture: true, passive: true})")
    finger = ActionBuilder(browser, mouse=PointerInput("touch", "finger"))
    finger.pointer_action.move_to(find(browser, ".nsewdrag")).pointer_down()
    finger.pointer_action.move_by(0, -60).move_by(0, -60).pointer_up()
    finger.perform()
    # Firefox's driver sends the events of a touch, but does not pan by them.
    assert script(browser, "return !moved.defaultPrevented")
    assert browser.name == "firefox" or wait_for(lambda: script(browser, "return scrollY")) > 0


@only_in("chromium-desktop", "firefox-phone")
def test_markup_stays_text_in_axes_and_legends_and_classes_sort_as_numbers(browser, cli):
    name = "<b>类</b><a href='x'>"
    pd.DataFrame({name: ["0.25", "-3", "0.5", "10"] * 10, "<i>x": [1, 2, 3, 4] * 10}).to_csv("table.csv", index=False)
    cli("batch", "classify", "table.csv", "--target", name, "--method", "cart", "--report", "report.html")
    visit(browser, Path("report.html").resolve().as_uri())
    assert "<i>x" in texts(browser, ".ytick text")
    in_view(browser, "[data-name='By class'] th button").click()
    assert texts(browser, "[data-name='By class'] td:first-child") == ["-3", "0.25", "0.5", "10"]
    assert_quiet(browser)


@pytest.fixture
def live(broker, start):
    """A monitor that has read the first days of the shop from Kafka. `feed` sends it those until another."""
    topic, frame, address = broker.topic(), shop(), free_address()
    frame["ts"] = frame["ts"].dt.tz_localize("UTC")
    settings = SHOP | {"source": broker.source(topic), "view": {"listen": address}}
    worker = start(settings)
    worker.settings, worker.view, worker.fed = settings, address, 0

    def feed(until):
        rows = frame[frame["ts"] < until][worker.fed :]
        broker.produce(topic, json_lines(rows))
        worker.fed += len(rows)
        worker.wait_until_taken(worker.fed)

    worker.feed = feed
    feed("2026-03-19")
    return worker


def wait_until_it_shows(browser, live):
    wait_for(lambda: f"{live.fed:,}" in texts(browser, ".stats dd"))


@only_in("chromium-desktop", "firefox-desktop")
def test_a_live_view_keeps_the_readers_place_and_says_when_it_is_not_live(browser, live):
    visit(browser, f"http://{live.view}/")
    wait_until_it_shows(browser, live)
    wait_for(lambda: script(browser, "return 'refreshed' in document.body.dataset"))  # after which it holds still
    zoom(browser)
    zoomed = time_range(browser)
    found = search(browser, "店")
    scrolled = script(browser, "return scrollY")
    live.feed("2026-03-21")
    wait_until_it_shows(browser, live)
    assert texts(browser, f"{SHOWN} .name") == [f"card {MARKUP}"] * (len(found) + 1)
    assert script(browser, "return document.activeElement.selectionStart") == 1
    assert (time_range(browser), script(browser, "return scrollY")) == (zoomed, scrolled)

    press(browser, Keys.TAB, Keys.TAB)
    focused = script(browser, "return document.activeElement.dataset.incident")
    live.feed("2026-03-22")
    wait_until_it_shows(browser, live)
    assert script(browser, "return document.activeElement.dataset.incident") == focused is not None

    script(browser, "getSelection().selectAllChildren(document.querySelector('h1'))")
    live.feed("2026-03-23")
    wait_for(lambda: find(browser, "main").get_attribute("data-paused") == "Paused while text is selected")
    assert script(browser, "return `${getSelection()}`") == find(browser, "h1").text
    script(browser, "getSelection().removeAllRanges()")
    wait_until_it_shows(browser, live)
    assert_quiet(browser, f"http://{live.view}/content")

    live.stop()
    wait_for(find(browser, "#stale").is_displayed)


def test_a_restarted_live_view_has_the_incidents_that_were_open(live, start):
    def open_incidents():
        rows = table(requests.get(f"http://{live.view}/content", timeout=30).text, "Incidents")
        return {row["id"] for row in rows if row["Status"] == "open"}

    wait_for(lambda: f"Events {live.fed:,}" in words(requests.get(f"http://{live.view}/content", timeout=30).text))
    before = open_incidents()
    assert before
    live.stop()
    start(live.settings)
    wait_for(lambda: open_incidents() == before)


@contextlib.contextmanager
def behind_nginx(address):
    proxy = free_address()
    Path("nginx.conf").write_text(NGINX % (proxy, address))
    with running(program("nginx", "/usr/sbin/nginx"), "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"):
        wait_for(lambda: requests.get(f"http://{proxy}/team/monitor", timeout=30).ok)
        yield f"http://{proxy}/team/monitor"


@only_in("chromium-phone", "firefox-phone")
def test_a_live_view_works_under_a_proxys_path_and_does_not_take_its_pages_for_its_own(browser, live):
    with behind_nginx(live.view) as url:
        visit(browser, url)
        live.feed("2026-03-21")
        wait_until_it_shows(browser, live)
        Path("signed-out").touch()
        wait_for(find(browser, "#stale").is_displayed)
        assert f"{live.fed:,}" in texts(browser, ".stats dd")
        Path("signed-out").unlink()
        wait_for(lambda: not find(browser, "#stale").is_displayed())
        assert_quiet(browser, f"{url}/content")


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
