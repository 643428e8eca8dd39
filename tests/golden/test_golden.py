"""No score and no alert changes by accident. Floats get a tolerance, since processors differ in their last bits."""

import json

import pandas as pd
import pytest

from tests.golden.record import RECORDED, run
from tests.messy_streams import STREAMS


@pytest.fixture(scope="module", params=STREAMS)
def preset(request):
    return request.param


@pytest.fixture(scope="module")
def result(preset):
    return run(preset)


def recorded(preset, name):
    def near(text):
        return pytest.approx(float(text), rel=1e-6)

    lines = (RECORDED / f"{preset}.{name}.jsonl").read_text().splitlines()
    return [json.loads(line, parse_float=near) for line in lines]


def test_scores(preset, result):
    expected = pd.read_parquet(RECORDED / f"{preset}.scores.parquet")
    pd.testing.assert_frame_equal(result.scores, expected, check_dtype=False, rtol=1e-6, atol=1e-6)


def test_alerts(preset, result):
    assert result.alerts == recorded(preset, "alerts") != []


def test_records_that_are_set_aside(preset, result):
    assert result.set_aside == recorded(preset, "set_aside") != []
