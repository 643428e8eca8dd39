"""What a user may have to say about a file, where the file does not show it."""

from dataclasses import dataclass, fields
from typing import Any

from monitor.config.fields import known_time_format
from monitor.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    sheet: str | None = None
    time_format: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise InputError(f"decimal must be point or comma, not {self.decimal!r}")
        try:
            known_time_format(self.time_format or "epoch")
            "x".encode(self.encoding)
        except LookupError:
            raise InputError(f"unknown encoding {self.encoding!r}") from None
        except ValueError as error:
            raise InputError(f"the time format {error}") from None

    @classmethod
    def pop_from(cls, options: dict[str, Any]) -> "ReadOptions":
        """Removes its own from a call's options."""
        names = [field.name for field in fields(cls) if field.name in options]
        return cls(**{name: options.pop(name) for name in names})


PLAIN = ReadOptions()
