import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from monitor import replay
from tests.streams import CARDS, SERIES, cards, json_lines, near, series


@pytest.fixture
def history(tmp_path):
    frame = series(near(100, 600), 900, near(100, 60, seed=1))
    frame.to_csv(tmp_path / "history.csv", index=False)
    return frame


def test_demo_says_what_it_caught(cli):
    done = cli("demo", "--events", 60_000)
    caught = re.findall(r"(\w+) fraud: caught (\d+) of (\d+)", done.stdout)
    assert [kind for kind, _, _ in caught] == ["Point", "Contextual", "Collective"]
    assert all(int(found) >= 0.7 * int(planted) > 0 for _, found, planted in caught)
    assert int(re.search(r"False alerts: (\d+)", done.stdout)[1]) < 120


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_replay_infers_a_config_and_writes_what_python_gives(cli, history, tmp_path, suffix):
    done = cli("replay", "history.csv", "--scores", f"scores.{suffix}", "--alerts", "alerts.jsonl")
    expected = replay(history, SERIES)
    assert done.returncode == 0
    assert "preset: metrics" in done.stdout
    assert "Scored 661 events" in done.stdout
    pd.testing.assert_frame_equal(getattr(pd, f"read_{suffix}")(f"scores.{suffix}"), expected.scores)
    assert list(map(json.loads, (tmp_path / "alerts.jsonl").read_text().splitlines())) == expected.alerts


def test_replay_sorts_a_file_with_its_newest_row_first_and_keeps_its_order_in_the_scores(cli, history):
    history[::-1].to_csv("reversed.csv", index=False)
    done = cli("replay", "reversed.csv", "--scores", "scores.parquet")
    scores = pd.read_parquet("scores.parquet")
    assert "sorted by time" in done.stdout
    assert scores["row"].tolist() == list(range(661))
    assert scores["row"][scores["alert"]].tolist() == [60]
    assert "sorted" not in cli("replay", "reversed.csv", "--order", "file").stdout


def test_replay_pages_nobody_and_leaves_the_state_alone(cli, history, config_file, tmp_path):
    config = config_file(SERIES | {"alerts": {"to": [{"file": "live.jsonl"}]}, "state": {"dir": "state"}})
    assert "1 alert" in cli("replay", "history.csv", "-c", config).stdout
    assert {path.name for path in tmp_path.iterdir()} == {"history.csv", "monitor.yaml"}


def test_replay_reports_and_keeps_what_it_sets_aside(cli, history, config_file, tmp_path):
    with (tmp_path / "history.csv").open("a") as file:
        file.write("2024-01-02,lots\n")
    done = cli("replay", "history.csv", "-c", config_file(SERIES), "--set-aside", "aside.jsonl")
    assert "history.csv row 661: not_a_number in 'value'" in done.stdout
    assert "lots" in json.loads((tmp_path / "aside.jsonl").read_text())["content"]


def test_init_prints_a_config_that_check_accepts(cli, tmp_path):
    frame = cards(3000).rename(columns={"amount": "amount: #eur"}).assign(is_fraud=0)
    (tmp_path / "sample.jsonl").write_bytes(b"\n".join(json_lines(frame)))
    (tmp_path / "monitor.yaml").write_text(cli("init", "sample.jsonl").stdout)
    done = cli("check", "-c", "monitor.yaml")
    assert done.returncode == 0
    assert "time time; id id; key card; entities merchant; values amount: #eur; categories category" in done.stdout


def test_check_shows_no_secret(cli, config_file, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    kafka = {"bootstrap_servers": "b:9092", "topic": "t", "group": "g", "options": {"sasl.password": "${PASSWORD}"}}
    config = CARDS | {"source": {"kafka": kafka}, "alerts": {"to": [{"slack": "https://chat.example/T0/hunter2"}]}}
    done = cli("check", "-c", config_file(config))
    assert "slack chat.example" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay", "absent.csv"], "cannot read absent.csv"),
        (["replay", "history.csv", "-c", "absent.yaml"], "cannot read the config"),
        (["replay", "history.csv", "--scores", "scores.txt"], "must end in .parquet or .csv"),
        (["replay", "history.csv", "--scores", "history.csv"], "would be overwritten"),
        (["replay", "history.csv", "--batch-size", "0"], "at least 1"),
        (["run"], "--config"),
    ],
)
def test_a_wrong_call_exits_with_2_and_names_the_cause(cli, history, arguments, message):
    done = cli(*arguments)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert message in done.stderr


def test_a_replay_that_fails_leaves_earlier_output_as_it_was(cli, history, config_file, tmp_path):
    (tmp_path / "alerts.jsonl").write_text("earlier\n")
    assert cli("replay", "history.csv", "-c", config_file(CARDS), "--alerts", "alerts.jsonl").returncode == 2
    assert (tmp_path / "alerts.jsonl").read_text() == "earlier\n"
    assert not list(tmp_path.glob(".*"))


def test_markup_and_control_codes_in_a_key_stay_text(cli, config_file):
    frame = cards(2000)
    frame.loc[1900, ["card", "amount"]] = "[red]\x1b[2Jx", 1e6
    frame.to_parquet("cards.parquet")
    assert r"card [red]\x1b[2Jx: amount" in cli("replay", "cards.parquet", "-c", config_file(CARDS)).stdout


def test_help_imports_nothing_heavy():
    program = "import sys, monitor.cli.main; print({'numba', 'pandas', 'pyarrow', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_nab_file_replays_with_no_config(cli, public_data):
    done = cli("replay", public_data / "nab/realKnownCause/nyc_taxi.csv")
    assert "Scored 10,320 events" in done.stdout


def test_results_are_utf8_in_any_locale(spawn, history, tmp_path):
    history.set_axis(["ts", "Größe"], axis="columns").to_csv(tmp_path / "sizes.csv", index=False)
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    process = spawn("init", "sizes.csv", env=ascii_locale, stdout=subprocess.PIPE)
    config, _ = process.communicate(timeout=120)
    assert process.returncode == 0
    assert "values: [Größe]" in config.decode()
