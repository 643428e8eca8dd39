"""The sources that a config can name."""

from monitor.sources.http import HttpSource
from monitor.sources.kafka.source import KafkaSource
from monitor.sources.prometheus.source import PrometheusSource
from monitor.sources.source import Source
from monitor.sources.stdin import StandardInput

SOURCES: dict[str, type[Source]] = {
    "stdin": StandardInput,
    "kafka": KafkaSource,
    "prometheus": PrometheusSource,
    "http": HttpSource,
}
