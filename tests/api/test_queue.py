import json
import shutil
from pathlib import Path

import pytest
import requests

from monitor.outputs.atomic import replacing
from monitor.runtime.live.queue import recent_events
from tests.api.clients import CARD, INLINE, SHOP, TOKEN, payment, payments
from tests.servers import free_address, wait_for
from tests.streams import SERIES, near, series


def audited(event):
    lines = map(json.loads, Path("state/audit.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == event]


def test_incidents_are_listed_by_priority_found_and_shown_with_their_events(api, monkeypatch):
    monkeypatch.setattr(recent_events, "MAX_EVENTS", 10)
    monkeypatch.setattr(recent_events, "_BLOCK_EVENTS", 10)
    monkeypatch.setattr(recent_events, "_MAX_BATCHES", 2)
    rules = [*SHOP["rules"], {"name": "grave", "when": "category = 'wire'", "severity": "critical"}]
    client = api(INLINE | {"rules": rules})
    for number in range(3):
        client.decide(payment(number, card=CARD))
    flagged = [
        payment(3, card=CARD, age_days=0),
        payment(4, card="c2", category="wire"),
        payment(5, card="c3", age_days=0),
    ]
    flagged[2]["merchant"] = "elsewhere"
    first, grave, young = (answer["incident"] for answer in client.decide(flagged))
    client.decide(payment(6, card=CARD))
    for start in (10, 20, 30):  # which push those out of the recent events
        client.decide([payment(start + each, card=f"c{start + each}") for each in range(10)])

    def found(**filters):
        return [each["id"] for each in client.incidents(**filters)]

    assert found() == [grave, *sorted([first, young])]
    assert found(order="newest") == [young, grave, first]
    assert found(severity="critical") == found(search="GRAVE c2") == found(search=grave) == [grave]
    assert found(search="4111 1111 1111 1111") == found(search="p3") == [first]
    assert found(search="elsewhere") == [young]
    assert found(status="resolved") == found(kind="silence") == found(search="%") == []
    page = client.ask("/v1/incidents", limit=2)
    assert (page["total"], found(offset=page["next_offset"])) == (3, found()[2:])

    shown = client.ask(f"/v1/incidents/{first}")
    assert [(each["fields"]["id"], each["action"]) for each in shown["events"]] == [
        (f"p{number}", "review" if number == 3 else "allow") for number in (0, 1, 2, 3, 6)
    ]
    assert [(each["value"], each["incidents"][0]["id"]) for each in shown["shared"]] == [("m1", grave)]
    pages = [client.get(path).text for path in ("/console/queue", f"/console/incidents/{first}")]
    assert all("****1111" in text and CARD not in text for text in (json.dumps(shown), *pages))
    assert client.get("/v1/incidents/none").status_code == 404


def test_a_verdict_ends_a_rules_incident_and_reaches_the_model_with_no_labels_in_the_config(api, written):
    client, events = api(INLINE), payments(1500)
    client.decide(events)
    last = events[-1]

    def charge(number, **fields):
        return client.decide(last | {"id": f"late{number}"} | fields)

    incident = charge(1, age_days=0)["incident"]
    given = {"verdict": "fraud", "note": f"stolen, {CARD}", "by": "typed"}
    client.post(f"/v1/incidents/{incident}/verdict", json=given, headers={"X-Forwarded-User": "ada"})
    ended = client.ask(f"/v1/incidents/{incident}")
    assert (ended["status"], ended["ended_by"]) == ("resolved", "verdict")
    for kept in (ended["verdict"], *audited("verdict")):
        assert (kept["verdict"], kept["note"], kept["by"]) == ("fraud", "stolen, ****1111", "ada")

    after = charge(2)
    assert (after["action"], after["rules"]) == ("review", ["fuel"] if last["category"] == "fuel" else [])
    assert "fraud" in after["reasons"][0]["text"]
    assert after["incident"] not in (None, incident)

    client.judge(incident, "genuine")
    client.judge(after["incident"], "genuine")
    assert charge(3)["action"] == "allow"
    assert {each["id"] for each in client.incidents(status="all", verdict="genuine")} == {incident, after["incident"]}
    assert client.post(f"/v1/incidents/{incident}/verdict", json={"verdict": "maybe"}).json()["field"] == "verdict"
    client.worker.stop()
    assert [alert["ended_by"] for alert in written() if alert["incident"] == incident] == [None, "verdict"]


@pytest.mark.parametrize(("verdict", "alerts_again"), [("genuine", False), ("fraud", True)])
def test_a_verdict_on_a_series_may_accept_its_new_level(api, verdict, alerts_again):
    points = json.loads(series(near(50, 600), near(90, 40)).to_json(orient="records", date_format="iso"))
    client = api(SERIES | {"source": "http"})
    client.decide(points[:602])
    (incident,) = client.incidents()
    client.judge(incident["id"], verdict)
    assert any(answer["incident"] for answer in client.decide(points[602:])) == alerts_again


def test_another_worker_has_the_queue_and_its_verdicts_from_the_checkpoint_alone(api, broker):
    topic = broker.topic()
    events = [payment(number, card=f"c{number}", amount=5000, age_days=9) for number in range(4)]
    broker.produce(topic, map(json.dumps, events))
    config = SHOP | {"source": broker.source(topic), "state": {"dir": "state", "every": "1h"}}
    client = api(config)
    wait_for(lambda: len(client.incidents()) == 4)
    for incident in client.incidents(order="newest")[:3]:
        client.judge(incident["id"], "fraud", note="seen")
    before = client.incidents(status="all")
    Path("copy").mkdir()
    shutil.copy(max(Path("state").glob("*.checkpoint")), "copy")
    assert client.post("/v1/events", json=payment(9)).status_code == 404
    client.worker.stop()

    successor = api(config | {"state": {"dir": "copy"}})
    assert successor.incidents(status="all") == before
    assert len(successor.ask(f"/v1/incidents/{before[0]['id']}")["events"]) == 1


@pytest.mark.parametrize("limit", [{"incidents": 1}, {"retention": "1ms"}])
def test_ended_incidents_are_dropped_in_time_and_open_ones_never(api, limit):
    client = api(INLINE | {"api": limit, "state": {"dir": "state", "every": "10ms"}})
    answers = client.decide([payment(number, card=f"c{number}", amount=5000) for number in range(3)])
    client.judge(answers[0]["incident"], "fraud")
    wait_for(lambda: client.decide(payment(0)) and not client.incidents(status="resolved"))
    assert len(client.incidents()) == 2


def test_a_list_edit_holds_from_the_next_event_and_is_audited(api):
    Path("blocked.txt").write_text("\n")
    rules = [{"name": "listed", "when": "card IN blocked", "action": "block"}]
    client = api(INLINE | {"lists": {"blocked": {"file": "blocked.txt"}}, "rules": rules})
    assert client.ask("/v1/lists/blocked", {"add": [CARD, "c9"], "by": "ada"})["entries"] == 2
    assert client.decide(payment(0, card=CARD))["action"] == "block"
    client.ask("/v1/lists/blocked", {"remove": [CARD]})
    assert client.decide(payment(1, card=CARD))["action"] == "allow"
    assert client.ask("/v1/lists") == [{"name": "blocked", "entries": 1, "fault": None}]
    assert client.post("/v1/lists/blocked", json={"add": ["two\nlines"]}).status_code == 422
    assert "did you mean 'blocked'" in client.post("/v1/lists/block", json={}).json()["detail"]
    edits = [(each["add"], each["remove"], each["by"]) for each in audited("list_edit")]
    assert edits == [(["****1111", "c9"], [], "ada"), ([], ["****1111"], None)]
    assert audited("start")[0]["settings"]["rules"] == rules

    with replacing(Path("blocked.txt")) as partial:
        partial.write_text(f"{CARD}\nc7\nc7\n")
    assert client.decide(payment(2, card="c7"))["action"] == "block"
    client.ask("/v1/lists/blocked", {"remove": [CARD, "c7"]})
    (changed,) = audited("list_file_changed")
    assert [changed[key] for key in ("add", "remove", "added", "entries")] == [["****1111", "c7"], ["c9"], 2, 2]
    (at_the_start,) = audited("list_read")
    assert changed["fingerprint"] != at_the_start["fingerprint"] == audited("list_edit")[-1]["fingerprint"]


def test_it_makes_its_token_and_takes_no_write_from_another_origin(start, caplog):
    caplog.set_level("INFO")
    url = f"http://{free_address()}"
    start(INLINE | {"api": {"listen": url.removeprefix("http://")}})
    wait_for(lambda: requests.get(f"{url}/readyz", timeout=60).ok)
    token = Path("state/api-token").read_text().strip()
    assert "state/api-token" in caplog.text
    assert token not in caplog.text
    assert Path("state/api-token").stat().st_mode & 0o077 == 0

    def post(token=token, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        return requests.post(f"{url}/v1/events", json=[], headers={"Authorization": f"Bearer {token}"} | headers)

    assert [post(each).status_code for each in (token, TOKEN, "", "é")] == [200, 401, 401, 401]
    assert post(Origin=url).status_code == post(Origin="https://proxy", Sec_Fetch_Site="same-origin").status_code == 200
    refused = [post(Origin="http://localhost:1"), post(Origin="null"), post(Sec_Fetch_Site="same-site")]
    assert [(each.status_code, each.headers.get("Access-Control-Allow-Origin")) for each in refused] == [
        (403, None)
    ] * 3
    expected = {"/healthz": 200, "/openapi.json": 200, "/metrics": 401, "/v1/incidents": 401, "/console/queue": 401}
    assert {path: requests.get(url + path, timeout=60).status_code for path in expected} == expected
