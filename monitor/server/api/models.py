"""The shapes of requests and replies, which make up the OpenAPI document."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from monitor.alerts.alert import Ending, Kind
from monitor.config.rules import Action
from monitor.sources.limits import TEXT_BYTES

Severity = Literal["warning", "critical"]
VerdictName = Literal["fraud", "genuine"]
IncidentStatus = Literal["open", "resolved"]

_Analyst = Annotated[str | None, Field(max_length=200, description="Who says so, unless a proxy's header names them.")]
_Entries = Annotated[list[Annotated[str, Field(max_length=TEXT_BYTES)]], Field(max_length=100_000)]


class Reason(BaseModel):
    field: str
    observed: float | str | None
    expected: float | str | None
    detector: str
    text: str


class Decision(BaseModel):
    event_id: str | None
    score: float | None = Field(description="Null while the detectors warm up.")
    action: Action
    rules: list[str] = Field(description="The names of the rules that the event meets, those in shadow too.")
    reasons: list[Reason] = Field(description="Empty if the action is `allow`.")
    incident: str | None = Field(description="The incident that a flagged event belongs to.")
    config_version: str
    model_version: str
    threshold: float


class NewVerdict(BaseModel):
    model_config = ConfigDict(extra="forbid")

    verdict: VerdictName = Field(description="For a series, `genuine` accepts its new level, and `fraud` does not.")
    note: str | None = Field(default=None, max_length=2000)
    by: _Analyst = None


class Verdict(BaseModel):
    verdict: VerdictName
    note: str
    by: str | None
    at: str


class IncidentInBrief(BaseModel):
    id: str
    status: IncidentStatus
    title: str
    began: str | None
    verdict: Verdict | None


class Incident(IncidentInBrief):
    """Its severity, score and reasons are those of its last firing alert."""

    kind: Kind
    severity: Severity
    score: float
    key: str | None
    labels: dict[str, str]
    event_id: str | None
    group: str | None
    summary: str
    reasons: list[Reason]
    flagged_events: int
    ended: str | None
    ended_by: Ending | None
    config_version: str | None
    model_version: str | None
    threshold: float | None


class IncidentPage(BaseModel):
    incidents: list[Incident]
    total: int = Field(description="All that match.")
    next_offset: int | None


class Event(BaseModel):
    time: str | None
    score: float | None
    action: Action
    fields: dict[str, str | float | None]


class SharedEntity(BaseModel):
    field: str
    value: str
    total: int = Field(description="The other incidents that have it.")
    incidents: list[IncidentInBrief] = Field(description="The latest of those.")


class IncidentInFull(Incident):
    events: list[Event] = Field(description="Those of its entity, before and after its first flagged one.")
    shared: list[SharedEntity]


class NamedList(BaseModel):
    name: str
    entries: int
    fault: str | None = Field(default=None, description="Why its file cannot be read. Its last entries still hold.")


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    add: _Entries = []
    remove: _Entries = []
    by: _Analyst = None
