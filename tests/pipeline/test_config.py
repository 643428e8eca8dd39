import pytest

from monitor import InputError
from monitor.runtime.configure import load_config
from tests.streams import CARDS, SERIES

KAFKA = {"bootstrap_servers": "127.0.0.1:9", "topic": "events", "group": "g"}
SHARDED = {"source": {"kafka": KAFKA | {"sharded": True}}}
NO_ENTITIES = {"fields": CARDS["fields"] | {"entities": []}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (SERIES | {"alert": {}}, "unknown key 'alert'; did you mean 'alerts'"),
        (SERIES | {"alerts": {"rat": 0.1}}, "alerts: unknown key 'rat'; did you mean 'rate'"),
        (SERIES | {"alerts": {"rate": 5}}, "alerts.rate: Input should be less than 1"),
        (SERIES | {"preset": "metric"}, "did you mean 'metrics'"),
        (SERIES | {"detectors": [{"kind": "z_score"}]}, "did you mean 'zscore'"),
        (SERIES | {"detectors": [{"kind": "zscore", "widow": 5}]}, "did you mean 'window'"),
        (SERIES | {"detectors": [{"kind": "zscore", "window": 1}]}, "window must be at least 2"),
        (SERIES | {"fields": {"values": ["value"]}}, "the metrics preset needs fields.time"),
        (SERIES | {"fields": SERIES["fields"] | {"time_zone": "Europe/Berln"}}, "did you mean 'Europe/Berlin'"),
        (SERIES | {"state": {"every": 10}}, "10 is not a duration"),
        (CARDS | {"labels": {"column": "amount"}}, "would give the answer away"),
        (SERIES | {"alerts": {"to": [{"webhok": "http://127.0.0.1:9"}]}}, "one destination.*did you mean 'webhook'"),
        (SERIES | {"alerts": {"to": [{"file": "a", "topic": "b"}]}}, r"alerts.to\[0\]: name one destination"),
        (SERIES | {"source": {"kafak": KAFKA}}, "source: unknown key 'kafak'; did you mean 'kafka'"),
        (SERIES | {"source": {"kafka": {"topic": "events"}}}, "source.kafka.bootstrap_servers is required"),
        (SERIES | {"source": "kafka://user:hunter2@127.0.0.1:9/t"}, "source: name one source: stdin, kafka, [a-z, ]+$"),
        (SERIES | {"alerts": {"to": [{"terminal": "false"}]}}, "name one destination"),
        (SERIES | {"alerts": {"to": [{"terminal": 0}]}}, "must be true"),
        ({"fields": SERIES["fields"]}, "preset is required"),
        (SERIES | {"alerts": {"to": [{"topic": "alerts"}]}}, "needs source.kafka"),
        (SERIES | {"source": {"kafka": KAFKA | {"options": {"enable.auto.commit": True}}}}, "so that no event is lost"),
        (SERIES | {"source": {"kafka": KAFKA | {"options": {"sasl.password": "${UNSET}"}}}}, "variable UNSET"),
        (CARDS | SHARDED, "part of a merchant's events.*second monitor"),
        (CARDS | SHARDED | NO_ENTITIES, "part of the stream's volume.*List the other detectors"),
    ],
)
def test_a_wrong_config_is_refused_by_name(config, message):
    with pytest.raises(InputError, match=message):
        load_config(config)


def test_broken_yaml_is_refused_with_its_line_and_without_its_text(tmp_path):
    (tmp_path / "monitor.yaml").write_text("preset: metrics\npassword: hunter2: oops\n")
    with pytest.raises(InputError, match="line 2") as refusal:
        load_config(tmp_path / "monitor.yaml")
    assert "hunter2" not in str(refusal.value)
