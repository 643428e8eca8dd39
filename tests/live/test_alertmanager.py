"""What a real Alertmanager makes of the alerts: its default timings, scaled down, and its routes and silences."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests

from monitor.sinks import alertmanager
from monitor.sinks.alertmanager import AlertmanagerSink
from monitor.sinks.outbox import Outbox
from monitor.sinks.sink import SinkContext
from monitor.sinks.sink_status import SinkStatus
from tests.servers import free_address, http_server, program, running, wait_for

SCALE = 100
GROUP_WAIT, GROUP_INTERVAL = 30, 300  # Alertmanager's defaults, in seconds
HOLD = AlertmanagerSink.Settings.model_fields["hold"].default


def alert(incident, status="firing", **labels):
    identity = {"id": f"{incident} {status}", "incident": incident, "status": status, "labels": labels}
    rest = {"monitor": "m", "kind": "event", "severity": "warning", "summary": "Odd.", "score": 4.0, "reasons": []}
    return identity | rest | dict.fromkeys(["key", "time", "event_id"])


@pytest.fixture
def stack(tmp_path, monkeypatch):
    """The sink's outbox, Alertmanager's URL, and what gives the alerts of a status that a receiver has heard of."""
    for name in ("_RESEND_SECONDS", "_VALID_SECONDS"):
        monkeypatch.setattr(alertmanager, name, getattr(alertmanager, name) / SCALE)
    monkeypatch.setattr("monitor.sinks.outbox._TICK_SECONDS", 0.05)
    address = free_address()
    with http_server() as pager:
        timings = {"group_wait": f"{GROUP_WAIT * 1000 // SCALE}ms", "group_interval": f"{GROUP_INTERVAL // SCALE}s"}
        route = {"receiver": "anyone", "routes": [{"matchers": ['zone="a"'], "receiver": "zone-a"}]} | timings
        receivers = [{"name": name, "webhook_configs": [{"url": pager.url}]} for name in ("anyone", "zone-a")]
        Path("routes.yaml").write_text(json.dumps({"route": route, "receivers": receivers}))
        flags = ["--config.file=routes.yaml", f"--storage.path={tmp_path}", f"--web.listen-address={address}"]

        def heard(status, receiver="anyone"):
            alerts = [each for post in pager.posts if post["receiver"] == receiver for each in post["alerts"]]
            return {each["labels"]["incident"]: each["labels"] for each in alerts if each["status"] == status}

        with running(program("prometheus-alertmanager", "alertmanager"), *flags, "--cluster.listen-address="):
            url = f"http://{address}"
            wait_for(lambda: requests.get(f"{url}/-/ready", timeout=30).ok)
            settings = AlertmanagerSink.Settings(alertmanager=url, hold=HOLD / SCALE)
            outbox = Outbox("alertmanager", AlertmanagerSink(settings, SinkContext()), SinkStatus(), None)
            yield outbox, url, heard
            outbox.close()


@pytest.mark.slow
def test_a_short_incident_that_joins_a_group_is_heard_of_and_then_ends(stack):
    outbox, _, heard = stack
    outbox.add([alert("long")])
    wait_for(lambda: heard("firing"))
    outbox.add([alert("short"), alert("short", "resolved")])
    wait_for(lambda: "short" in heard("resolved"))
    assert set(heard("firing")) == {"long", "short"}
    assert "long" not in heard("resolved")


@pytest.mark.slow
def test_routes_and_silences_see_the_users_labels(stack):
    outbox, url, heard = stack
    now = datetime.now(UTC)
    silence = {"matchers": [{"name": "job", "value": "batch", "isRegex": False}], "createdBy": "test", "comment": "-"}
    silence |= {"startsAt": now.isoformat(), "endsAt": (now + timedelta(hours=1)).isoformat()}
    requests.post(f"{url}/api/v2/silences", json=silence, timeout=30).raise_for_status()
    odd = {"kind": "pod", "severity": "low", "card.bin": "41", "城市": "北京", "__name__": "up"}
    outbox.add([alert("silenced", zone="a", job="batch"), alert("routed", zone="a", **odd)])
    assert wait_for(lambda: heard("firing", "zone-a")) == {
        "routed": {"alertname": "Anomaly", "monitor": "m", "incident": "routed", "kind": "event", "severity": "warning"}
        | {"zone": "a", "exported_kind": "pod", "exported_severity": "low", "card_bin": "41", "u57ceu5e02": "北京"}
        | {"exported___name__": "up"}
    }


def test_the_hold_outlasts_a_restart_and_new_labels_end_the_old_alert():
    def ends_in(post):
        return datetime.fromisoformat(post["endsAt"]) - datetime.now(UTC)

    with http_server() as server:
        settings = AlertmanagerSink.Settings(alertmanager=server.url)
        first = AlertmanagerSink(settings, SinkContext())
        first.deliver([alert("group", zone="a")])
        first.deliver([alert("group", zone="b")])
        second = AlertmanagerSink(settings, SinkContext(mark=first.mark, firing=[alert("group", zone="b")]))
        second.deliver([alert("group", "resolved", zone="b")])
    (opened,), (replaced, renamed), (ended,) = server.posts
    assert replaced["labels"] == opened["labels"] != renamed["labels"] == ended["labels"]
    assert ends_in(replaced) <= timedelta(0) < ends_in(ended)
    assert ended["endsAt"] == renamed["endsAt"]
    assert HOLD.total_seconds() > GROUP_INTERVAL
