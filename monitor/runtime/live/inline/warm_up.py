"""Loads the compiled code before the first caller has to wait for it."""

from dataclasses import replace

import numpy as np

from monitor.common.wording import SECOND
from monitor.config.schema import Config
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.live.inline.answers import answers_of
from monitor.sources.http import Cells, batch_of

_EVENTS = 2000  # enough for the detectors to begin scoring
_KEYS = 20
_ALONE = 2  # the last events come singly, as arrays of one row have types of their own
_START = 1_700_000_000 * SECOND


def warm_up(config: Config) -> None:
    """On a pipeline that is thrown away."""
    pipeline = Pipeline(config)
    decoder = Decoder(config.fields, config.labels)
    numbers = np.random.default_rng(0).integers(1, _KEYS + 1, _EVENTS).astype(str).tolist()
    numbers[-1] = "1000000"  # an odd event takes paths of its own
    cells: Cells = {name: numbers for name in decoder.columns if name != config.fields.id}
    for rows in (slice(-_ALONE), *(slice(row, row + 1) for row in range(_EVENTS - _ALONE, _EVENTS))):
        events = decoder.decode(batch_of({name: column[rows] for name, column in cells.items()}, 0))
        usable = np.ones(len(events), np.bool_)
        times = _START + 60 * SECOND * events.row
        result = pipeline.process(replace(events, time=times, usable=usable, faults=np.zeros_like(events.faults)))
        answers_of(result, config)
        pipeline.stream_silence.heard(times, waited=0.0)
        pipeline.publish_forecasts()
