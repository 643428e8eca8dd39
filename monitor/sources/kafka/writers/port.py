"""What the monitor asks of a Kafka producer."""

from collections.abc import Iterable
from typing import Protocol


class Writer(Protocol):
    def send(self, topic: str, messages: Iterable[tuple[bytes | None, bytes]], seconds: float) -> None:
        """Return once the broker has every key and value."""
