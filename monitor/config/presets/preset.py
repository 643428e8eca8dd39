"""What a preset decides."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Preset:
    judges: str
    needs: tuple[str, ...]
    """The roles under `fields` that must be named."""
    refuses: tuple[str, ...]
    """The roles that it has no use for."""
    detectors: tuple[str, ...]
    rate: float
    resolve_after: int
    expire_after: str | None = None
    max_keys: int = 100_000
    options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Its defaults for a detector's options, by kind."""
