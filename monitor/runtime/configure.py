"""Loads a config, with every preset, source and sink that there is."""

import os
from collections.abc import Mapping
from typing import Any

from monitor.config.load import Registries, parse_config
from monitor.config.schema import Config
from monitor.presets.registry import PRESETS
from monitor.sinks.registry import SINKS
from monitor.sources.http import check_state_dir
from monitor.sources.kafka.settings import check_topics
from monitor.sources.registry import SOURCES
from monitor.timeseries.forecast_watch import check_bounds
from monitor.timeseries.quiet import check_schedules

ConfigLike = Config | Mapping[str, Any] | str | os.PathLike[str]


def load_config(given: ConfigLike) -> Config:
    if isinstance(given, Config):
        return given
    sources = {kind: source.Settings for kind, source in SOURCES.items()}
    sinks = {kind: sink.Settings for kind, sink in SINKS.items()}
    return parse_config(
        given,
        Registries(PRESETS, sources, sinks, checks=[check_schedules, check_bounds, check_topics, check_state_dir]),
    )
