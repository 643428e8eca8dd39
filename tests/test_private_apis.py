"""Each private or undocumented part of a library that we use. pyproject.toml gives these libraries an upper bound.

Raise a bound once these tests pass with the new version.
"""

import re
import socket
import tomllib
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
import sqlglot
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.net.transport import KafkaTCPTransport
from numba.core import event
from rich.cells import cell_len, set_cell_size
from sklearn.ensemble import HistGradientBoostingClassifier

from detectors.arrays import in_place, kernel
from monitor.sources.kafka.kafka_python import connection  # noqa: F401 (it mends the transport)

BOUNDED = {"kafka-python", "numba", "pandas", "rich", "scikit-learn", "sqlglot"}


def test_these_libraries_have_an_upper_bound():
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
    bounded = {re.split("[<>]", each)[0] for each in project["dependencies"] if "<" in each}
    assert bounded == BOUNDED


def test_numba_leaves_out_its_runtime_for_a_kernel_in_place():
    def allocate():
        return np.zeros(3).sum()

    def allocate_in_place():
        return np.zeros(3).sum()

    assert kernel(allocate)() == 0
    with pytest.raises(numba.TypingError, match="zeros"):
        in_place(allocate_in_place)()


def test_numba_announces_each_compilation():
    started = []

    class Listener(event.Listener):
        def on_start(self, announced):
            started.append(announced.kind)

        def on_end(self, announced):
            pass

    listener = Listener()
    event.register("numba:compile", listener)
    try:
        numba.njit(lambda: 1)()
    finally:
        event.unregister("numba:compile", listener)
    assert started == ["numba:compile"]


def test_pandas_gives_a_columns_array_by_its_place():
    times = pd.date_range("2024-01-01", periods=2, tz="Europe/Madrid")
    frame = pd.DataFrame({"number": [1.5, 2.5], "text": ["a", "b"], "time": times, "count": pd.array([1, 2])})
    for place, name in enumerate(frame):
        array = frame._get_column_array(place)
        assert array.dtype == frame[name].dtype
        assert list(array) == frame[name].tolist()


def test_scikit_learns_boosted_trees_add_up_to_its_log_odds():
    values = np.random.default_rng(0).normal(size=(200, 2))
    model = HistGradientBoostingClassifier(max_iter=3).fit(values, values.sum(axis=1) > 1)

    def leaf_value(nodes, row):
        node = nodes[0]
        while not node["is_leaf"]:
            goes_left = row[node["feature_idx"]] <= node["num_threshold"]
            node = nodes[node["left"] if goes_left else node["right"]]
        return node["value"]

    for row, log_odds in zip(values, model.decision_function(values), strict=True):
        leaves = [leaf_value(predictor.nodes, row) for (predictor,) in model._predictors]
        assert model._baseline_prediction.item() + sum(leaves) == pytest.approx(log_odds)


def test_kafka_python_lists_its_options():
    assert "session_timeout_ms" in KafkaConsumer.DEFAULT_CONFIG
    assert "linger_ms" in KafkaProducer.DEFAULT_CONFIG


def test_kafka_pythons_consumer_keeps_a_position_with_its_epoch(mock_broker):
    api_version = tuple(mock_broker.python_options["api_version"])
    partition, position = TopicPartition("topic", 0), OffsetAndMetadata(5, "", 3)
    with KafkaConsumer(bootstrap_servers=mock_broker.address, api_version=api_version) as consumer:
        consumer.assign([partition])
        consumer._subscription.seek(partition, position)
        assert consumer._subscription.position(partition) == position


def test_kafka_python_can_be_told_to_join_again(mock_broker):
    settings = {"bootstrap_servers": mock_broker.address, "api_version": (2, 3), "group_id": "group"}
    with KafkaConsumer(**settings, enable_auto_commit=False) as consumer:
        consumer._coordinator.rejoin_needed = False
        consumer._coordinator.request_rejoin()
        assert consumer._coordinator.rejoin_needed


def test_kafka_pythons_transport_gives_the_last_data_and_then_the_hang_up():
    client, broker = socket.socketpair()
    with broker:
        broker.sendall(b"refused")
    with client:
        transport = KafkaTCPTransport(None, client)
        assert transport._sock_recv() == (b"refused", None)
        assert "disconnected" in str(transport._sock_recv()[1])


def test_rich_measures_and_cuts_text_by_terminal_cells():
    assert cell_len("a東京") == 5
    assert set_cell_size("a東京", 3) == "a東"


def test_sqlglot_marks_a_list_and_a_negation_as_the_rules_expect():
    assert sqlglot.parse_one("card IN blocked").args["field"].name == "blocked"
    assert sqlglot.parse_one("card NOT LIKE 'a%'").args["negate"]
