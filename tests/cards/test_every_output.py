"""A property: wherever a card number stands in an event, and however it is written, no output shows it."""

import json
import random
import stat
from pathlib import Path

import pandas as pd
import pytest

from monitor import replay
from tests.cards.numbers import SCHEMES, all_spellings, shows, with_check_digit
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
    frame = cards(1500).assign(note="").astype(dict.fromkeys(PLACES, object))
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


def test_long_serial_numbers_stay_whole():
    frame = cards(300).assign(id=lambda rows: 4_000_000_000_000_000 + rows.index, card=lambda rows: rows.index)
    alerts = replay(frame, CARDS | {"rules": [{"field": "amount", "above": 0}]}).alerts
    assert "*" not in json.dumps([alert["event_id"] for alert in firing(alerts)[10:]])
    assert len(firing(alerts)) >= 300
