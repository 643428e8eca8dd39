"""The parts of the config that are about the HTTP API, the console's queue and the audit log."""

import re
from datetime import timedelta

from pydantic import Field, SecretStr, field_validator

from monitor.config.section import Address, File, Name, Period, Section


class Api(Section):
    listen: Address = "127.0.0.1:9466"
    """Where `run` serves the API and the console."""
    token: SecretStr | None = None
    """The bearer token. By default, one is generated in the file `api-token` in `state.dir`."""
    user_header: Name = "X-Forwarded-User"
    """The header in which a proxy names the analyst. It overrides the name that they typed."""
    retention: Period = timedelta(days=30)
    """How long the queue keeps an incident after it has ended."""
    incidents: int = Field(default=20_000, ge=1, le=1_000_000)
    """The most incidents in each state's queue. Beyond it, the oldest resolved ones are dropped."""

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
    """The default is `audit.jsonl` in a local `state.dir`, or else in the working directory if the API is on."""
