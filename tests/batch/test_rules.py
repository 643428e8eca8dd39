import itertools

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import InputError
from monitor.batch import rules


@given(
    st.lists(st.sets(st.sampled_from("abcde"), min_size=1), min_size=1, max_size=10),
    st.integers(1, 10),
    st.integers(0, 10),
)
def test_the_rules_are_those_of_plain_enumeration(baskets, support_tenths, confidence_tenths):
    def count(items):
        return sum(set(items) <= basket for basket in baskets)

    parts = [items for size in range(1, 5) for items in itertools.combinations("abcde", size)]
    expected = {
        (first, then)
        for first, then in itertools.product(parts, parts)
        if not set(first) & set(then)
        and 10 * count(first + then) >= max(support_tenths * len(baskets), confidence_tenths * count(first))
    }
    found = rules(baskets, support=support_tenths / 10, confidence=confidence_tenths / 10)["rules"]
    assert {(tuple(rule["if"]), tuple(rule["then"])) for rule in found} == expected


def test_the_measures_from_a_table_with_a_column_an_item():
    table = pd.DataFrame({"tea": [1, 1, 1, 0, 0], "milk": [1, 1, 0, 0, 0], "jam": [0, 0, 0, 1, 1]}, dtype=bool)
    sure, likely = rules(table)["rules"]
    assert (sure["if"], sure["conviction"]) == (["milk"], None)
    measures = [likely[key] for key in ("support", "confidence", "lift", "leverage", "conviction")]
    assert measures == pytest.approx([0.4, 2 / 3, 5 / 3, 0.16, 1.8])


def test_an_explosion_of_itemsets_is_refused():
    baskets = [list(range(60))] * 3
    with pytest.raises(InputError, match="--longest"):
        rules(baskets)
    assert len(rules(baskets, longest=2)["rules"]) == 60 * 59
