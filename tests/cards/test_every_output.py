"""A property: wherever a card number stands in an event, and however it is written, no output shows it."""

import json
import random
import stat
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from monitor import replay
from tests.api.clients import Api, payment
from tests.cards.numbers import SCHEMES, all_spellings, shows, with_check_digit
from tests.live.scripted import scripted_server
from tests.streams import CARDS, cards, firing, json_lines

PLACES = ["id", "card", "merchant", "category", "amount", "note"]
CONFIG = CARDS | {
    "detectors": ["zscore"],
    "windows": {"spent": {"by": "card", "over": "1d", "sum": "amount"}},
    "rules": [{"name": "large", "when": "spent > 5000 AND note <> 'x'"}],
}


def spoilt_lines(seed):
    """The numbers, and a stream in which each is in a flagged event, its redelivery and a record that is cut off."""
    chance = random.Random(seed)
    frame = cards(1500).assign(note="none").astype(dict.fromkeys(PLACES, object))
    numbers, rows = [], range(1000, 1480, 10)
    for row, place in zip(rows, PLACES * 8, strict=True):
        prefix, length = chance.choice(SCHEMES)
        numbers.append(with_check_digit(prefix + "".join(chance.choices("0123456789", k=length - len(prefix) - 1))))
        frame.loc[row, ["card", "amount"]] = f"new{row}", 9000.0
        frame.loc[row, place] = int(numbers[-1]) if place == "amount" else chance.choice(all_spellings(numbers[-1]))
    lines = json_lines(frame)
    return numbers, [*lines, *(lines[row] for row in rows), *(lines[row][:-1] + b', "cvv": 737,' for row in rows)]


def text_of(path):
    return pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text(errors="ignore")


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)])
def test_no_output_shows_a_card(seed, pipe, cli, config_file, written, caplog, capsys):
    numbers, lines = spoilt_lines(seed)
    sinks = {"alerts": {"to": [{"file": "alerts.jsonl"}, "terminal"]}, "scores": {"parquet": "scores"}}
    pipe(CONFIG | sinks, lines)
    texts = {"terminal": "".join(capsys.readouterr())}
    assert len(firing(written())) >= len(numbers)

    files = ["--alerts", "a.jsonl", "--set-aside", "s.jsonl", "--scores", "s.csv", "--openmetrics", "metrics.txt"]
    replayed = cli("replay", "input", "-c", config_file(CONFIG), *files, "--report", "report.html")
    assert replayed.returncode == 0
    texts |= {"summary": replayed.stdout + replayed.stderr, "log": caplog.text}
    texts |= {str(path): text_of(path) for path in Path().rglob("*") if path.is_file() and path.name != "input"}
    assert [(name, number) for name, text in texts.items() for number in numbers if shows(number, text)] == []

    for dead_letters in (Path("state/set-aside.jsonl"), Path("s.jsonl")):
        assert len(written(dead_letters)) == 2 * len(numbers)
        assert "cvv" not in dead_letters.read_text()
        assert stat.S_IMODE(dead_letters.stat().st_mode) == 0o600


def test_no_answer_page_or_destination_shows_a_card(start, caplog):
    numbers, lines = spoilt_lines(3)
    events = [json.loads(line) for line in lines[950:1500]]
    Path("blocked.txt").write_text("\n")
    listed = {"name": "listed", "when": f"card IN blocked OR card = '{numbers[0]}'"}
    config = CONFIG | {"lists": {"blocked": {"file": "blocked.txt"}}, "rules": [*CONFIG["rules"], listed]}
    texts = {}
    with scripted_server(lambda request: request.answer(200)) as hook:
        sinks = [{"webhook": hook.url}, {"alertmanager": hook.url, "hold": "1ms"}]
        client = Api(start, config | {"source": "http", "alerts": {"to": sinks}})
        client.hooks["response"].append(lambda response, **_: texts.update({len(texts): response.text}))
        client.decide(events)
        incidents = [each["id"] for each in client.incidents(status="all", limit=1000)]
        assert len(incidents) >= len(numbers)
        client.judge(incidents[0], "fraud", note=numbers[1], by=numbers[2])
        client.ask("/v1/lists/blocked", {"add": numbers, "remove": numbers, "by": numbers[3]})
        for path in ("/v1/incidents/", "/console/incidents/"):
            assert all(client.get(path + incident).ok for incident in incidents)
        for path in ("/console/queue?status=all", "/metrics", "/v1/lists", "/v1/incidents?kind=@", "/v1/incidents/@"):
            client.get(path.replace("@", numbers[0]))
        for path in ("/v1/events", "/v1/lists/blocked", f"/v1/lists/{numbers[0]}"):
            assert not client.post(path, json={numbers[0]: 1, "time": numbers[1], "add": numbers[2]}).ok
        texts |= {str(path): text_of(path) for path in Path("state").rglob("*") if path.is_file()}
        client.worker.stop()
    texts |= {"sent": b"".join(request.body for request in hook.requests).decode(), "log": caplog.text}
    assert texts["sent"].count("****") >= len(numbers)
    assert [(name, number) for name, text in texts.items() for number in numbers if shows(number, text)] == []


def test_no_comparison_or_refused_condition_shows_a_card(cli, config_file):
    numbers, lines = spoilt_lines(4)
    Path("input.jsonl").write_bytes(b"\n".join(lines[950:1500]))
    configs = config_file(CONFIG | {"rules": []}, "a.yaml"), config_file(CONFIG, "b.yaml")
    results = [cli("compare", *configs, "input.jsonl", "--changes", "changes.csv")]
    assert len(pd.read_csv("changes.csv")) >= len(numbers)
    for condition in ("card > @", "card = 'x' @", "card IN (@", "nothing('@')", "amount = '@x'"):
        results.append(
            cli("check", "-c", config_file(CARDS | {"rules": [{"when": condition.replace("@", numbers[0])}]}))
        )
    text = "".join(each.stdout + each.stderr for each in results) + text_of(Path("changes.csv"))
    assert [each.returncode for each in results] == [0] + [2] * 5
    assert [number for number in numbers if shows(number, text)] == []


@pytest.mark.parametrize("rule", [{"when": "amount > 0 AND cvv IS NOT NULL"}, {"field": "cvv", "deny": ["7391"]}])
def test_a_rule_may_read_a_security_code_and_nothing_shows_it(start, rule):
    fields = CARDS["fields"] | {"features": ["cvv"]}
    client = Api(start, CARDS | {"source": "http", "fields": fields, "detectors": ["zscore"], "rules": [rule]})
    answer = client.decide(payment(0, cvv="7391"))
    client.decide(payment(1, cvv="match", id=None))
    incident = client.ask(f"/v1/incidents/{answer['incident']}")
    assert [event["fields"]["cvv"] for event in incident["events"]] == ["***", "match"]
    assert "***" in answer["reasons"][0]["text"]
    assert "7391" not in json.dumps([answer["reasons"], incident["summary"], incident["reasons"]])


def test_init_gives_a_security_code_no_role(cli):
    frame = cards(1500).assign(cvv=lambda rows: 100 + rows.index % 900, cvc=["M", "N", "P"] * 500)
    frame.to_csv("payments.csv", index=False)
    assert YAML(typ="safe").load(cli("init", "payments.csv").stdout)["fields"]["features"] == ["cvc"]


def test_a_card_among_the_amounts_does_not_show_through_the_published_total(cli, config_file):
    frame = cards(300).assign(time=pd.date_range("2026-01-01", periods=300, freq="10s"))
    frame.loc[200, "amount"] = 4242424242424242
    frame.to_csv("payments.csv", index=False)
    assert cli("replay", "payments.csv", "-c", config_file(CARDS), "--openmetrics", "metrics.txt").returncode == 0
    lines = Path("metrics.txt").read_text().splitlines()
    assert max(float(line.split()[-2]) for line in lines if line.startswith("monitor_series_observed")) == 4.24242e15


def test_long_serial_numbers_stay_whole():
    frame = cards(300).assign(id=lambda rows: 4_000_000_000_000_000 + rows.index, card=lambda rows: rows.index)
    alerts = replay(frame, CARDS | {"rules": [{"field": "amount", "above": 0}]}).alerts
    assert "*" not in json.dumps([alert["event_id"] for alert in firing(alerts)[10:]])
    assert len(firing(alerts)) >= 300
