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
    direction: Literal["both", "up", "down"] = "both"
    min_deviation: float = Field(default=0.0, ge=0)
    resolve_after: int = Field(ge=1)
    expire_after: Period | None = None
    silence: Annotated[Literal["auto", "off"] | Period, BeforeValidator(_silence)] = "auto"
    to: tuple[Sink, ...] = Field(default=(Sink(terminal=True),), min_length=1)

    @property
    def threshold(self) -> float:
        return -math.log10(self.rate)


class Limits(Section):
    keys: int = Field(ge=1, lt=2**31)
    window_events: int = Field(default=5_000_000, ge=2, lt=2**30)
    series: int = Field(default=10_000, ge=1, lt=2**31)
    ids: int = Field(default=1_000_000, ge=1, lt=2**31)


def _address(listen: str) -> str:
    match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", listen)
    if not match or int(match[2]) > 65535:
        raise ValueError(f"{listen!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return listen


class View(Section):
    listen: Annotated[str, AfterValidator(_address)] | None = None


class Metrics(Section):
    listen: Annotated[str, AfterValidator(_address)] = "127.0.0.1:9464"
    series: int = Field(default=50, ge=0, le=10_000)


def _bucket_defaults(given: dict[str, Any]) -> dict[str, Any]:
    fields = given["fields"] if isinstance(given.get("fields"), dict) else {}
    if given.get("preset") == "metrics":
        return {"by": fields.get("key"), "measures": ["count", "mean"]}
    # Amounts in several currencies have no total.
    return {"measures": ["count"] if fields.get("currency") else ["count", "sum"]}


class Config(Section):
    name: Name = "monitor"
    preset: str
    source: Source = Source()
    fields: Fields
    labels: Labels | None = None
    statuses: Statuses = Statuses()
    windows: dict[Name, Window] = Field(default={})
    rules: tuple[Rule, ...] = ()
    detectors: tuple[DetectorSpec, ...] = Field(min_length=1)
    buckets: Buckets | None = None
    forecasts: Forecasts = Forecasts()
    alerts: Alerts
    limits: Limits
    dead_letters: DeadLetters = DeadLetters()
    scores: Scores = Scores()
    state: State = State()
    metrics: Metrics = Metrics()
    view: View = View()
    mask_cards: bool = True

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
