import monitor


def test_a_comparison_tells_series_apart_and_counts_an_incident_at_the_very_end(hosts):
    fleet = hosts({"host": ["a", "b", "c"]})
    fleet.values[-1, :2] = 500
    fleet.values[-1, 2] = float("nan")  # so that the last alerts wait for it until the input ends
    muted = fleet.config(overrides=[{"match": {"host": "b"}, "alerts": False}])
    comparison = monitor.compare(fleet.frame(), fleet.config(), muted)
    assert [alert["labels"] for alert in comparison.lost] == [{"host": "b"}]
    assert not comparison.gained
