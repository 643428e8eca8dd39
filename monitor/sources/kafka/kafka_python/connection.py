"""Makes kafka-python's clients, and turns their errors into the port's."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from kafka import (
    KafkaConsumer,
    KafkaProducer,
    errors,
)
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from monitor.errors import InputError, did_you_mean
from monitor.sources.kafka.client_logs import LikeliestCause, RepeatFilter
from monitor.sources.kafka.port import (
    FETCH_WAIT_MS,
    HEARTBEAT_MS,
    REQUEST_SECONDS,
    SESSION_MS,
    Denied,
    KafkaFailure,
)
from monitor.sources.kafka.settings import KafkaSettings

REQUEST_MS = int(REQUEST_SECONDS * 1000)
_SHARED = {"reconnect_backoff_max_ms": 2000, "metrics_enabled": False, "bootstrap_timeout_ms": REQUEST_MS}
CONSUMER = {
    "enable_auto_commit": False,
    "session_timeout_ms": SESSION_MS,
    "heartbeat_interval_ms": HEARTBEAT_MS,
    "fetch_max_wait_ms": FETCH_WAIT_MS,
    "max_partition_fetch_bytes": 262_144,
    "isolation_level": "read_committed",
    "allow_auto_create_topics": False,
}
_ASSIGNORS = {
    "range": RangePartitionAssignor,
    "roundrobin": RoundRobinPartitionAssignor,
    "cooperative-sticky": CooperativeStickyAssignor,
}
_DENIALS = (errors.AuthorizationError, errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError)
_NO_ANSWERS = (errors.KafkaTimeoutError, errors.KafkaConnectionError, errors.NodeNotReadyError)

_cause = LikeliestCause()


def _note_cause(record: logging.LogRecord) -> bool:
    """The client only logs why a connection failed, and what needed it then times out."""
    if str(record.msg).startswith(("Connection failed", "Bootstrap connection to")) and isinstance(record.args, tuple):
        for error in record.args:
            if isinstance(error, _DENIALS):
                _cause.note(Denied(str(error)))
            elif isinstance(error, Exception):
                _cause.note(KafkaFailure(f"no broker answers: {error}"))
    return True


logging.getLogger("kafka.net.manager").addFilter(_note_cause)
for _name in list(logging.root.manager.loggerDict):
    if _name.startswith("kafka."):
        logging.getLogger(_name).addFilter(RepeatFilter())


def _deliver_before_closing(transport: Any) -> None:
    """The library drops what it reads together with a hang-up, which is how a broker refuses a password."""
    receive = transport._sock_recv

    def receive_data_first(self: Any) -> tuple[bytes, Exception | None]:
        data, error = receive(self)
        return data, (None if data else error)  # the next read finds the socket closed

    transport._sock_recv = receive_data_first


_deliver_before_closing(KafkaTCPTransport)
_deliver_before_closing(KafkaSSLTransport)


@contextlib.contextmanager
def failures() -> Iterator[None]:
    try:
        yield
    except _DENIALS as error:
        raise Denied(str(error)) from None
    except errors.KafkaError as error:
        cause = _cause.recent() if isinstance(error, _NO_ANSWERS) else None
        raise cause or KafkaFailure(str(error)) from None


def _assignors(names: Any) -> tuple[Any, ...]:
    """The library takes classes, which a config cannot give."""
    listed = names.split(",") if isinstance(names, str) else names
    try:
        return tuple(_ASSIGNORS[name.strip()] for name in listed)
    except KeyError as error:
        raise InputError(f"source.kafka.options: the strategy {error} is none of {', '.join(_ASSIGNORS)}") from None


def connect(kind: Any, kafka: KafkaSettings, **settings: Any) -> Any:
    known = KafkaConsumer.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG
    if unknown := sorted(kafka.options.keys() - known.keys()):
        name = unknown[0]
        raise InputError(f"source.kafka.options: kafka-python has no option {name!r}{did_you_mean(name, known)}")
    options = {name: tuple(value) if isinstance(value, list) else value for name, value in kafka.options.items()}
    if names := options.get("partition_assignment_strategy"):
        options["partition_assignment_strategy"] = _assignors(names)
    settings = {name: value for name, value in (_SHARED | settings | options).items() if name in kind.DEFAULT_CONFIG}
    _cause.clear()
    with failures():
        try:
            return _construct(kind, bootstrap_servers=kafka.bootstrap_servers.split(","), **settings)
        except (errors.KafkaConfigurationError, AssertionError, OSError, TypeError, ValueError) as error:
            raise InputError(f"source.kafka.options: {error}") from None


def _construct(kind: Any, **settings: Any) -> Any:
    """A constructor that cannot connect would leave the thread of its network client running."""
    with contextlib.ExitStack() as on_failure:

        def network_client(**config: Any) -> Any:
            client = kind.DEFAULT_CONFIG["kafka_client"](**config)
            on_failure.callback(client.close)
            return client

        constructed = kind(**settings | {"kafka_client": network_client})
        on_failure.pop_all()
    return constructed
