"""The parts of the config that only `run` reads: where events come from, and where everything goes."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from monitor.config.secrets import host_of
from monitor.config.section import Duration, Name, Period, Section

# Setting any of these would let offsets move without a checkpoint.
_OWN_OPTIONS = ("group.id", "enable.auto.commit", "auto.offset.reset", "enable.partition.eof")
_DESTINATIONS = ("terminal", "file", "topic", "webhook", "slack", "alertmanager")


def local_folder(location: str) -> Path | None:
    if "://" not in location:
        return Path(location).expanduser()
    return Path(unquote(urlsplit(location).path)) if location.startswith("file://") else None


def _http(url: str) -> str:
    if not url.startswith(("http://", "https://")) or not urlsplit(url).hostname:
        raise ValueError("must be a URL that starts with http:// or https://")
    return url


Url = Annotated[str, AfterValidator(_http)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


class Kafka(Section):
    bootstrap_servers: Annotated[
        Name, BeforeValidator(lambda given: ",".join(given) if isinstance(given, list) else given)
    ]
    """Brokers, as `HOST:PORT`; several in a list or between commas."""
    topic: Name
    """The topic of events."""
    group: Name
    """The consumer group. Its workers share one state."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new group begins."""
    client: Literal["confluent", "kafka-python"] = "confluent"
    """confluent-kafka, or the slower kafka-python."""
    options: dict[str, Any] = Field(default={}, repr=False)
    """Passed to the client under its own names, such as those for SASL and TLS."""
    schema_registry: Annotated[Url | None, Field(repr=False)] = None
    """The URL of a Confluent-compatible registry, for Avro."""
    sharded: bool = False
    """Keep a state for each partition, so that workers share the load."""

    @model_validator(mode="after")
    def _leave_offsets_to_the_monitor(self) -> Self:
        for option in self.options:
            if option.replace("_", ".") in _OWN_OPTIONS:
                raise ValueError(f"the monitor sets {option} itself, so that no event is lost; see `group` and `start`")
        return self


class Source(Section):
    """Standard input, unless `kafka` is given."""

    kafka: Kafka | None = None
    """Standard input is read unless this is given."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        return {} if given == "stdin" else given


class Sink(Section):
    terminal: bool = False
    """Standard output. The word `terminal` alone will do."""
    file: File | None = None
    """JSON Lines, each alert exactly once."""
    topic: Name | None = None
    """A topic in the source's cluster."""
    webhook: Annotated[Url | None, Field(repr=False)] = None
    """A URL that gets each alert as JSON."""
    slack: Annotated[Url | None, Field(repr=False)] = None
    """A URL that takes the form of Slack's incoming webhooks."""
    alertmanager: Annotated[Url | None, Field(repr=False)] = None
    """Alertmanager's URL."""
    severity: Literal["warning", "critical"] = "warning"
    """The least that this destination gets."""
    timeout: Period = timedelta(seconds=10)
    """For each attempt over the network."""
    hold: Duration = timedelta(minutes=1)
    """How long Alertmanager has an alert firing at least; keep it above its `group_wait`."""

    @property
    def kind(self) -> str:
        return next(kind for kind in _DESTINATIONS if getattr(self, kind))

    @property
    def name(self) -> str:
        """Safe to show, and different for each destination."""
        if url := self.webhook or self.slack or self.alertmanager:
            return f"{self.kind} {host_of(url)} ({hashlib.sha256(url.encode()).hexdigest()[:4]})"
        return "terminal" if self.terminal else f"{self.kind} {self.file or self.topic}"

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        return {given: True} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _DESTINATIONS) != 1:
            raise ValueError(f"name one destination: {', '.join(_DESTINATIONS)}")
        return self


class DeadLetters(Section):
    file: File | None = None
    """If not given, `set-aside.jsonl` in a local `state.dir`, or else in the working folder."""
    topic: Name | None = None
    """A topic in the source's cluster."""

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if self.file and self.topic:
            raise ValueError("name a file or a topic, not both")
        return self


class Scores(Section):
    parquet: File | None = None
    """A folder, which gets a file at each checkpoint."""
    topic: Name | None = None
    """A topic in the source's cluster."""


class State(Section):
    dir: Name | None = None
    """A folder, or an `s3://`, `gs://` or `az://` URL. With Kafka it is `state/GROUP` if not given."""
    every: Period = timedelta(seconds=10)
    """The time between checkpoints, while there is anything new."""
