from functools import partial

import pytest
from selenium.webdriver import Keys

from tests.api.clients import CARD, INLINE, TOKEN, payment
from tests.report import browsers
from tests.report.pages import MARKUP
from tests.servers import wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("start_browser", [browsers.chromium, browsers.firefox])
def test_an_analyst_works_the_queue_by_keyboard_and_by_mouse(api, start_browser):
    client = api(INLINE)
    cards = [CARD, MARKUP, "c3"]
    client.decide([payment(number, card=card, age_days=0) for number, card in enumerate(cards)])

    with start_browser() as browser:
        texts, find, press = (partial(action, browser) for action in (browsers.texts, browsers.find, browsers.press))

        def wait_until(selector, expected):
            wait_for(lambda: texts(selector) == expected, 30)

        browsers.visit(browser, f"{client.url}/")
        press("Ada", Keys.TAB, "wrong", Keys.ENTER)
        wait_for(find("#refused").is_displayed, 30)
        find("[name=token]").send_keys(TOKEN, Keys.ENTER)
        first, second, third = wait_for(lambda: texts("#queue .name"), 30)
        assert {first, second, third} == {"card ****1111#0", f"card {MARKUP}", "card c3"}

        # A note and a verdict by keyboard. Keys that are typed in the note give none.
        press("j")
        wait_until("main h1", [first])
        wait_for(find("#verdict").is_displayed, 30)
        assert texts("[data-name='Shared with other incidents'] .name") == ["merchant m1"] * 2
        assert texts("[data-name=Events] td span") == ["review"]
        press("n", f"gift {MARKUP}", Keys.ENTER, "f")
        wait_until("#queue .name", [second, third])
        wait_until("main h1", [second])
        (judged,) = client.incidents(status="resolved")
        assert (judged["title"], judged["verdict"]["verdict"], judged["verdict"]["by"]) == (first, "fraud", "Ada")

        # A refresh keeps the choice, and a note that is half typed.
        press("n", "half")
        client.decide(payment(9, card="c9", age_days=0))
        wait_for(lambda: "card c9" in texts("#queue .name"), 30)
        assert texts("[aria-current] .name") == [second]
        assert browser.switch_to.active_element.get_property("value") == "half"

        find("#verdict [value=genuine]").click()
        wait_for(lambda: second not in texts("#queue .name"), 30)
        assert [each["verdict"]["note"] for each in client.incidents(status="all", verdict="genuine")] == ["half"]

        find("[name=status] [value=resolved]").click()
        find("#filters input").send_keys("gift")
        wait_until("#queue .name", [first])
        find("#queue [data-incident] .name").click()
        wait_for(lambda: texts("main li") and texts("main li")[0].endswith(f"gift {MARKUP}"), 30)
        assert browser.current_url.endswith(f"#incident={judged['id']}")
        assert browser.execute_script("return errors") == []
        browser.refresh()
        wait_until("main h1", [first])

        assert browser.execute_script("return errors") == []
        assert texts("img, main b, #queue b") == []
        assert CARD not in browser.page_source
        client.worker.stop()
        wait_for(find("#stale").is_displayed, 30)
