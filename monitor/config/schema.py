"""The config's keys. Defaults that depend on the preset are the preset's to fill in."""

import math
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from monitor.config.api import Api, Audit
from monitor.config.calendar import CalendarSettings
from monitor.config.conditions import QUALIFIED_SCORE, SCORE, references_in
from monitor.config.connections import DeadLetters, Scores, SinkSettings, SourceSettings, State, local_folder
from monitor.config.detector_specs import DetectorSpec
from monitor.config.endpoints import sink_settings, source_settings
from monitor.config.fields import Fields
from monitor.config.fraud import Labels, Statuses, Window
from monitor.config.match import AnyOf
from monitor.config.overrides import AutoOrOff, Direction, Override, Rate, ResolveAfter, Share, Silence
from monitor.config.rules import Actions, ListFile, Rule
from monitor.config.section import Address, Duration, Name, Names, Period, Section
from monitor.config.series import Buckets, Forecasts
from monitor.errors import did_you_mean

Source = Annotated[SerializeAsAny[SourceSettings], BeforeValidator(source_settings)]
Sink = Annotated[SerializeAsAny[SinkSettings], BeforeValidator(sink_settings)]


class Alerts(Section):
    rate: Rate
    """The share of normal events that may be flagged. Anomalies are flagged on top of it."""
    direction: Direction = "both"
    """Alert only on values that are above, or below, what was expected."""
    min_deviation: float = Field(default=0.0, ge=0)
    """Alert only on values at least this far from what was expected, in their own units."""
    min_change: Share = 0.0
    """Alert only on values that differ from what was expected by at least this share of it, such as `20%`."""
    min_duration: Duration = Field(default=timedelta(0), alias="for")
    """Under `metrics`, a fault must last this long to alert."""
    group: AutoOrOff = "auto"
    """Under `metrics`, whether incidents that open together become one alert."""
    resolve_after: ResolveAfter
    """How many normal events in a row resolve an incident, or [`auto`](alerts.md#incidents)."""
    expire_after: Period | None = None
    """How long an incident stays open without a new flag, in event time."""
    silence: Silence = "auto"
    """How long a stream or series may be silent before it alerts: a duration, `auto` to learn it, or `off`."""
    ignore_input: Names = ()
    """Fields, or [checks](input-alerts.md), that raise no `input` alert."""
    retire_after: Period = timedelta(days=1)
    """How long a silent series is kept before it retires and its incidents end."""
    to: tuple[Sink, ...] = Field(default=cast(Any, ("terminal",)), min_length=1, validate_default=True)
    """The sinks to which `run` sends alerts."""

    @property
    def threshold(self) -> float:
        return -math.log10(self.rate)


class Limits(Section):
    """The first three defaults are lowered for a config that would otherwise not fit in 4 GB."""

    keys: int = Field(ge=1, lt=2**31)
    """The most values remembered for the key and each other text field. Beyond it, some are evicted."""
    window_events: int = Field(default=5_000_000, ge=2, lt=2**30)
    """The most events that each window holds."""
    series: int = Field(default=10_000, ge=1, lt=2**31)
    """The most values of `buckets.by` that are remembered."""
    ids: int = Field(default=1_000_000, ge=1, lt=2**31)
    """How many recent ids are remembered, to detect duplicates."""


class View(Section):
    listen: Address | None = None
    """The address of the live view. It shows keys and has no login, so keep it on loopback."""


class Metrics(Section):
    listen: Address = "127.0.0.1:9464"
    """Where `run` serves `/metrics`, `/healthz` and `/readyz`. Port 0 takes any free one."""
    series: int = Field(default=50, ge=0, le=10_000)
    """The most series whose values and forecasts are published, besides those with an open incident."""
    match: AnyOf = ()
    """Publish only series whose labels match these regular expressions, as `{job: "api|web"}`; or any of a list."""


class Config(Section):
    name: Name = "monitor"
    """The monitor's name, which appears in every alert."""
    preset: str
    """The model and its defaults: `transactions`, `metrics` or `records`. A Prometheus source needs none."""
    source: Source = Field(default=cast(Any, "stdin"), validate_default=True)
    """Where `run` reads events: `stdin`, `http`, or `kafka` or `prometheus` with its settings."""
    fields: Fields
    """The role of each input column. A Prometheus source needs none."""
    labels: Labels | None = None
    """Where the fraud labels come from."""
    statuses: Statuses = Statuses()
    """What the values of `fields.status` mean."""
    windows: dict[Name, Window] = Field(default={})
    """Named sliding windows, for rules and the classifier."""
    rules: tuple[Rule, ...] = ()
    """Conditions under which a payment is allowed, reviewed or blocked."""
    lists: dict[Name, ListFile] = Field(default={})
    """Named files of values, for conditions such as `card IN blocked`."""
    actions: Actions | None = None
    """The actions that a score can trigger without a rule."""
    detectors: tuple[DetectorSpec, ...] = Field(min_length=1)
    """Replaces the preset's list. Each entry is a kind, or a `kind` with its options."""
    buckets: Buckets | None = None
    """Also aggregates events into time buckets, and watches those. On by default under `transactions`."""
    forecasts: Forecasts = Forecasts()
    """Live forecasts of series and time buckets."""
    alerts: Alerts
    """When to alert, and where to send the alerts."""
    overrides: tuple[Override, ...] = ()
    """Under `metrics`, different alert settings for some series. The first matching entry applies."""
    calendar: CalendarSettings = CalendarSettings()
    """Holidays and quiet (maintenance) windows."""
    limits: Limits
    """Limits on memory use."""
    dead_letters: DeadLetters = DeadLetters()
    """Where `run` writes the records that it sets aside."""
    scores: Scores = Scores()
    """Where `run` writes each event's score."""
    state: State = State()
    """Where and how often the state is checkpointed."""
    metrics: Metrics = Metrics()
    """The monitor's own Prometheus endpoint."""
    view: View = View()
    """The live version of the HTML report."""
    api: Api | None = Field(default=None, validate_default=True)
    """The HTTP API and the console. `api: {}` turns them on, and so does `source: http`."""
    audit: Audit = Audit()
    """The log of config changes, list edits and verdicts."""
    mask_cards: bool = True
    """Masks payment card numbers in the output."""

    @property
    def state_dir(self) -> str | None:
        location = self.state.dir or self.source.default_state_dir
        if location and self.source.state_subfolder:
            return f"{location.rstrip('/')}/{self.source.state_subfolder}"
        return location

    @property
    def dead_letter_file(self) -> Path:
        folder = local_folder(self.state_dir or "") or Path()
        return self.dead_letters.file or folder / "set-aside.jsonl"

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
    def bucket_columns(self) -> tuple[str, ...]:
        """What is measured of each bucket."""
        measures = self.buckets.measures if self.buckets else ()
        of_values = tuple(f"{each} of {name}" for each in measures if each != "count" for name in self.fields.values)
        return ("events", *of_values) if "count" in measures else of_values

    @property
    def rule_names(self) -> list[str]:
        return [rule.name or f"rule_{number}" for number, rule in enumerate(self.rules, start=1)]

    @property
    def names_in_rules(self) -> list[str]:
        """Those that the config itself gives a meaning."""
        return [*self.fields.named_columns, *self.windows, SCORE, QUALIFIED_SCORE]

    def name_in_rules(self, written: str) -> str | None:
        """Which of those is meant. As in SQL, letter case does not matter."""
        if written in self.names_in_rules:
            return written
        return next((name for name in self.names_in_rules if name.casefold() == written.casefold()), None)

    @model_validator(mode="after")
    def _reading_what_rules_name(self) -> Self:
        references = [each for rule in self.rules if rule.when for each in references_in(rule.when)]
        names = [name for name, is_quoted in references if is_quoted or not self.name_in_rules(name)]
        fields = self.fields.with_columns_of_rules(name for name in names if name not in self.windows)
        return self.model_copy(update={"fields": fields})

    @field_validator("api")
    @classmethod
    def _on_for_posted_events(cls, api: Api | None, info: ValidationInfo) -> Api | None:
        source = info.data.get("source")
        return api or (Api() if source and source.is_inline else None)

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, preset: str, info: ValidationInfo) -> str:
        known = info.context.presets if info.context else ()
        if preset not in known:
            raise ValueError(f"unknown preset {preset!r}{did_you_mean(preset, known)}")
        return preset
