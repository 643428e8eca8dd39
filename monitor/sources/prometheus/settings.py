"""The config's `source.prometheus`."""

import re
from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from monitor.common.wording import counted, duration
from monitor.config.connections import SourceSettings
from monitor.config.fields import LABEL_SET
from monitor.config.secrets import host_of
from monitor.config.section import Duration, File, Name, Names, Period, SecretUrl, Section

TIME, VALUE = "time", "value"
"""With `LABEL_SET`, the columns that this source gives."""

_FIELDS = {"time": TIME, "key": LABEL_SET, "values": [VALUE]}
_SECOND = timedelta(seconds=1)
_MAX_DEFAULT_DELAY = timedelta(minutes=1)


def _header_text(text: str) -> str:
    """Checked here, since the HTTP library's own error would quote it."""
    if not re.fullmatch(r"[ -~]*", text.strip()):
        raise ValueError("must be one line of ASCII text")
    return text.strip()


HeaderText = Annotated[str, AfterValidator(_header_text)]


class Query(Section):
    name: Name
    """Becomes the label `query` of its series."""
    expr: Name
    """PromQL. Each series that it returns is watched by itself."""


class BasicAuth(Section):
    username: Name
    """The user."""
    password: str = Field(repr=False)
    """Best given as `${NAME}`."""


class Tls(Section):
    ca_file: File | None = None
    """The certificates to trust, in place of the usual ones."""
    cert_file: File | None = None
    """The client's certificate."""
    key_file: File | None = None
    """Its key, unless `cert_file` holds that too."""
    insecure_skip_verify: bool = False
    """Accept any certificate."""

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self


class Server(Section):
    url: SecretUrl
    """What stands before `/api/v1`, such as `http://127.0.0.1:9090`."""
    basic_auth: BasicAuth | None = None
    """A user and a password."""
    bearer_token: HeaderText | None = Field(default=None, repr=False)
    """Best given as `${NAME}`."""
    bearer_token_file: File | None = None
    """Read at each request, so the token may be rotated."""
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], HeaderText] = Field(default={}, repr=False)
    """Sent with each request, such as Mimir's `X-Scope-OrgID`."""
    tls: Tls = Tls()
    """For an `https` URL."""
    timeout: Period = timedelta(minutes=1)
    """For each request."""

    @model_validator(mode="after")
    def _one_way_to_log_in(self) -> Self:
        if sum(map(bool, (self.basic_auth, self.bearer_token, self.bearer_token_file))) > 1:
            raise ValueError("name one of basic_auth, bearer_token and bearer_token_file")
        return self


class PrometheusSettings(Server, SourceSettings):
    queries: tuple[Query, ...] = Field(min_length=1)
    """What to watch. One that is added or changed is learned from `history`, and the others carry on."""
    step: Period = timedelta(minutes=1)
    """The time between two points of a series, in whole seconds. After a change, all is learned anew."""
    history: Duration = timedelta(days=14)
    """Read at the first start, and before a replay's span. It pages nobody."""
    delay: Duration | None = None
    """The wait for late samples before a step is read. If not given, one step, and at most a minute."""
    shards: int = Field(default=1, ge=1)
    """The number of workers that split the series."""
    shard: int | None = Field(default=None, ge=0)
    """Which of them this is, from 0."""
    shard_by: Names = ()
    """The labels whose hash picks a series' shard; all of them if not given."""

    @classmethod
    def with_defaults(cls, config: dict[str, Any]) -> dict[str, Any]:
        fields = config.get("fields", {})
        if not isinstance(fields, dict) or set(fields) - {"time_zone"}:
            raise ValueError("a Prometheus source brings its own fields; only fields.time_zone can be set")
        if config.get("preset", "metrics") != "metrics":
            raise ValueError("a Prometheus source gives time series, so its preset is metrics")
        return config | {"preset": "metrics", "fields": _FIELDS | fields}

    def with_only(self, names: Collection[str]) -> Self:
        return self.model_copy(update={"queries": tuple(query for query in self.queries if query.name in names)})

    @property
    def step_seconds(self) -> int:
        return self.step // _SECOND

    @property
    def delay_seconds(self) -> float:
        return (min(self.step, _MAX_DEFAULT_DELAY) if self.delay is None else self.delay).total_seconds()

    @property
    def name(self) -> str:
        return f"Prometheus at {host_of(self.url)}"

    @property
    def description(self) -> str:
        queries = ", ".join(query.name for query in self.queries)
        text = f"{queries} from {self.name} every {duration(self.step_seconds)}"
        if self.history:
            text += f", after {duration(self.history.total_seconds())} of history"
        return f"{text}, as shard {self.shard} of {counted(self.shards, 'shard')}" if self.is_sharded else text

    @property
    def is_sharded(self) -> bool:
        return self.shards > 1

    @property
    def default_state_dir(self) -> str:
        return "state/prometheus-" + re.sub(r"[^\w.]+", "-", host_of(self.url))

    @property
    def state_subfolder(self) -> str:
        return f"shard-{self.shard}-of-{self.shards}" if self.is_sharded else ""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.step % _SECOND:
            raise ValueError("step must be a whole number of seconds")
        for name, count in Counter(query.name for query in self.queries).items():
            if count > 1:
                raise ValueError(f"{count} queries are named {name!r}")
        if (self.is_sharded and self.shard is None) or (self.shard or 0) >= self.shards:
            raise ValueError(f"with shards: {self.shards}, shard must be from 0 to {self.shards - 1}")
        return self
