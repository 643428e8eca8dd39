"""Fills Numba's cache by running the commands on small generated inputs, so that a real run starts at once."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from monitor.demo.cards import CONFIG, CardStream

_ROWS = 12_000  # enough for every model's first fit
_LIVE_ROWS = 500


def _cases() -> list[tuple[dict[str, object], pd.DataFrame]]:
    random = np.random.default_rng(0)
    cards = CardStream(2 * _ROWS).take(2 * _ROWS)
    cards = cards.assign(fraud=(cards["fraud"] != "").astype(int), status="approved", currency="EUR")
    cards["latitude"], cards["longitude"] = random.normal(50, 0.1, (2, len(cards)))
    roles = {role: role for role in ("status", "currency", "latitude", "longitude")}
    everything = {
        "fields": CONFIG["fields"] | roles,
        "labels": {"column": "fraud", "delay": "1d"},
        "windows": {"recent": {"by": "card", "over": "1h"}},
    }
    times = pd.date_range("2026-01-01", periods=_ROWS, freq="5min")
    wave = 50 + 10 * np.sin(np.arange(_ROWS) * 2 * np.pi / 288) + random.normal(size=_ROWS)
    wave[-2 * _LIVE_ROWS] = 500
    points = pd.DataFrame({"time": times, "host": "a", "x": wave, "y": random.normal(size=_ROWS)})
    fields = {"time": "time", "key": "host", "values": ["x", "y"]}
    limits = {"forecasts": {"limits": [{"value": "x", "above": 55}]}, "buckets": {"every": "1h"}}
    return [
        (CONFIG | everything, cards),
        ({"preset": "metrics", "fields": fields} | limits, points),
        ({"preset": "records", "fields": fields}, points),
    ]


def _monitor(folder: Path, *arguments: str, given: bytes = b"") -> None:
    command = [sys.executable, "-m", "monitor", *arguments]
    subprocess.run(command, input=given, stdout=subprocess.DEVNULL, cwd=folder, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _monitor(folder, "demo", "--events", str(2 * _ROWS))
        for number, (config, events) in enumerate(_cases()):
            # With a secret, no key file is made that every copy of the image would share.
            live = {
                "state": {"dir": f"state-{number}", "secret": "for these runs only"},
                "metrics": {"listen": "127.0.0.1:0"},
            }
            (folder / "monitor.yaml").write_text(json.dumps(config | live))
            events[:-_LIVE_ROWS].to_csv(folder / "events.csv", index=False)
            _monitor(folder, "replay", "events.csv", "-c", "monitor.yaml", "--state", f"state-{number}")
            lines = events[-_LIVE_ROWS:].to_json(orient="records", lines=True, date_format="iso")
            _monitor(folder, "run", "-c", "monitor.yaml", given=lines.encode())
        _monitor(folder, "forecast", "events.csv", "--horizon", "48", "--time", "time", "--value", "x")


if __name__ == "__main__":
    main()
