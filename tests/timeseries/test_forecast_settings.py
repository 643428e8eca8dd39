"""Live forecasts with a horizon of days, a floor and a cap."""

import numpy as np
import pandas as pd
import pytest

from monitor import replay
from monitor.errors import InputError
from monitor.runtime.configure import load_config
from monitor.timeseries.forecast_watch import ForecastWatch

DISK = {"preset": "metrics", "fields": {"time": "ts", "values": ["used"]}}


def filling(days):
    """By 5 a day, from 50."""
    times = pd.date_range("2026-01-05", periods=days * 720, freq="2min")
    used = 50 + 5 * np.arange(len(times)) / 720 + np.random.default_rng(0).normal(0, 0.5, len(times))
    return pd.DataFrame({"ts": times, "used": used})


def test_a_disk_is_warned_of_days_ahead():
    result = replay(filling(7), DISK | {"forecasts": {"horizon": "7d", "limits": [{"value": "used", "above": 95}]}})
    alert = next(alert for alert in result.alerts if alert["kind"] == "forecast")
    assert alert["time"] < "2026-01-11"
    assert "at 2026-01-13T" in alert["summary"] or "at 2026-01-14T" in alert["summary"]


@pytest.mark.parametrize("cap", [70, {"used": 70}])
def test_the_cap_holds_for_the_band_too(cap, monkeypatch):
    made = []
    monkeypatch.setattr(ForecastWatch, "_check_limits", lambda self, points, outlooks, *_: made.append(outlooks) or [])
    limits = [{"value": "used", "above": 69}]
    replay(filling(3), DISK | {"forecasts": {"horizon": "7d", "floor": 55, "cap": cap, "limits": limits}})
    assert max(each.upper.max(initial=0) for each in made) == made[-1].point.max() == 70
    assert min(each.lower.min(initial=99) for each in made) == 55


@pytest.mark.parametrize(
    ("forecasts", "message"),
    [
        ({"horizon": 5000}, "from 1 to 2000 steps, or a duration"),
        ({"horizon": "400d"}, "from 1s to 366d"),
        ({"horizon": "soon"}, "'soon' is not a duration"),
        ({"cap": {"usd": 1}}, "did you mean 'used'"),
        ({"floor": 5, "cap": 1}, "floor must lie below"),
        ({"cap": 100, "limits": [{"value": "used", "above": 100}]}, "no forecast can cross it"),
    ],
)
def test_refusals_name_their_cause(forecasts, message):
    with pytest.raises(InputError, match=message):
        load_config(DISK | {"forecasts": forecasts})
