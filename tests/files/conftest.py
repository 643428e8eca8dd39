import numpy as np
import pandas as pd
import pytest

from monitor.config.fields import Fields
from monitor.decode.decoder import Decoder
from monitor.decode.events import Events
from monitor.decode.formats import FormatInference
from monitor.sources.opening import open_source
from monitor.sources.options import ReadOptions


@pytest.fixture
def table():
    """Sixty payments over a month, with ids that a float would spoil and keys that a number would."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "ts": pd.Timestamp("2024-01-02") + pd.to_timedelta(np.arange(60) * 43_261, unit="s"),
            "id": [str(9_223_372_036_854_775_001 + row) for row in range(60)],
            "card": rng.choice(["007", "7", "café"], 60),
            "amount": rng.uniform(1, 3000, 60).round(2),
        }
    )


@pytest.fixture
def read():
    """The events that a replay of this source would score, as a frame like `table`."""

    def call(source, fields=None, **read_options):
        opened = open_source(source, ReadOptions(**read_options))
        fields = Fields(**fields or {"time": "ts", "id": "id", "key": "card", "values": ["amount"]})
        decoder = Decoder(fields, formats=FormatInference(opened, fields.time_format, fields.decimal))
        events = Events.join([decoder.decode(batch) for batch in opened.batches(decoder.columns)])
        columns = {fields.time: events.time.astype("M8[us]")} if fields.time else {}
        columns |= {name: text.to_pylist() for name, text in events.texts.items()}
        frame = pd.DataFrame(columns | dict(zip(fields.values, events.values.T, strict=True)), events.row)
        return frame[events.usable]

    return call
