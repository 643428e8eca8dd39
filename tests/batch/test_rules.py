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


@pytest.mark.parametrize("form", ["list", "frame", "baskets.csv", "baskets.parquet"])
def test_repeats_blanks_and_empty_rows_count_for_nothing_in_any_form(form, tmp_path):
    rows = [["tea", " milk"], [None, " "], ["jam", "jam"], ["milk", "tea"], ["tea", None], [None, None]]
    frame = pd.DataFrame(rows, columns=["first", "second"])
    frame.to_csv(tmp_path / "baskets.csv", header=False, index=False)
    frame.to_parquet(tmp_path / "baskets.parquet")
    result = rules({"list": rows, "frame": frame}.get(form, tmp_path / form), support=0.5)
    assert result["baskets"] == 4
    supports = {tuple(each["items"]): each["support"] for each in result["itemsets"]}
    assert supports == {("tea",): 0.75, ("milk",): 0.5, ("milk", "tea"): 0.5}


@pytest.mark.parametrize("source", [[], [[], [" "]], pd.DataFrame({"item": []}), pd.DataFrame({"tea": [False]})])
def test_no_baskets_are_refused(source):
    with pytest.raises(InputError, match="has no baskets"):
        rules(source)


def test_a_parquet_file_may_have_a_column_an_item(tmp_path):
    table = pd.DataFrame({"tea": [True, True, None], "milk": [True, False, False]}, dtype="boolean")
    table.to_parquet(tmp_path / "baskets.parquet")
    (rule,) = rules(tmp_path / "baskets.parquet", confidence=1)["rules"]
    assert (rule["if"], rule["then"], rule["support"]) == (["milk"], ["tea"], 0.5)


@pytest.mark.parametrize("names", [["some"], ["some", "all"], ["all", "some"]])
def test_the_row_numbers_that_pandas_stores_in_parquet_are_no_items(names, tmp_path):
    table = pd.DataFrame({"tea": [True, True, False, True], "milk": [True, False, True, True]})
    parts = {"all": table, "some": table.iloc[[0, 1, 3]]}
    for name in names:
        parts[name].to_parquet(tmp_path / name)
    expected = rules(pd.concat(parts[name] for name in names))
    assert rules([tmp_path / name for name in names])["itemsets"] == expected["itemsets"]


@pytest.mark.parametrize("form", ["list", "frame", "baskets.csv"])
def test_an_item_has_one_spelling_in_any_form(form, tmp_path):
    rows = [["café noir"], ["cafe\u0301 noir"], ["café\xa0noir"], ["\u200bcafé noir"]]
    frame = pd.DataFrame(rows)
    frame.to_csv(tmp_path / "baskets.csv", header=False, index=False)
    (itemset,) = rules({"list": rows, "frame": frame}.get(form, tmp_path / form))["itemsets"]
    assert (itemset["items"], itemset["support"]) == (["café noir"], 1)


@pytest.mark.parametrize("kind", [bool, int, float])
@pytest.mark.parametrize("form", ["frame", "baskets.csv", "baskets.parquet"])
def test_one_hot_columns_are_items_beside_an_id(kind, form, tmp_path):
    table = pd.DataFrame({"tea": [1, 1, 1, 0], "milk": [1, 1, 0, 0], "jam": [0, 0, 0, 1]}).astype(kind)
    table.insert(0, "order", list("abcd"))
    table.to_csv(tmp_path / "baskets.csv", index=False)
    table.to_parquet(tmp_path / "baskets.parquet")
    result = rules(table if form == "frame" else tmp_path / form, support=0.5)
    supports = {tuple(each["items"]): each["support"] for each in result["itemsets"]}
    assert supports == {("tea",): 0.75, ("milk",): 0.5, ("milk", "tea"): 0.5}


def test_items_may_be_numbered_from_zero(tmp_path):
    (tmp_path / "baskets.csv").write_text("5,7\n0,1\n0,1,2\n")
    result = rules(tmp_path / "baskets.csv", support=0.5)
    assert {tuple(each["items"]) for each in result["itemsets"]} == {("0",), ("1",), ("0", "1")}


def test_a_column_may_hold_each_basket_as_a_list():
    table = pd.DataFrame({"order": [1, 2, 3], "items": [["tea", "milk"], ["tea"], None]})
    (rule,) = rules(table, confidence=1)["rules"]
    assert (rule["if"], rule["then"], rule["support"]) == (["milk"], ["tea"], 0.5)
