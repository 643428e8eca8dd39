import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.report.pages import (
    CARD,
    MARKUP,
    SHOP,
    choices,
    content,
    facts,
    figures,
    incidents,
    number,
    points,
    shop,
    table,
    traces,
    words,
)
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
    at = own.index[own["id"] == facts(incident)["Event at the peak"]][0]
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


def test_text_that_happens_to_hold_a_short_password_is_shown_whole(replayed):
    config = SHOP | {"alerts": {"to": [{"webhook": "https://bot:admin@hooks.example/in"}]}}
    page = replayed(shop().assign(card=lambda frame: "badminton " + frame["card"].str[-2:]), config)
    assert "badminton" in words(page)
    assert "[secret]" not in page


def test_a_chart_of_amounts_has_one_currency_and_the_table_has_all(replayed):
    frame = shop()
    frame["currency"] = np.where((frame.index % 3 > 0) | (frame["金额"] == 9000), "EUR", "JPY")
    page = replayed(frame, SHOP | {"fields": SHOP["fields"] | {"currency": "currency"}})
    incident = next(each for each in incidents(page) if facts(each)["Event at the peak"] == "a0")
    assert incident["history"]["layout"]["yaxis"]["title"]["text"].startswith("金额 in EUR")
    drawn = {time for time, _ in points(incident["history"], "flagged", "not flagged")}
    assert {*frame.loc[(frame["card"] == CARD) & frame["ts"].isin(drawn), "currency"]} == {"EUR"}
    assert any("JPY" in row for row in incident["table"]["rows"])


def test_totals_have_a_band_in_quiet_times_too_which_holds_most_of_them(replayed):
    (timeline,) = figures(replayed(shop(), SHOP | {"buckets": {"every": "10m"}}), "Timeline")
    (band,) = traces(timeline, "usual (95%)")
    upper = pd.Series(band["y"], band["x"], float).groupby(level=0).max()
    line = next(each for each in traces(timeline, "observed") if each["yaxis"] == band["yaxis"])
    totals = pd.Series(line["y"], line["x"], float)
    assert totals[totals > 0].index.isin(upper.index).mean() > 0.9
    assert 0.95 < (totals[upper.index] <= upper).mean() < 0.99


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


def test_of_many_series_and_values_the_one_in_trouble_comes_first(replayed, monkeypatch):
    monkeypatch.setattr("monitor.report.watch_recording._MAX_POINTS", 3000)  # so that four are followed from the start
    hosts = pd.concat(series(near(100, 300, seed=each)).assign(host=f"h{each}") for each in range(60))
    names = [f"v{each}" for each in range(8)]
    frame = hosts.assign(**{name: near(100, len(hosts), seed=seed) for seed, name in enumerate(names)})
    frame.loc[(frame["host"] == "h59") & (frame.index == 280), "v7"] = 180
    config = {"preset": "metrics", "fields": {"time": "ts", "key": "host", "values": names}, "detectors": ["zscore"]}
    page = replayed(frame.sort_values("ts", kind="stable"), config, "--batch-size", 600)
    figure = figures(page, "Series")[0]
    assert (choices(page)[0], figure["layout"]["annotations"][0]["text"]) == ("h59", "v7")
    assert max(traces(figure, "observed")[0]["y"]) == 180
    assert "50 of 60 are shown. 6 of 8 values are drawn" in words(page)


def test_an_incident_is_ranked_by_its_peak_and_lists_its_events(replayed):
    frame = series(near(100, 600), 130, 100, 400, near(100, 60, seed=1))
    page = replayed(frame, SERIES | {"detectors": ["zscore"]}, "--scores", "scores.csv")
    scores = pd.read_csv("scores.csv")
    (row,), (incident,) = table(page, "Incidents"), incidents(page)
    assert number(row["Peak score"]) == round(scores["score"].max(), 1)
    assert (row["Flagged events"], row["Status"]) == (str(scores["flagged"].sum()), "recovered")
    assert number(incident["table"]["rows"][incident["table"]["marked"]][3]) == frame["value"][scores["score"].idxmax()]


def test_large_charges_get_a_scale_on_which_the_usual_ones_show(replayed):
    (incident, *_) = (each for each in incidents(replayed(shop(), SHOP)) if each["name"].startswith("card ****1111"))
    assert incident["history"]["layout"]["yaxis"]["type"] == "log"
    assert ["9000.00", "a0"] in [[row[3], row[-1]] for row in incident["table"]["rows"]]


def test_a_limit_is_drawn_with_the_forecast_that_crossed_it_on_one_clock(replayed):
    fields = SERIES["fields"] | {"time_zone": "Asia/Shanghai"}
    config = SERIES | {"fields": fields, "forecasts": {"horizon": 120, "limits": [{"value": "value", "above": 90}]}}
    page = replayed(series(np.linspace(40, 85, 700) + near(0, 700, 0.1)), config)
    (timeline,), (row,) = figures(page, "Timeline"), table(page, "Incidents")
    assert traces(timeline, "limit")[0]["y"] == [90, 90]
    crossing = min(time for time, value in points(timeline, "forecast") if value > 90)
    assert row["Why"].endswith(f"at {crossing.isoformat()}+08:00.")
    assert pd.Timestamp(row["Began"]) < crossing


def test_a_group_shows_its_cause_and_its_members_and_the_calendar_is_shaded(replayed):
    zones = "aaaabbbbcccc"
    pods = (series(near(100, 400, seed=pod), np.full(5, 100 + 80 * (zone == "a"))) for pod, zone in enumerate(zones))
    frame = pd.concat(each.assign(zone=zones[pod], pod=f"p{pod}") for pod, each in enumerate(pods))
    quiet = {"name": "deploy", "from": "2024-01-01 01:00", "to": "2024-01-01 02:00", "match": {"zone": "a"}}
    config = SERIES | {"fields": SERIES["fields"] | {"key": ["zone", "pod"]}}
    page = replayed(frame.sort_values("ts", kind="stable"), config | {"calendar": {"holidays": "DE", "quiet": [quiet]}})
    (group, *_) = incidents(page)
    assert facts(group)["Cause"] == "4 series failed together, and what they share is zone=a"
    members = table(page, "Members of groups")
    assert {each["id"] for each in members} == {*group["table"]["opens"]}
    assert sorted(each["About"] for each in members) == [f"zone a, pod p{pod}" for pod in range(4)]
    shaded = [[each["name"] for each in figure["spans"]] for figure in figures(page, "Series")]
    assert shaded == [["quiet window", "holiday"]] * 4 + [["holiday"]] * 8
    assert table(page, "Quiet windows and holidays")[0]["Until"] == "2024-01-01 02:00:00"


@pytest.mark.parametrize("labels", [None, {"column": "fraud"}])
@pytest.mark.slow
def test_each_rule_has_its_results(replayed, labels):
    frame = shop().assign(fraud=lambda frame: frame["id"].isin(["a0", "b0"]).astype(int))
    rules = [{"name": "large", "field": "金额", "above": 8000}]
    (row,) = table(replayed(frame, SHOP | {"rules": rules, "labels": labels}), "Each rule")
    hits = (frame["金额"] > 8000).sum()
    assert (row["Rule"], row["Action"], row["Hits"]) == ("large", "review", str(hits))
    assert row.get("Precision") == (f"{1 / hits:.1%}" if labels else None)


def test_buckets_are_named_after_their_group(replayed):
    frame = shop().assign(category=lambda frame: frame["category"].replace("fuel", MARKUP))
    config = SHOP | {"fields": SHOP["fields"] | {"categories": ["category"]}}
    page = replayed(frame, config | {"buckets": {"by": "category", "every": "1d"}})
    place = choices(page).index("dining")
    daily = frame[frame["category"] == "dining"].resample("1D", on="ts").size()
    counts = points({"data": traces(figures(page, "Series")[place], "observed")[:1]}, "observed")
    assert {*counts} <= {*daily.items()}
    assert len(counts) > 20


def test_records_without_a_time_go_by_row(replayed):
    page = replayed(pd.DataFrame({"value": [*near(0, 3000), 90, *near(0, 50)]}), RECORDS)
    assert facts(incidents(page)[0])["Began"] == "row 3000"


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


def test_a_forecast_of_one_step_has_its_interval_and_years_have_no_comma(report):
    pd.DataFrame({"year": range(1990, 2024), "gdp": near(100, 34)}).to_csv("gdp.csv", index=False)
    page = report("forecast", "gdp.csv", "--horizon", 1)
    (figure,), (row,) = figures(page, "History and forecast"), table(page, "Forecasts")
    assert row["year"] == "2024"
    assert traces(figure, "95% interval")[0]["line"]["width"] > 1
    assert traces(figure, "forecast")[0]["mode"] == "markers"


def test_a_long_table_of_forecasts_has_every_series(report):
    pd.concat(series(near(10, 30)).assign(id=f"s{each}") for each in range(3)).to_csv("series.csv", index=False)
    page = report("forecast", "series.csv", "--horizon", 1000, "--value", "value", "--key", "id")
    assert {each["id"] for each in table(page, "Forecasts")} == {"s0", "s1", "s2"}
    assert "the first 666 of each series' 1,000 steps" in words(page)
    assert [len(traces(each, "forecast")[0]["y"]) for each in figures(page, "History and forecast")] == [1000] * 3


def test_clusters_have_one_legend_and_centres_that_differ(report, cli):
    centres = 116.3 + np.arange(14).repeat(5) / 100
    pd.DataFrame({"lon": centres + near(0, 70, 1e-4), "lat": centres[::-1]}).to_csv("places.csv", index=False)
    page = report("batch", "cluster", "places.csv", "--k", 14)
    (bars,) = figures(page, "Sizes")[0]["data"]
    legend = dict(zip(bars["hovertext"], bars["marker"]["color"], strict=True))
    assert len({*legend.values()}) == 14
    assert {
        each["name"]: each["line"]["color"] for each in figures(page, "Density of lon in each cluster")[0]["data"]
    } == legend
    assert {each["name"]: each["marker"]["color"] for each in figures(page, "The rows by t-SNE")[0]["data"]} == legend
    longitudes = {each["lon"] for each in table(page, "Clusters")}
    assert len(longitudes) == 14
    assert longitudes <= {*cli("batch", "cluster", "places.csv", "--k", 14).stdout.split()}


def test_every_bar_and_point_says_what_it_is(report):
    frame = pd.DataFrame({f"列{each}": near(0, 40, seed=each) for each in range(16)})
    frame.assign(类=["是", "否"] * 20).to_csv("table.csv", index=False)
    (bars,) = figures(report("batch", "classify", "table.csv", "--target", "类", "--method", "cart"), "Importances")
    assert {*bars["layout"]["yaxis"]["ticktext"]} == {*frame}
    assert bars["layout"]["xaxis"]["title"]["text"] == "importance"

    pd.DataFrame({"order": [f"o{each}" for each in range(40)], "size": [*near(5, 39), 90]}).to_csv("t.csv", index=False)
    (scores,) = figures(report("batch", "outliers", "t.csv", "--id", "order", "--method", "zscore"), "Scores")
    assert traces(scores, "outlier")[0]["hovertext"] == ["order o39"]

    Path("baskets.csv").write_text("tea,milk\ntea,milk\ntea,jam\nbread\n")
    (rules,) = figures(report("batch", "rules", "baskets.csv"), "Rules by support and confidence")
    assert "milk → tea" in rules["data"][0]["hovertext"]
    assert 'class="plot"' not in content(report("batch", "rules", "baskets.csv", "--support", 0.9))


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
