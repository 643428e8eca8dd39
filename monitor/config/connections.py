"""The parts of the config that only `run` reads: where events come from, and where everything goes."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import PrivateAttr, SecretStr, field_validator, model_validator

from monitor.config.secrets import host_of
from monitor.config.section import File, Name, Period, Section


def local_folder(location: str) -> Path | None:
    if "://" not in location:
        return Path(location).expanduser()
    return Path(unquote(urlsplit(location).path)) if location.startswith("file://") else None


class Endpoint(Section):
    """The settings of a source or a sink. Each has a subclass of its own, whose keys are found by the registry."""

    _kind: str = PrivateAttr("")

    @property
    def kind(self) -> str:
        """Its name in the registry."""
        return self._kind

    @property
    def name(self) -> str:
        """Its kind and its required settings: safe to show, and different for each source or destination."""
        words = [self.kind]
        for key, field in type(self).model_fields.items():
            value = getattr(self, key)
            if field.is_required() and value is not True:
                words.append(str(value) if field.repr else _disguised(str(value)))
        return " ".join(words)


def _disguised(secret: str) -> str:
    return f"{host_of(secret)} ({hashlib.sha256(secret.encode()).hexdigest()[:4]})".lstrip()


class SourceSettings(Endpoint):
    @classmethod
    def with_defaults(cls, config: dict[str, Any]) -> dict[str, Any]:
        """A whole config as the user wrote it, with what this kind of source implies filled in."""
        return config

    @property
    def description(self) -> str:
        """For `monitor check`."""
        return self.name

    @property
    def is_sharded(self) -> bool:
        """Whether each partition has a state of its own."""
        return False

    @property
    def is_inline(self) -> bool:
        """Whether its events are posted to the API, by callers who wait for their answers."""
        return False

    @property
    def default_state_dir(self) -> str | None:
        return None

    @property
    def state_subfolder(self) -> str:
        """For a worker whose state is its own, though it is given the same `state.dir` as the others."""
        return ""

    @property
    def state_sharers(self) -> str:
        """Names the processes that may share a state folder, because the source says which of them writes."""
        return ""


class SinkSettings(Endpoint):
    severity: Literal["warning", "critical"] = "warning"
    """The minimum severity that this sink receives."""
    timeout: Period = timedelta(seconds=10)
    """The timeout for each network request."""

    def takes(self, severity: str) -> bool:
        return severity == "critical" or self.severity == "warning"


class DeadLetters(Section):
    file: File | None = None
    """The default is `set-aside.jsonl`, in a local `state.dir` or else the working directory."""
    topic: Name | None = None
    """A topic in the source's cluster."""

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if self.file and self.topic:
            raise ValueError("name a file or a topic, not both")
        return self


class Scores(Section):
    parquet: File | None = None
    """A directory, which gets a Parquet file at each checkpoint."""
    topic: Name | None = None
    """A topic in the source's cluster."""


class State(Section):
    dir: Name | None = None
    """A directory, or an `s3://`, `gs://` or `az://` URL. Every source but `stdin` has a default under `state/`."""
    every: Period = timedelta(seconds=10)
    """The time between checkpoints. An idle monitor writes none."""
    secret: SecretStr | None = None
    """The secret that encrypts the state. An object store requires it; a directory defaults to a generated key file."""

    @field_validator("secret")
    @classmethod
    def _not_blank(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and not secret.get_secret_value().strip():
            raise ValueError("must not be empty")
        return secret
