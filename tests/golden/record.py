"""Records the golden results, after a change that is meant to move them: python -m tests.golden.record PRESET..."""

import json
import sys
import tempfile
from pathlib import Path

from monitor import replay
from monitor.pipeline.versions import Stamp
from tests.messy_streams import STREAMS, spoil, with_reports_file

RECORDED = Path(__file__).with_name("recorded")
_EVENTS = 3000
_FAULTS = {
    5: "no_time",
    400: "late",
    401: "no_values",
    700: "a_year_ahead",
    900: "redelivery",
    1100: "hours_ahead",
    1300: "one_bad_value",
    1500: "decades_late",
    1800: "short_pause",
    2200: "no_time",
    2500: "redelivery",
}


def run(preset):
    stream = spoil(STREAMS[preset](_EVENTS), _FAULTS)
    with tempfile.TemporaryDirectory() as folder:
        result = replay(stream.events, with_reports_file(stream, Path(folder, "reports.csv")), order="file")
    for alert in result.alerts:  # these change with the temporary folder's name, and with each release
        for name in Stamp.__annotations__:
            del alert[name]
    return result


def record(preset):
    result = run(preset)
    scores = result.scores.astype(dict.fromkeys(result.scores.select_dtypes(float), "float32"))
    scores.to_parquet(RECORDED / f"{preset}.scores.parquet", compression="zstd")
    for name, lines in (("alerts", result.alerts), ("set_aside", result.set_aside)):
        (RECORDED / f"{preset}.{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record(name)
