import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import CARD, MARKUP, SHOP, content, figures, incidents, points, shop, traces, words
from tests.streams import RECORDS, SERIES, near, series


@pytest.fixture
def report(cli):
    def make(*arguments):
        done = cli(*arguments, "--report", "report.html")
        assert done.returncode == 0, done.stderr
        assert "report.html" in (done.stdout if arguments[0] == "demo" else done.stderr).strip().splitlines()[-1]
        return Path("report.html").read_text("utf-8")

    return make


@pytest.fixture
def replayed(report, config_file):
    def make(frame, config, *options):
        frame.to_csv("events.csv", index=False)
        return report("replay", "events.csv", "-c", config_file(config), *options)

    return make


@pytest.mark.parametrize(("field", "key", "name"), [("card", CARD, "card ****1111"), ("merchant", "m3", "merchant m3")])
def test_an_incident_has_its_own_entitys_events_before_and_after(replayed, field, key, name):
    frame = shop()
    (incident, *_) = (each for each in incidents(replayed(frame, SHOP)) if each["name"].startswith(name))
    own = frame[frame[field] == key].reset_index()
    at = own.index[own["id"] == re.search(r"event (\w+)", incident["facts"])[1]][0]
    around = own[max(at - 20, 0) : at + 21]
    assert around.index[0] < at < around.index[-1]
    expected = sorted(zip(around["ts"], around["金额"], strict=True))
    assert points(incident["history"], "flagged", "not flagged") == expected


@pytest.mark.parametrize("mask_cards", [True, False])
def test_no_card_number_and_no_secret_is_shown(replayed, monkeypatch, mask_cards):
    monkeypatch.setenv("HOOK", "https://hooks.example/s3cr3t")
    config = SHOP | {"name": "shop ${HOOK}", "mask_cards": mask_cards, "alerts": {"to": [{"webhook": "${HOOK}"}]}}
    page = replayed(shop().assign(id=lambda frame: frame["card"] + "/" + frame["id"]), config)
    assert "****1111" in words(page)
    assert CARD not in page
    assert "s3cr3t" not in page


def test_the_report_is_the_same_at_any_batch_size(replayed):
    assert replayed(shop(), SHOP) == replayed(shop(), SHOP, "--batch-size", 701)


def test_a_series_has_its_band_and_its_incident_on_the_clock_of_its_zone(replayed):
    config = SERIES | {"fields": SERIES["fields"] | {"time_zone": "Asia/Shanghai"}}
    page = replayed(series(near(100, 600), 160, near(100, 60, seed=1))[::-1], config)
    (timeline,) = figures(page, "Timeline")
    assert (pd.Timestamp("2024-01-01 10:00"), 160) in points(timeline, "critical", "warning")
    assert 90 < np.median([y for y in traces(timeline, "expected (95%)")[0]["y"] if y]) < 110
    assert "2024-01-01 10:00:00" in words(page)
    assert "sorted by time" in words(page)


def test_of_many_series_the_one_in_trouble_comes_first(replayed):
    hosts = [series(near(100, 500, seed=each), 100 + 80 * (each == 55)).assign(host=f"h{each}") for each in range(60)]
    config = SERIES | {"fields": SERIES["fields"] | {"key": "host"}}
    page = replayed(pd.concat(hosts).sort_values("ts", kind="stable"), config)
    assert re.search(r"<option>(.*?)<", page)[1] == "h55"
    assert max(traces(figures(page, "Series")[0], "observed")[0]["y"]) == 180
    assert "50 of 60 are shown" in words(page)


def test_buckets_are_named_after_their_group(replayed):
    frame = shop().assign(category=lambda frame: frame["category"].replace("fuel", MARKUP))
    config = SHOP | {"fields": SHOP["fields"] | {"categories": ["category"]}}
    page = replayed(frame, config | {"buckets": {"by": "category", "every": "1d"}})
    place = re.findall(r"<option>(.*?)<", page).index("dining")
    daily = frame[frame["category"] == "dining"].resample("1D", on="ts").size()
    counts = points({"data": traces(figures(page, "Series")[place], "observed")[:1]}, "observed")
    assert {*counts} <= {*daily.items()}
    assert len(counts) > 20


def test_records_without_a_time_go_by_row(replayed):
    page = replayed(pd.DataFrame({"value": [*near(0, 3000), 90, *near(0, 50)]}), RECORDS)
    assert "row 3000" in incidents(page)[0]["facts"]


@pytest.mark.parametrize(("rows", "says"), [(0, "warming up"), (1, "warming up"), (600, "No incidents")])
def test_a_report_with_nothing_found_says_so(replayed, rows, says):
    assert says in words(replayed(series(near(100, rows)), SERIES))


def test_the_demo_measures_itself_against_the_planted_fraud(report):
    page = report("demo", "--events", 15_000)
    (curve,) = figures(page, "Precision and recall")
    recall = traces(curve, "the rate that is set")[0]["x"][0]
    assert 0 < recall <= max(traces(curve, "every threshold")[0]["x"]) == 1
    assert re.search(rf'class="marked"><td>0.001</td>.*>{recall:.1%}<', page)


def test_a_forecast_shows_what_it_wrote(report):
    pd.concat(series(near(level, 80)).assign(id=key) for key, level in ((CARD, 10), ("b", 50))).to_csv("series.csv")
    page = report("forecast", "series.csv", "--horizon", 4, "--value", "value", "--key", "id", "--output", "f.csv")
    drawn = [y for figure in figures(page, "History and forecast") for y in traces(figure, "forecast")[0]["y"]]
    assert drawn == pytest.approx(pd.read_csv("f.csv")["forecast"].tolist(), rel=1e-4)
    assert CARD not in page


@pytest.mark.parametrize(
    "call",
    [
        "outliers --method zscore --id card",
        "cluster --k 2 --columns 金额,n",
        "series --value 金额 --order 1,0,0",
        "rules",
        "classify --target card --method cart",
        "regress --target 金额 --columns n,card --categories card",
    ],
)
def test_each_batch_task_has_its_findings_and_plots(report, cli, call):
    frame = pd.DataFrame({"金额": [*near(50, 39).round(1), 500], "n": np.arange(40) % 7, "card": [CARD, MARKUP] * 20})
    frame.to_csv("table.csv", index=False)
    task, *options = call.split()
    page = report("batch", task, "table.csv", *options)
    first_finding = cli("batch", task, "table.csv", *options).stdout.splitlines()[1]
    assert first_finding in words(page)
    assert 'class="plot"' in page
    assert CARD not in page
    assert "<img" not in content(page).replace("\\u003c", "<")


@pytest.mark.parametrize(
    "command", ["replay events.csv", "forecast events.csv --horizon 2", "batch outliers events.csv"]
)
def test_a_report_never_takes_the_place_of_an_input(cli, command):
    series(near(100, 50)).to_csv("events.csv", index=False)
    before = Path("events.csv").read_bytes()
    done = cli(*command.split(), "--report", "events.csv")
    assert (done.returncode, Path("events.csv").read_bytes()) == (2, before)
    assert "must end in .html" in done.stderr


def test_a_failed_replay_leaves_the_last_report(cli, config_file):
    Path("report.html").write_text("earlier")
    Path("events.csv").write_text("ts,value\nnever,1\n")
    assert cli("replay", "events.csv", "-c", config_file(SERIES), "--report", "report.html").returncode == 2
    assert Path("report.html").read_text() == "earlier"
