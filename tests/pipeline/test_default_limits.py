import numpy as np
import pandas as pd
import pytest

from monitor import Monitor
from monitor.presets.footprint import BUDGET_BYTES
from monitor.presets.registry import preset_of
from monitor.runtime.configure import load_config
from monitor.state.outline import take_apart


def config_with(preset, values, **more):
    return {"preset": preset, "fields": {"time": "ts", "key": "k", "values": [f"v{n}" for n in range(values)]}} | more


@pytest.mark.parametrize(("preset", "keys"), [("transactions", 1_000_000), ("metrics", 20_000), ("records", 100_000)])
def test_a_narrow_config_has_the_presets_limit_and_a_wide_one_fits(preset, keys):
    assert load_config(config_with(preset, 1)).limits.keys == keys
    wide = load_config(config_with(preset, 50))
    assert 0.9 * BUDGET_BYTES < wide.limits.keys * preset_of(wide).key_bytes(wide) <= BUDGET_BYTES


def test_a_limit_that_the_user_sets_stays_and_lowers_no_other():
    wide = config_with("metrics", 50, buckets={})
    by_default, given = load_config(wide).limits, load_config(wide | {"limits": {"keys": 10**6}}).limits
    assert given.keys == 10**6
    assert given.series == by_default.series < 10_000


@pytest.mark.parametrize("preset", ["transactions", "metrics", "records"])
def test_a_key_takes_no_more_than_its_preset_allows_for(preset):
    def bytes_with(keys):
        minute, key = np.divmod(np.arange(520 * keys), keys)
        values = pd.DataFrame(np.random.default_rng(0).random((len(key), 2)), columns=["v0", "v1"])
        monitor = Monitor(config)
        monitor.process(values.assign(ts=1_772_409_600 + 60 * minute, k=key))
        _, arrays = take_apart(monitor._pipeline.state())
        return sum(array.nbytes for name, array in arrays.items() if len(array) == keys or "windows" in name)

    config = config_with(preset, 2)
    loaded = load_config(config)
    assert 100 < (bytes_with(23) - bytes_with(13)) / 10 < preset_of(loaded).key_bytes(loaded)
