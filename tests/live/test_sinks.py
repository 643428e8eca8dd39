import json
import re
import time
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
import requests

from monitor import replay
from monitor.common.masking import mask
from monitor.errors import RunError
from monitor.runtime.live import committer
from monitor.sinks.alertmanager import AlertmanagerSink
from monitor.sinks.file import DeadLetterFileSink, FileSink
from monitor.sinks.parquet import ParquetScores
from monitor.sinks.sink import SinkContext
from tests.servers import free_address, http_server, program, running, wait_for
from tests.streams import CARDS, RECORDS, cards, json_lines, near, series

ESCALATING = series(near(100, 3000), 110, 1000, near(100, 30, 0.5))


@pytest.fixture
def server():
    with http_server() as listening:
        yield listening


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(committer, "_LAST_PATIENCE_SECONDS", 1.0)


def file_sink(path, mark=None):
    return FileSink(FileSink.Settings(file=path), SinkContext(mark=mark))


def test_a_file_skips_what_a_predecessor_wrote_and_mends_a_torn_line():
    path, items = Path("alerts.jsonl"), [{"id": f"a{number}"} for number in range(4)]
    first = file_sink(path)
    first.deliver(items[:1])
    mark = first.mark
    first.deliver(items[1:3])
    path.write_bytes(path.read_bytes()[:-5])
    file_sink(path, mark).deliver(items[1:])
    assert list(map(json.loads, path.read_text().splitlines())) == items


def test_a_file_skips_an_ending_that_comes_again_after_a_checkpoint():
    """As one does that a paused worker sent, and that a later owner finds in the journal."""
    path, items = Path("alerts.jsonl"), [{"id": f"a{number}"} for number in range(3)]
    first = file_sink(path)
    first.deliver(items[:1] * 2)
    first.deliver(items[:2])
    file_sink(path, first.mark).deliver(items)
    assert list(map(json.loads, path.read_text().splitlines())) == items


def test_a_file_can_be_rotated():
    sink = file_sink(Path("alerts.jsonl"))
    sink.deliver([{"id": "a"}])
    Path("alerts.jsonl").rename("old.jsonl")
    sink.deliver([{"id": "b"}])
    assert Path("alerts.jsonl").read_text() == '{"id": "b"}\n'


def test_dead_letters_are_private_also_after_a_rotation():
    path = Path("set-aside.jsonl")
    path.touch(0o604)
    sink = DeadLetterFileSink(FileSink.Settings(file=path), SinkContext())
    path.rename("old.jsonl")
    sink.deliver([{"id": "a"}])
    assert [each.stat().st_mode & 0o777 for each in (path, Path("old.jsonl"))] == [0o600, 0o600]


def test_a_dead_sink_holds_up_no_other_and_gets_all_after_a_restart(pipe, written, server, caplog):
    config = RECORDS | {"alerts": {"to": [{"webhook": f"{server.url}/hunter2"}, {"file": "alerts.jsonl"}]}}
    server.status = 503
    pipe(config, json_lines(ESCALATING))
    assert written() == replay(ESCALATING, RECORDS).alerts
    assert len(server.refused) > 1
    assert "hunter2" not in caplog.text
    server.status = 200
    pipe(config, [])
    pipe(config, [])
    assert server.posts == written()


def test_a_sink_that_inherits_a_backlog_gets_only_its_own_severity(pipe, server, caplog):
    server.status = 503
    pipe(RECORDS | {"alerts": {"to": [{"webhook": f"{server.url}/all"}]}}, json_lines(ESCALATING))
    server.status = 200
    pipe(RECORDS | {"alerts": {"to": [{"webhook": f"{server.url}/pager", "severity": "critical"}]}}, [])
    alerts = replay(ESCALATING, RECORDS).alerts
    assert {alert["severity"] for alert in alerts} == {"warning", "critical"}
    assert server.posts == [alert for alert in alerts if alert["severity"] == "critical"]
    kept = re.search(r"never got \d+ alerts.* They stay in (\S+)", caplog.text)
    assert Path(kept[1]).exists()


def test_without_a_state_undelivered_alerts_are_a_failure(pipe, server):
    server.status = 500
    with pytest.raises(RunError, match="not delivered"):
        pipe(RECORDS | {"alerts": {"to": [{"webhook": server.url}]}, "state": {}}, json_lines(ESCALATING))


def test_alerts_are_routed_by_severity_and_slack_gets_plain_text(pipe, server):
    config = RECORDS | {"name": "<!channel>", "alerts": {"to": [{"slack": server.url, "severity": "critical"}]}}
    pipe(config, json_lines(ESCALATING))
    lines = "\n".join(post["text"] for post in server.posts).splitlines()
    assert [line.split()[:2] for line in lines] == [["[&lt;!channel&gt;]", word] for word in ("critical", "resolved")]


def test_alertmanager_has_an_incident_until_it_resolves(tmp_path, monkeypatch):
    address, (opened, escalated, resolved) = free_address(), replay(ESCALATING, RECORDS).alerts[-3:]
    Path("routes.yaml").write_text("{route: {receiver: nobody}, receivers: [{name: nobody}]}")
    flags = ["--config.file=routes.yaml", f"--storage.path={tmp_path}", f"--web.listen-address={address}"]

    def active():
        return requests.get(f"http://{address}/api/v2/alerts", timeout=30).json()

    with running(program("prometheus-alertmanager", "alertmanager"), *flags, "--cluster.listen-address="):
        wait_for(lambda: active() == [])
        settings = AlertmanagerSink.Settings(alertmanager=f"http://{address}", timeout="30s", hold="0s")
        sink = AlertmanagerSink(settings, SinkContext())
        sink.deliver([opened])
        assert [alert["annotations"]["summary"] for alert in active()] == [opened["summary"]]
        sink.deliver([escalated])
        (alert,) = active()
        assert alert["labels"]["severity"] == "critical"
        time.sleep(0.01)
        restarted = AlertmanagerSink(settings, SinkContext(firing=[escalated]))
        restarted.tick()
        assert datetime.fromisoformat(active()[0]["endsAt"]) > datetime.fromisoformat(alert["endsAt"])
        restarted.deliver([resolved])
        wait_for(lambda: active() == [])


def test_no_card_number_leaves_whole_and_no_two_cards_share_a_name(pipe, written, caplog):
    numbers = ["4111111111111111", "4000000000061111"]
    frame = cards(3000)
    frame.loc[[2500, 2600], "card"], frame.loc[[2500, 2600], "amount"] = numbers, 90_000.0
    lines = json_lines(frame)
    pipe(CARDS | {"scores": {"parquet": "scores"}}, [*lines, lines[2500][:-3], b'{"note": "4111 1111 1111 1111"}'])
    names = {alert["key"] for alert in written() if alert["event_id"] in ("2500", "2600")}
    assert len(names) == 2
    assert all(name.startswith("****1111") for name in names)
    assert names <= set(pd.read_parquet("scores")["key"])
    outputs = [path.read_bytes() for path in (Path("alerts.jsonl"), *Path("state").rglob("*")) if path.is_file()]
    assert not re.search("|".join([*numbers, "4111 1111"]).encode(), b"".join(outputs) + caplog.text.encode())


def test_an_alert_that_is_refused_for_good_is_kept_and_blocks_no_other(pipe, written, server):
    server.status = 400
    pipe(RECORDS | {"alerts": {"to": [{"webhook": server.url}]}}, json_lines(ESCALATING))
    assert [each["content"] for each in written("state/set-aside.jsonl")] == replay(ESCALATING, RECORDS).alerts


def test_a_new_state_leaves_earlier_scores_alone(pipe):
    for rows in (100, 10):
        pipe(RECORDS | {"state": {}, "scores": {"parquet": "scores"}}, json_lines(ESCALATING[:rows]))
    assert len(pd.read_parquet("scores")) == 110


def test_scores_are_shown_only_once_a_checkpoint_has_them():
    owner, replaced = (ParquetScores(Path("scores"), "state", []) for _ in range(2))
    for scores, rows in ((owner, 9), (replaced, 6)):
        scores.add(pa.table({"row": range(rows)}))
    hidden = owner.write(9)
    replaced.write(6)
    heir = ParquetScores(Path("scores"), "state", hidden)
    heir.show(heir.write(9))
    heir.sweep()
    assert pd.read_parquet("scores")["row"].tolist() == list(range(9))
    assert len(list(Path("scores").iterdir())) == 1


@pytest.mark.parametrize(
    "number",
    ["9792001234567890", "135410014015001", "6222 0212 3456 7890 128", "4111.1111.1111.1111", "3782 822463 10005"],
)
def test_cards_of_any_scheme_and_grouping_are_masked(number):
    assert re.fullmatch(r"a \*{4}\d{4} b", mask(f"a {number} b"))


def test_an_id_loses_the_card_of_any_of_its_events_fields():
    frame = cards(3000).assign(
        account="a", card="4111111111111111", id=lambda rows: "4111111111111111-" + rows["id"].astype(str)
    )
    frame.loc[2900, "amount"] = 1e6
    config = CARDS | {"fields": CARDS["fields"] | {"key": "account", "entities": ["card"]}}
    alerts = json.dumps(replay(frame, config).alerts)
    assert "****1111-2900" in alerts
    assert "4111111111111111" not in alerts
