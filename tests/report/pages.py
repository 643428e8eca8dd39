"""Reading a report without a browser, and streams to make one of."""

import html
import json
import re

import pandas as pd

from tests.streams import cards, planted, shop_config

CARD = "4111111111111111"
MARKUP = "<img src=x onerror=alert(1)><b>店</b></script>%{y}"
SHOP = shop_config(values=["金额"])


def shop():
    """With one large charge on a card number, one on a card named in markup, and card testing at a merchant."""
    frame = cards(6000).rename(columns={"time": "ts", "amount": "金额"}).astype({"id": str})
    frame["card"] = frame["card"].replace({"c1": CARD, "c2": MARKUP})
    noon = pd.Timestamp("2026-03-18 14:00")
    frame = planted(frame, noon, name="a", card=CARD, 金额=9000.0)
    frame = planted(frame, noon + pd.Timedelta("2D"), name="b", card=MARKUP, 金额=7000.0)
    tested = {"card": [f"c{each}" for each in range(10, 30)], "merchant": "m3", "金额": 0.5}
    return planted(frame, noon + pd.Timedelta("4D"), 20, "6s", name="c", **tested)


def content(text):
    return text[text.index("<main>") : text.index("</main>")] if "<main>" in text else text


def words(text):
    return " ".join(html.unescape(re.sub(r"<script.*?</script>|<[^>]+>", " ", content(text))).split())


def figures(text, title):
    return json.loads(re.search(rf'data-name="{title}".*?application/json">(.*?)</script>', text, re.S)[1])


def incidents(text):
    return json.loads(re.search(r'id="incidents">(.*?)</script>', text)[1])


def traces(figure, name):
    return [trace for trace in figure["data"] if trace["name"] == name]


def points(figure, *names):
    found = (zip(trace["x"], trace["y"], strict=True) for name in names for trace in traces(figure, name))
    return sorted((pd.Timestamp(x, unit="ms"), y) for pairs in found for x, y in pairs)
