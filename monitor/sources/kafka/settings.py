"""The config's `source.kafka`, and the rules for the other topics of its cluster."""

from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import BeforeValidator, Field, model_validator

from monitor.config.connections import SourceSettings
from monitor.config.schema import Config
from monitor.config.section import Name, Url

# Setting any of these would let offsets move without a checkpoint.
_OWN_OPTIONS = ("group.id", "enable.auto.commit", "auto.offset.reset", "enable.partition.eof")


def _between_commas(given: Any) -> Any:
    return ",".join(given) if isinstance(given, list) else given


class KafkaSettings(SourceSettings):
    bootstrap_servers: Annotated[Name, BeforeValidator(_between_commas)]
    """The brokers' `HOST:PORT` addresses, as a list or separated by commas."""
    topic: Name
    """The topic of events."""
    group: Name
    """The consumer group. Its workers share one state."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new consumer group starts reading."""
    client: Literal["confluent", "kafka-python"] = "confluent"
    """The client library. kafka-python is slower."""
    options: dict[str, Any] = Field(default={}, repr=False)
    """Options for the client library, such as those for SASL and TLS."""
    schema_registry: Url | None = Field(default=None, repr=False)
    """The URL of a Confluent-compatible schema registry, or several separated by commas."""
    schema_registry_options: dict[str, Any] = Field(default={}, repr=False)
    """Options for the registry's client, such as `basic.auth.user.info` or `ssl.ca.location`."""
    sharded: bool = False
    """Keep a state for each partition, so that workers share the load."""

    @property
    def description(self) -> str:
        states = "a state for each partition" if self.sharded else "one state for the whole topic"
        return f"topic {self.topic} at {self.bootstrap_servers} as group {self.group}, with {states}"

    @property
    def is_sharded(self) -> bool:
        return self.sharded

    @property
    def default_state_dir(self) -> str:
        """The group's offsets move on, so what was learned from them is always kept."""
        return f"state/{quote(self.group, safe='')}"

    @property
    def state_sharers(self) -> str:
        return f"{self.group} {self.topic} {self.sharded}"

    @model_validator(mode="after")
    def _leave_offsets_to_the_monitor(self) -> Self:
        for option in self.options:
            if option.replace("_", ".") in _OWN_OPTIONS:
                raise ValueError(f"the monitor sets {option} itself, so that no event is lost; see `group` and `start`")
        return self


def check_topics(config: Config) -> None:
    """Every topic that a config names is in the source's cluster."""
    kafka = config.source if isinstance(config.source, KafkaSettings) else None
    if config.labels and config.labels.topics and not kafka:
        raise ValueError("labels.reports.topic is read from the source's cluster, so it needs source.kafka")
    for section in (config.dead_letters, config.scores, *config.alerts.to):
        topic = getattr(section, "topic", None)
        if topic and not kafka:
            raise ValueError(f"the topic {topic!r} is written to the source's cluster, so it needs source.kafka")
        if kafka and topic == kafka.topic:
            raise ValueError(f"the monitor would write to {topic!r}, which it reads")
