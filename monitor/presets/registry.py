"""The presets that a config can name."""

from monitor.config.schema import Config
from monitor.presets.metrics import MetricsPreset
from monitor.presets.preset import Preset
from monitor.presets.records import RecordsPreset
from monitor.presets.transactions import TransactionsPreset

PRESETS: dict[str, Preset] = {
    "transactions": TransactionsPreset(),
    "metrics": MetricsPreset(),
    "records": RecordsPreset(),
}


def preset_of(config: Config) -> Preset:
    return PRESETS[config.preset]
