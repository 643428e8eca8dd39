"""Which of several failed attempts to connect is told to the user."""

import itertools

import pytest

from monitor.sources.kafka.client_logs import LikeliestCause
from monitor.sources.kafka.port import Denied, KafkaFailure

VAGUEST_FIRST = [
    KafkaFailure("Timeout during ApiVersions check"),
    KafkaFailure("Connection reset by peer"),
    KafkaFailure("sslv3 alert certificate unknown"),
    Denied("Authentication failed"),
]


@pytest.mark.parametrize(("vague", "specific"), list(itertools.combinations(VAGUEST_FIRST, 2)))
def test_a_vaguer_failure_does_not_hide_a_more_specific_one(vague, specific):
    cause = LikeliestCause()
    for failure in (vague, specific, vague):
        cause.note(failure)
    assert cause.recent() is specific
    cause.clear()
    cause.note(vague)
    assert cause.recent() is vague
