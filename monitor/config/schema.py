"""The config's keys, their defaults and the rules between them."""

import math
import re
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, field_validator, model_validator

from monitor.config.connections import DeadLetters, Scores, Sink, Source, State, local_folder
from monitor.config.detector_specs import DetectorSpec
from monitor.config.fraud import Labels, Rule, Statuses, Window
from monitor.config.presets import PRESETS
from monitor.config.presets.preset import Preset
from monitor.config.section import Name, Names, Period, Section, Zone
from monitor.errors import did_you_mean


class Fields(Section):
    """Which column plays which role. A column that is not named here is never read by a model."""

    time: Name | None = None
    time_format: Name | None = None
    time_zone: Zone = "UTC"
    id: Name | None = None
    key: Name | None = None
    entities: Names = ()
    values: Names = Field(min_length=1)
    categories: Names = ()
    currency: Name | None = None
    status: Name | None = None
    latitude: Name | None = None
    longitude: Name | None = None

    @property
    def texts(self) -> list[str]:
        """The columns that are read as text."""
        named = (self.id, self.key, *self.entities, *self.categories, self.currency, self.status)
        return [name for name in named if name]

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.time, *self.texts, *self.values, self.latitude, self.longitude) if name]

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        for name, count in Counter(self.columns).items():
            if count > 1:
                raise ValueError(f"{name!r} is named {count} times; a column plays one role")
        if bool(self.latitude) != bool(self.longitude):
            raise ValueError("latitude and longitude are named together")
        return self


class Alerts(Section):
    rate: float = Field(gt=0, lt=1)
    direction: Literal["both", "up", "down"] = "both"
    min_deviation: float = Field(default=0.0, ge=0)
    resolve_after: int = Field(ge=1)
    expire_after: Period | None = None
    to: tuple[Sink, ...] = Field(default=(Sink(terminal=True),), min_length=1)

    @property
    def threshold(self) -> float:
        return -math.log10(self.rate)


class Buckets(Section):
    every: Period = timedelta(minutes=1)


class Limits(Section):
    keys: int = Field(ge=1, lt=2**31)
    window_events: int = Field(default=5_000_000, ge=2, lt=2**30)
    ids: int = Field(default=1_000_000, ge=1, lt=2**31)


def _address(listen: str) -> str:
    match = re.fullmatch(r"(\[[0-9a-fA-F:]+\]|[\w.-]+):(\d{1,5})", listen)
    if not match or int(match[2]) > 65535:
        raise ValueError(f"{listen!r} is not HOST:PORT, such as 127.0.0.1:9464")
    return listen


class Metrics(Section):
    listen: Annotated[str, AfterValidator(_address)] = "127.0.0.1:9464"


class Config(Section):
    name: Name = "monitor"
    preset: str
    source: Source = Source()
    fields: Fields
    labels: Labels | None = None
    statuses: Statuses = Statuses()
    windows: dict[Name, Window] = {}
    rules: tuple[Rule, ...] = ()
    detectors: tuple[DetectorSpec, ...] = Field(min_length=1)
    buckets: Buckets = Buckets()
    alerts: Alerts
    limits: Limits
    dead_letters: DeadLetters = DeadLetters()
    scores: Scores = Scores()
    state: State = State()
    metrics: Metrics = Metrics()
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
        return validate({"detectors": preset.detectors} | given)

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, preset: str) -> str:
        if preset not in PRESETS:
            raise ValueError(f"unknown preset {preset!r}{did_you_mean(preset, PRESETS)}")
        return preset
