"""The config's keys, their defaults and the rules between them."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from detectors import Ensemble
from monitor.config.connections import DeadLetters, Scores, Sink, Source, State, local_folder
from monitor.config.detector_specs import DetectorSpec
from monitor.config.fields import Fields
from monitor.config.fraud import Labels, Rule, Statuses, Window
from monitor.config.presets import PRESETS
from monitor.config.presets.preset import Preset
from monitor.config.section import Name, Period, Section, as_duration
from monitor.config.series import Buckets, Forecasts
from monitor.errors import did_you_mean

_OF_SERIES = ("arima", "series")


def _silence(given: Any) -> Any:
    return "off" if given is False else given if given in ("auto", "off") else as_duration(given)


class Alerts(Section):
    rate: float = Field(gt=0, lt=1)
    """The share of normal events that may be flagged. It is no quota."""
    direction: Literal["both", "up", "down"] = "both"
    """Alert only on values that are above, or below, what was expected."""
    min_deviation: float = Field(default=0.0, ge=0)
    """Alert only on values at least this far from what was expected, in their own units."""
    resolve_after: int = Field(ge=1)
    """Calm events of its key, in a row, that end an incident."""
    expire_after: Period | None = None
    """Event time without a flag that ends an incident."""
    silence: Annotated[Literal["auto", "off"] | Period, BeforeValidator(_silence)] = "auto"
    """How long a stream or a series may be quiet: `auto` learns it from its pauses."""
    to: tuple[Sink, ...] = Field(default=(Sink(terminal=True),), min_length=1)
    """Where `run` sends alerts. Each entry names one destination."""

    @property
    def threshold(self) -> float:
        return -math.log10(self.rate)


class Limits(Section):
    keys: int = Field(ge=1, lt=2**31)
    """Of the key and of each other text field. Beyond it, one that has not come back is forgotten."""
    window_events: int = Field(default=5_000_000, ge=2, lt=2**30)
    """Events that each of `windows` holds."""
    series: int = Field(default=10_000, ge=1, lt=2**31)
    """Values of `buckets.by`."""
    ids: int = Field(default=1_000_000, ge=1, lt=2**31)
    """The redelivery horizon: a repeat of one of so many last ids is set aside."""


def _address(listen: str) -> str:
    match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", listen)
    if not match or int(match[2]) > 65535:
        raise ValueError(f"{listen!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return listen


class View(Section):
    listen: Annotated[str, AfterValidator(_address)] | None = None
    """Serve the report here, live. It shows keys, so keep it on loopback."""


class Metrics(Section):
    listen: Annotated[str, AfterValidator(_address)] = "127.0.0.1:9464"
    """Where `run` serves `/metrics`, `/healthz` and `/readyz`. Port 0 takes any free one."""
    series: int = Field(default=50, ge=0, le=10_000)
    """The most series whose values and forecasts are published."""


def _bucket_defaults(given: dict[str, Any]) -> dict[str, Any]:
    fields = given["fields"] if isinstance(given.get("fields"), dict) else {}
    if given.get("preset") == "metrics":
        return {"by": fields.get("key"), "measures": ["count", "mean"]}
    # Amounts in several currencies have no total.
    return {"measures": ["count"] if fields.get("currency") else ["count", "sum"]}


class Config(Section):
    name: Name = "monitor"
    """Stands in every alert."""
    preset: str
    """`transactions`, `metrics` or `records`: it picks features, detectors and defaults."""
    source: Source = Source()
    """Where `run` reads."""
    fields: Fields
    """Which column plays which role."""
    labels: Labels | None = None
    """What is known of which events were fraud."""
    statuses: Statuses = Statuses()
    """What the values of `fields.status` mean."""
    windows: dict[Name, Window] = Field(default={})
    """Exact sliding windows by name, for rules and for the classifier."""
    rules: tuple[Rule, ...] = ()
    """Limits, and lists to deny or allow."""
    detectors: tuple[DetectorSpec, ...] = Field(min_length=1)
    """Replaces the preset's list. Each entry is a kind, or a `kind` with its options."""
    buckets: Buckets | None = None
    """Watch time buckets too. Under `transactions` this is on."""
    forecasts: Forecasts = Forecasts()
    """Of series and of buckets."""
    alerts: Alerts
    """What alerts, and where it goes."""
    limits: Limits
    """What bounds the memory."""
    dead_letters: DeadLetters = DeadLetters()
    """Where `run` puts the records that it sets aside."""
    scores: Scores = Scores()
    """Where `run` puts every event's score."""
    state: State = State()
    """Checkpoints."""
    metrics: Metrics = Metrics()
    """For Prometheus."""
    view: View = View()
    """For people without Grafana."""
    mask_cards: bool = True
    """Let no payment card number leave the process whole."""

    @property
    def defaults(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def state_dir(self) -> str | None:
        """A Kafka group's offsets move on, so what was learned from them is always kept."""
        kafka = self.source.kafka
        return self.state.dir or (f"state/{quote(kafka.group, safe='')}" if kafka else None)

    @property
    def dead_letter_file(self) -> Path:
        return self.dead_letters.file or (local_folder(self.state_dir or "") or Path()) / "set-aside.jsonl"

    def options_for(self, kind: str) -> dict[str, Any]:
        return self.defaults.options.get(kind, {})

    @property
    def named_detectors(self) -> dict[str, DetectorSpec]:
        """By kind; a second of a kind is `kind_2`."""
        seen: Counter[str] = Counter()
        named = {}
        for spec in self.detectors:
            seen[spec.kind] += 1
            named[spec.kind if seen[spec.kind] == 1 else f"{spec.kind}_{seen[spec.kind]}"] = spec
        return named

    @property
    def event_detectors(self) -> list[str]:
        """Under `transactions`, those of series watch the buckets alone."""
        named = self.named_detectors
        return [name for name in named if self.preset != "transactions" or named[name].kind not in _OF_SERIES]

    @property
    def bucket_detectors(self) -> list[str]:
        named = self.named_detectors if self.buckets else {}
        return [name for name in named if self.preset != "transactions" or named[name].kind in _OF_SERIES]

    @property
    def bucket_columns(self) -> tuple[str, ...]:
        """What is measured of each bucket."""
        measures = self.buckets.measures if self.buckets else ()
        of_values = (f"{each} of {name}" for each in measures if each != "count" for name in self.fields.values)
        return (*["events"] * ("count" in measures), *of_values)

    def build_detectors(self, names: list[str]) -> Ensemble:
        named = self.named_detectors
        return Ensemble({name: named[name].build(**self.options_for(named[name].kind)) for name in names})

    @model_validator(mode="wrap")
    @classmethod
    def _fill_from_preset(cls, given: Any, validate: Any) -> Any:
        if not isinstance(given, dict):
            return validate(given)
        given = {key: value for key, value in given.items() if value is not None}
        # With no preset to go by, any will do: the error that counts is about `preset` itself.
        preset = PRESETS.get(str(given.get("preset")), PRESETS["records"])
        alerts = {"rate": preset.rate, "resolve_after": preset.resolve_after, "expire_after": preset.expire_after}
        for section, defaults in (("alerts", alerts), ("limits", {"keys": preset.max_keys})):
            if isinstance(given.setdefault(section, {}), dict):
                given[section] = defaults | given[section]
        if isinstance(buckets := given.get("buckets", {} if given.get("preset") == "transactions" else None), dict):
            given["buckets"] = _bucket_defaults(given) | buckets
        return validate({"detectors": preset.detectors} | given)

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, preset: str) -> str:
        if preset not in PRESETS:
            raise ValueError(f"unknown preset {preset!r}{did_you_mean(preset, PRESETS)}")
        return preset
