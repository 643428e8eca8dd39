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
    """What opens for each, those that paged first."""
    return [each for found in re.findall(r'class="details">(.*?)</script>', text) for each in json.loads(found)]


def facts(incident):
    return dict(incident["facts"])


def choices(text):
    return [html.unescape(each) for each in re.findall(r"<option[^>]*>(.*?)</option>", text, re.S)]


def table(text, title):
    """Its rows, each as its cells' first lines by their headers; and `id`, if it opens an incident."""
    section = re.search(rf'data-name="{title}">(.*?)</section>', text, re.S)
    if not section:
        return []
    headers = [html.unescape(each) for each in re.findall(r"<th.*?<button>(.*?)</button>", section[1], re.S)]
    rows = []
    for opens, cells in re.findall(r'<tr(?: data-incident="(\w+)")?[^>]*>(<td.*?)</tr>', section[1], re.S):
        texts = [html.unescape(each) for each in re.findall(r"<td[^>]*>(?:<span>)?([^<]*)", cells)]
        rows.append({"id": opens} | dict(zip(headers, texts, strict=True)))
    return rows


def number(text):
    return float(text.replace(",", ""))


def traces(figure, name):
    return [trace for trace in figure["data"] if trace["name"] == name]


def points(figure, *names):
    found = (zip(trace["x"], trace["y"], strict=True) for name in names for trace in traces(figure, name))
    return sorted((pd.Timestamp(x, unit="ms"), y) for pairs in found for x, y in pairs if y is not None)
