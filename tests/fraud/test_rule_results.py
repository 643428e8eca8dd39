import pandas as pd
import pytest

import monitor
from tests.streams import planted, shop_config


@pytest.fixture(scope="module")
def labelled(shop):
    """Three frauds that only a rule can see, one that the model sees too, and a genuine lookalike."""
    frame = shop[:4000].assign(fraud=0, channel="web")
    odd = {"card": ["c1", "c2", "c3", "c4", "c5"], "merchant": ["m1", "m2", "m3", "m4", "m5"], "channel": "phone"}
    return planted(frame, "2024-01-09 12:00", 5, "1h", amount=[41, 42, 43, 9000, 44], fraud=[1, 1, 1, 1, 0], **odd)


def config(*rules):
    return shop_config() | {"labels": {"column": "fraud"}, "rules": list(rules)}


BY_PHONE = {"name": "phone", "when": "channel = 'phone'", "action": "block"}


def test_a_backtest_has_a_row_for_each_rule(labelled):
    rules = (
        BY_PHONE,
        {"name": "one", "when": "id = 'x0'"},
        {"name": "trial", "when": "id = 'x1'", "shadow": True},
        {"name": "friend", "when": "id = 'x2'", "action": "allow"},
    )
    by_rule = monitor.replay(labelled, config(*rules)).backtest.by_rule
    assert by_rule.loc["phone"].tolist() == ["block", 5, 4, 0.8, 9126, 2, 85]
    assert by_rule.loc["one"].tolist() == ["review", 1, 1, 1.0, 41, 0, 0]
    assert by_rule.loc["trial"].tolist() == ["review (shadow)", 1, 1, 1.0, 42, 0, 0]
    assert by_rule.loc["friend"].dropna().tolist() == ["allow", 1, 1]


def test_a_comparison_tells_what_the_candidate_gains(labelled):
    comparison = monitor.compare(labelled, shop_config(), config(BY_PHONE))
    assert comparison.moves.loc["allow to block"].tolist() == [4, 3, 126]
    assert comparison.moves.loc["review to block"].tolist() == [1, 1, 9000]
    assert comparison.totals["recall"].tolist() == [0.25, 1.0]
    assert comparison.changes["event_id"].tolist() == ["x0", "x1", "x2", "x3", "x4"]
    assert ([alert["key"] for alert in comparison.gained], comparison.lost) == (["c1", "c2", "c3", "c5"], [])


def test_the_commands_show_the_rules_and_write_the_changes(labelled, cli, config_file):
    labelled.to_csv("history.csv", index=False)
    current, candidate = config_file(config(BY_PHONE), "a.yaml"), config_file(config(), "b.yaml")
    assert "phone block" in " ".join(cli("replay", "history.csv", "-c", current, "--scores", "s.csv").stdout.split())
    assert pd.read_csv("s.csv")["rules"].value_counts().to_dict() == {"phone": 5}

    shown = cli("compare", current, candidate, "history.csv", "--changes", "changes.csv").stdout
    assert "B loses 4 incidents" in shown
    assert pd.read_csv("changes.csv")["action_b"].tolist() == ["allow", "allow", "allow", "review", "allow"]
    assert "the same action" in cli("compare", current, current, "history.csv").stdout


def test_two_configs_that_flag_nothing_compare_as_equal(shop):
    comparison = monitor.compare(shop[:20], shop_config(), shop_config())
    assert (len(comparison.changes), comparison.totals["reviewed"].tolist()) == (0, [0, 0])
