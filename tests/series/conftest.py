import numpy as np
import pandas as pd
import pytest

from monitor import replay


@pytest.fixture
def noise():
    random = np.random.default_rng(0)
    return lambda size, deviation=1.0: random.normal(0, deviation, size)


@pytest.fixture
def watch():
    """Replays columns of values under the metrics preset. Gives the result with `alerted` and `flagged` rows."""

    def run(values, step="min", times=None, fields=None, batch_size=None, **config):
        frame = pd.DataFrame(values if isinstance(values, dict) else {"load": values})
        names = [name for name in frame if name != "host"]
        frame["ts"] = pd.date_range("2024-01-01", periods=len(frame), freq=step) if times is None else times
        fields = {"time": "ts", "values": names} | ({"key": "host"} if "host" in frame else {}) | (fields or {})
        options = {"batch_size": batch_size} if batch_size else {}
        return Watched(replay(frame, {"preset": "metrics", "fields": fields} | config, **options))

    return run


class Watched:
    def __init__(self, result):
        self.scores, self.alerts = result.scores, [alert for alert in result.alerts if alert["kind"] == "event"]
        self.alerted, self.flagged = (self.scores.row[self.scores[name]].tolist() for name in ("alert", "flagged"))
        self.firing = [alert for alert in self.alerts if alert["status"] == "firing"]
        self.incidents = len({alert["incident"] for alert in self.firing})
