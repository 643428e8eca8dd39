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
    """The query's name, which becomes the label `query`."""
    expr: Name
    """The PromQL expression. Each series that it returns is watched separately."""


class BasicAuth(Section):
    username: Name
    """The user."""
    password: str = Field(repr=False)
    """The password, preferably as `${NAME}`."""


class Tls(Section):
    ca_file: File | None = None
    """The CA certificates to trust instead of the default ones."""
    cert_file: File | None = None
    """The client's certificate."""
    key_file: File | None = None
    """The client's private key, unless `cert_file` contains it."""
    insecure_skip_verify: bool = False
    """Accept any certificate."""

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self


class Server(Section):
    url: SecretUrl
    """The server's base URL, without `/api/v1`."""
    basic_auth: BasicAuth | None = None
    """Credentials for basic authentication."""
    bearer_token: HeaderText | None = Field(default=None, repr=False)
    """The token, preferably as `${NAME}`."""
    bearer_token_file: File | None = None
    """A file with the token. It is read for each request, so the token can be rotated."""
    headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")], HeaderText] = Field(default={}, repr=False)
    """Headers for each request, such as Mimir's `X-Scope-OrgID`."""
    tls: Tls = Tls()
    """TLS settings for an `https` URL."""
    timeout: Period = timedelta(minutes=1)
    """The timeout for each request."""

    @model_validator(mode="after")
    def _one_way_to_log_in(self) -> Self:
        if sum(map(bool, (self.basic_auth, self.bearer_token, self.bearer_token_file))) > 1:
            raise ValueError("name one of basic_auth, bearer_token and bearer_token_file")
        return self


class PrometheusSettings(Server, SourceSettings):
    queries: tuple[Query, ...] = Field(min_length=1)
    """The PromQL queries to watch."""
    step: Period = timedelta(minutes=1)
    """The time between points, in whole seconds. Changing it makes the monitor relearn from `history`."""
    history: Duration = timedelta(days=14)
    """How much history to learn, without alerting, at the first start and before a replay."""
    delay: Duration | None = None
    """How long to wait for late samples. The default is one step, and at most a minute."""
    shards: int = Field(default=1, ge=1)
    """The number of workers that split the series."""
    shard: int | None = Field(default=None, ge=0)
    """This worker's shard number, from 0."""
    shard_by: Names = ()
    """The labels that are hashed to choose a series' shard. The default is all labels."""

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
