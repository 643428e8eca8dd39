"""The parts of the config that only `run` reads: where events come from, and where everything goes."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from monitor.config.section import Duration, Name, Period, Section
from monitor.secrets import host_of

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
    topic: Name
    group: Name
    start: Literal["earliest", "latest"] = "earliest"
    client: Literal["confluent", "kafka-python"] = "confluent"
    options: dict[str, Any] = Field(default={}, repr=False)
    schema_registry: Annotated[Url | None, Field(repr=False)] = None
    sharded: bool = False

    @model_validator(mode="after")
    def _leave_offsets_to_the_monitor(self) -> Self:
        for option in self.options:
            if option.replace("_", ".") in _OWN_OPTIONS:
                raise ValueError(f"the monitor sets {option} itself, so that no event is lost; see `group` and `start`")
        return self


class Source(Section):
    """Standard input, unless `kafka` is given."""

    kafka: Kafka | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, given: Any) -> Any:
        return {} if given == "stdin" else given


class Sink(Section):
    terminal: bool = False
    file: File | None = None
    topic: Name | None = None
    webhook: Annotated[Url | None, Field(repr=False)] = None
    slack: Annotated[Url | None, Field(repr=False)] = None
    alertmanager: Annotated[Url | None, Field(repr=False)] = None
    severity: Literal["warning", "critical"] = "warning"
    timeout: Period = timedelta(seconds=10)
    hold: Duration = timedelta(minutes=1)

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
    topic: Name | None = None

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if self.file and self.topic:
            raise ValueError("name a file or a topic, not both")
        return self


class Scores(Section):
    parquet: File | None = None
    topic: Name | None = None


class State(Section):
    dir: Name | None = None
    every: Period = timedelta(seconds=10)
