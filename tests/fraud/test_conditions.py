import duckdb
import numpy as np
import pandas as pd
import pytest

from monitor import InputError, Monitor, replay
from monitor.runtime.configure import load_config
from tests.streams import alerts_on, firing, planted, shop_config

NOON = "2024-01-28 12:00"


def with_rules(*rules, **more):
    return shop_config() | {"rules": list(rules)} | more


@pytest.fixture(scope="module")
def payments(shop):
    random, count = np.random.default_rng(1), 400
    return shop[:count].assign(
        age_days=random.choice([0, 1, 2.5, 400, np.nan], count),
        country=random.choice(["DE", "US", "Ça", None], count),
        ip_country=random.choice(["DE", "US", None], count),
        mcc=random.choice(["5411", "7995", "0742"], count),
        secure=random.choice([True, False], count),
    )


CONDITIONS = [
    "amount > 40 AND age_days < 2",
    "NOT (age_days >= 2) OR country = 'US'",
    "country <> ip_country",
    "country NOT IN ('DE', 'US')",
    "age_days IN (0, 2.5) AND AMOUNT NOT BETWEEN 30 AND 50",
    "age_days IS NULL OR country IS NOT NULL AND NOT secure",
    "secure IS TRUE AND coalesce(age_days, 0) = 0",
    "coalesce(country, 'US') = 'US'",
    "merchant LIKE 'm1_' OR card NOT ILIKE 'C%1'",
    "left(mcc, 2) = '07' OR right(card, 1) = '3' OR substring(merchant, 2, 1) = '5'",
    "cast(mcc AS int) BETWEEN 5000 AND 5999",
    "round(amount) % 2 = 1 AND abs(-amount) / (age_days + 1) > 20",
    "floor(amount) + ceil(amount) * 2 - 1 > length(card) * 40",
    "upper(country) = 'ÇA' OR lower(country) = 'de'",
    "hour(ts) < 10 AND dayofweek(ts) = 1 AND extract(month FROM ts) = day(ts)",
    "ts >= '2024-01-01 12:30'",
    "1 = 1 AND amount > 40",
    "NOT (age_days < 2 AND country = 'DE')",
    "NOT (age_days > 2 OR 'US' = country)",
    "(age_days > 1) IS NULL OR (age_days > 1) = (country > 'E')",
    "coalesce(age_days > 1, secure) AND NOT age_days BETWEEN 2 AND 3",
    "age_days <= round(2.45, 1) AND length('ab') = 2 AND cast('7' AS int) = 7",
    "round(amount / (age_days + 1), 1) >= 20 AND coalesce(ip_country, country) IS NOT NULL",
]


@pytest.mark.parametrize("batch_size", [None, 40])
def test_conditions_mean_what_they_mean_to_a_database(payments, batch_size):
    config = with_rules(*({"when": each, "shadow": True} for each in CONDITIONS))
    met = replay(payments, config, batch_size=batch_size).scores["rules"].str.split(",")
    with duckdb.connect() as database:
        database.register("payments", payments)
        for number, condition in enumerate(CONDITIONS, start=1):
            expected = [row for (row,) in database.sql(f"SELECT id FROM payments WHERE {condition}").fetchall()]
            assert 0 < len(expected) < len(payments), condition
            assert payments["id"][[f"rule_{number}" in each for each in met]].tolist() == expected, condition


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("amout > 5", "did you mean 'amount'"),
        ("card IN blokced", "did you mean 'blocked'"),
        ("card IN (blocked)", "without brackets"),
        ("card > 5", "card is text, and cannot be compared with 5, a number"),
        ("amount = 'much'", "amount is a number"),
        ("amount IN blocked", "amount is a number, where text is needed"),
        ("amount", "where true or false is needed"),
        ("amount >", "not a condition"),
        ("card = 'a", "not closed"),
        ("amount > 1; DROP TABLE t", "one condition"),
        ("random() < 0.5", "no file, clock or random number"),
        ("ts > current_timestamp", "no file, clock or random number"),
        ("card IN (SELECT * FROM read_csv('cards.csv'))", "no file, clock or random number"),
        ("ts > now()", "no file, clock or random number"),
        ('merchant = "Best Buy"', "single quotes, as 'Best Buy'"),
        ('upper(country) NOT IN ("DE", "FR")', "single quotes, as 'DE'"),
        ("lowr(card) = 'a'", "did you mean 'lower'"),
        ("regexp_like(card, '(')", "no pattern"),
        ("card = NULL", "IS NULL"),
        ("fraud = 1", "is the label"),
        ("(" * 2000 + "amount > 1" + ")" * 2000, "(too deeply nested|not a condition)"),
    ],
    ids=lambda text: text[:30],
)
def test_a_wrong_condition_is_refused_with_its_cause(condition, message):
    config = with_rules({"when": condition}, lists={"blocked": {"file": "blocked.txt"}}, labels={"column": "fraud"})
    with pytest.raises(InputError, match=rf"rules\[0\]\.when: .*{message}"):
        load_config(config)


def test_a_field_that_the_events_lack_is_refused_with_the_nearest(payments):
    with pytest.raises(InputError, match="ip_country"):
        replay(payments, with_rules({"when": "ip_contry = 'US'"}))


def test_a_quoted_name_is_a_field_of_the_event(payments):
    config = with_rules({"when": '"amounts" > 0 AND "score" = 7'})
    scores = replay(payments[:3].assign(amounts=[1, 0, 1], score=[7, 7, 8]), config).scores
    assert scores["action"].tolist() == ["review", "allow", "allow"]


def test_codes_match_numbers_and_a_currency_has_no_case(payments):
    config = with_rules({"when": "mcc IN (5411, 0742) AND ccy = 'usd' AND ccy IN ('Usd')"})
    config["fields"] = config["fields"] | {"categories": ["mcc"], "currency": "ccy"}
    frame = payments[:4].assign(mcc=["5411", "0742", "742", "5411"], ccy=["USD", "usd", "USD", "EUR"])
    assert replay(frame, config).scores["flagged"].tolist() == [True, True, False, False]


def test_block_wins_over_review_and_review_over_allow(shop):
    config = with_rules(
        {"name": "friend", "when": "merchant = 'rent'", "action": "allow"},
        {"name": "large", "when": "amount > 5000"},
        {"name": "huge", "when": "amount > 9000", "action": "block"},
    )
    frame = planted(shop, NOON, 3, "1h", merchant="rent", amount=[4000, 6000, 9500])
    result = replay(frame, config)
    decided = result.scores[frame["merchant"] == "rent"]
    assert decided["action"].tolist() == ["allow", "review", "block"]
    assert decided["rules"].tolist() == ["friend", "friend,large", "friend,large,huge"]
    assert alerts_on(result)[0]["reasons"][0]["text"] == "the rule large matched: amount is 6,000"


def test_a_score_blocks_only_if_asked_and_never_because_a_rule_raised_it(shop):
    frame = planted(shop, NOON, 2, "1h", card=["c1", "c2"], merchant=["m1", "m2"], amount=[90_000, 40])
    ours = frame["id"].str.startswith("x")
    rule = {"when": "id = 'x1'", "severity": "critical"}
    assert replay(frame, with_rules(rule)).scores["action"][ours].tolist() == ["review", "review"]
    blocking = with_rules(rule, actions={"block_above": 3.5})
    assert replay(frame, blocking).scores["action"][ours].tolist() == ["block", "review"]


def test_a_rule_in_shadow_changes_nothing_but_its_column(shop):
    rules = [{"when": "amount > 60", "action": action, "shadow": True} for action in ("block", "allow")]
    plain, shadowed = replay(shop[:3000], shop_config()), replay(shop[:3000], with_rules(*rules))
    pd.testing.assert_frame_equal(shadowed.scores[plain.scores.columns], plain.scores)
    assert ((shadowed.scores["rules"] == "rule_1,rule_2") == (shop[:3000]["amount"] > 60)).all()
    assert "block" not in set(shadowed.scores["action"])


def test_a_condition_reads_the_score_and_windows(shop):
    config = with_rules({"when": "score > 1 AND n >= 2", "action": "block"})
    config["windows"] = {"n": {"by": "card", "over": "1d"}}
    blocked = replay(shop[:3000], config).scores["action"] == "block"
    own = replay(shop[:3000], shop_config()).scores["score"]
    assert 0 < blocked.sum() < (own > 1).sum()
    assert (own[blocked] > 1).all()


def test_a_card_in_a_field_that_only_a_rule_reads_is_masked(shop):
    config = with_rules({"when": "amount > 0 AND funding > 0"})
    (alert,) = firing(Monitor(config).process(shop[:1].assign(funding=4111111111111111)).alerts)
    assert "funding is ****1111" in alert["summary"]
    assert "4111111111111111" not in str(alert)


@pytest.mark.parametrize("batch_size", [None, 10])
@pytest.mark.parametrize("when", ["merchant = 'A B'", "merchant = 'A\xa0B'", "merchant LIKE 'A\xa0%'"])
def test_a_no_break_space_is_a_space(shop, when, batch_size):
    events = shop[:100].assign(merchant=["A B", "A\xa0B", "A\u202fB", "\u200bA B", "AB"] * 20)
    scores = replay(events, with_rules({"when": when, "action": "block"}), batch_size=batch_size).scores
    assert (scores["action"] == "block").tolist() == [True, True, True, True, False] * 20
