"""What the monitor asks of a Kafka producer."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol

Message = tuple[bytes | None, bytes]
"""A key and a value."""


class Cause(Enum):
    MESSAGE = auto()
    """This message, or one that was sent in a batch with it, will never be taken."""
    TOPIC = auto()
    """It is missing or forbidden."""
    TRANSIENT = auto()


class Failure(NamedTuple):
    cause: Cause
    reason: str


class Writer(Protocol):
    """A producer for one topic, which several threads may share. After a transient failure it is made anew."""

    acknowledged_at: float
    """When the broker last took a message, by `time.monotonic`."""

    def send(self, topic: str, messages: Sequence[Message], seconds: float) -> dict[int, Failure]:
        """Why each message that was not taken failed, by its index. Waits until none has been taken for `seconds`."""

    def close(self) -> None:
        """Lets go of the connections. Whoever shares the writer can go on, since a `send` connects again."""


def no_answer(seconds: float) -> Failure:
    return Failure(Cause.TRANSIENT, f"no answer from the broker in {seconds:g} s")
