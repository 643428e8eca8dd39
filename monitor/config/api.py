"""The parts of the config that are about the HTTP API, the console's queue and the audit log."""

import re
from datetime import timedelta

from pydantic import Field, SecretStr, field_validator

from monitor.config.section import Address, File, Name, Period, Section


class Api(Section):
    listen: Address = "127.0.0.1:9466"
    """Where `run` serves the API and the console."""
    token: SecretStr | None = None
    """What callers must send. If not given, one is made and kept in the file `api-token` in `state.dir`."""
    user_header: Name = "X-Forwarded-User"
    """The header in which a proxy names the analyst. Where it is present, it replaces the name that was typed."""
    retention: Period = timedelta(days=30)
    """How long the queue keeps an incident after it has ended."""
    incidents: int = Field(default=20_000, ge=1, le=1_000_000)
    """The most incidents in the queue of each state. Beyond it, those that ended first are dropped."""

    @field_validator("token")
    @classmethod
    def _fits_in_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token is None:
            return None
        trimmed = token.get_secret_value().strip()  # a line end may have come with it from a file
        if not re.fullmatch(r"[!-~]+", trimmed):
            raise ValueError("must be ASCII letters, digits or punctuation, and not empty")
        return SecretStr(trimmed)


class Audit(Section):
    file: File | None = None
    """If not given, `audit.jsonl` in a local `state.dir`; with neither, in the working folder while `api` is on."""
