"""A property: however a messy stream is cut into batches, and wherever the process restarts, the answer is one."""

import io
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from monitor import Result, replay
from monitor.decode.decoder import Decoder
from monitor.fraud.labels import event_store
from monitor.fraud.labels.reports import filed_reports
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import export_model, restore_model
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource
from monitor.state import format
from tests.messy_streams import FAULTS, STREAMS, spoil, with_reports_file

EVENTS = 1000


@st.composite
def trouble(draw):
    """Faults by row, the rows at which batches end, and those after which it restarts. All come in clusters."""
    faults, cuts = {}, set(draw(st.lists(st.integers(1, EVENTS - 1), max_size=6)))
    for first in draw(st.lists(st.integers(1, EVENTS - 10), min_size=2, max_size=5)):
        faults |= dict(enumerate(draw(st.lists(st.sampled_from(FAULTS), min_size=1, max_size=4)), first))
        cuts |= draw(st.sets(st.integers(first, first + 5), min_size=1))
    return faults, sorted(cuts), draw(st.sets(st.sampled_from(sorted(cuts)), min_size=1, max_size=4))


def restarted(pipeline, location):
    pipeline.scorer.flush()
    file = io.BytesIO()
    format.write(export_model(pipeline), file)
    successor = Pipeline(pipeline.config, location=location)
    restore_model(successor, format.read(file, "it").state, "it", keep=lambda: pytest.fail("a part was dropped"))
    return successor


def in_pieces(frame, config, cuts, restarts, location):
    decoder, pipeline = Decoder(config.fields, config.labels), Pipeline(config, location=location)
    pipeline.scorer.receive(filed_reports(config))
    (batch,) = TableSource(frame).batches(decoder.columns)
    events, results = decoder.decode(batch), []
    read = taken = 0
    for cut in [*cuts, len(events)]:
        results.append(pipeline.process(events[read:cut]))
        read, taken = cut, taken + len(results[-1].taken)
        if cut in restarts:
            pipeline, read = restarted(pipeline, location), taken  # what was pending is read again
    results.append(pipeline.finish())
    pipeline.scorer.flush()
    return Result(results, config)


@pytest.mark.slow
@pytest.mark.parametrize("preset", STREAMS)
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1000), trouble=trouble())
def test_one_answer(preset, seed, trouble, monkeypatch):
    monkeypatch.setattr(event_store, "BLOCK", 200)
    faults, cuts, restarts = trouble
    stream = spoil(STREAMS[preset](EVENTS + 100, seed), faults)
    with tempfile.TemporaryDirectory() as folder:
        config = load_config(with_reports_file(stream, Path(folder, "reports.csv")))
        whole = replay(stream.events, config, order="file")
        pieces = in_pieces(stream.events, config, cuts, restarts, folder)
    assert len(whole.scores) + len(whole.set_aside) == len(stream.events)
    assert whole.scores["score"].notna().any()
    pd.testing.assert_frame_equal(pieces.scores, whole.scores, check_exact=True)
    assert pieces.alerts == whole.alerts
    assert pieces.set_aside == whole.set_aside
