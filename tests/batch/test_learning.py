import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

from monitor import InputError
from monitor.batch import classify, regress
from monitor.batch.learning.bayes import BayesNetwork
from monitor.batch.learning.methods import CLASSIFIERS, REGRESSORS


def houses(rows=150, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"面积": random.uniform(30, 130, rows), "age": random.uniform(0, 50, rows)})
    frame["area"] = random.choice(["east", "north", "west"], rows)
    frame["price"] = (
        10 + 3 * frame["面积"] - frame["age"] / 2 + 40 * (frame["area"] == "west") + random.normal(size=rows)
    )
    return frame


def graded(rows=150, seed=0):
    frame = houses(rows, seed)
    return frame.assign(price=pd.cut(frame["price"], [0, 190, 310, 999], labels=["low", "mid", "high"]))


def few_trees(method):
    return {"trees": 10} if method == "forest" else {}


@pytest.mark.parametrize("method", CLASSIFIERS)
def test_every_classifier_learns_and_predicts_a_second_table(method):
    frame = graded()
    new = graded(40, seed=1)
    frame.loc[::9, "age"] = np.nan
    frame.loc[5, "price"] = None
    new.loc[0, "area"] = "south"
    result = classify(frame, "price", method, folds=3, predict=new[["area", "age", "面积"]], **few_trees(method))
    assert result["test_accuracy"] > 0.75 > result["majority_accuracy"]
    assert np.sum(result["confusion"]) == 149
    assert np.mean(result.rows["predicted"] == new["price"].astype(str)) > 0.7
    assert result.plots


@pytest.mark.parametrize("method", REGRESSORS)
def test_every_regressor_learns(method):
    frame = houses()
    frame.loc[::9, "age"] = np.nan
    result = regress(frame, "price", method, folds=2, **few_trees(method))
    assert min(result["train_r2"], result["test_r2"]) > 0.85
    assert np.corrcoef(result.rows["predicted"], frame["price"])[0, 1] > 0.92
    assert result.plots[0].diagonal


@pytest.mark.parametrize(
    ("method", "options"), [("linear", {}), ("ridge", {}), ("pcr", {"components": 4}), ("pls", {"components": 4})]
)
def test_coefficients_are_in_the_columns_own_units(method, options):
    result = regress(houses(), "price", method, **options)
    inputs = pd.get_dummies(houses().drop(columns="price"), prefix_sep="=", drop_first=True).assign(intercept=1)
    expected = dict(zip(inputs, np.linalg.lstsq(inputs.astype(float), houses()["price"])[0], strict=True))
    assert result["coefficients"] | {"intercept": result["intercept"]} == pytest.approx(expected, abs=0.01)


def test_logistic_regression_is_not_stalled_by_a_huge_column():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"assets": random.normal(5e8, 1e8, 500), "ratio": random.normal(5, 2, 500)})
    frame["y"] = frame["ratio"] + frame["assets"] / 1e8 > 10
    result = classify(frame, "y")
    assert result["test_accuracy"] > 0.97
    assert result["coefficients"]["assets"] * 1e8 == pytest.approx(result["coefficients"]["ratio"], rel=0.3)


def test_a_polynomial_is_recovered():
    x = np.linspace(-3, 7, 30)
    result = regress(pd.DataFrame({"x": x, "y": 1 + 2 * x - 3 * x**2}), "y", "polynomial")
    assert [result["intercept"], *result["coefficients"].values()] == pytest.approx([1, 2, -3])


def test_the_test_score_is_not_fooled_by_noise_or_by_an_id():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"row_id": range(200), "x": random.normal(size=200), "y": np.repeat([0, 1], 100)})
    result = classify(frame, "y", "cart")
    assert result["train_accuracy"] == 1
    assert result["test_accuracy"] < 0.62
    assert np.mean(result.rows["predicted"] == frame["y"]) == result["test_accuracy"]


def test_c45_is_not_drawn_to_a_column_of_many_values_as_id3_is():
    random = np.random.default_rng(0)
    good = random.random(80) < 0.5
    frame = pd.DataFrame({"many": [f"m{each // 2}" for each in range(80)], "good": np.where(good, "a", "b")})
    frame = frame.assign(y=good ^ (random.random(80) < 0.1), other=random.choice(["p", "q"], 80))
    assert classify(frame, "y", "id3")["rules"][0].startswith("if many = ")
    assert classify(frame, "y", "c45")["rules"][0].startswith("if good = a then true")


def test_the_network_learns_a_dependence_that_naive_bayes_cannot():
    frame = pd.DataFrame(np.random.default_rng(0).choice(["on", "off"], (300, 3)), columns=["a", "b", "c"])
    frame["y"] = frame["a"] == frame["c"]
    network = classify(frame, "y", "bayes_network")
    assert (network["parents"]["c"], network["test_accuracy"], network["test_auc"]) == ("a", 1, 1)
    assert classify(frame, "y", "naive_bayes")["test_accuracy"] < 0.7


def test_naive_bayes_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    codes = random.integers(3, size=(200, 4))
    classes = random.integers(3, size=200)
    expected = CategoricalNB(min_categories=5).fit(codes, classes).predict_proba(codes)
    np.testing.assert_allclose(
        BayesNetwork(0, tree=False).fit(codes * 1.0, classes).predict_proba(codes * 1.0), expected
    )


def test_a_large_tree_is_shown_from_its_root_down():
    rules = regress(houses(), "price", "tree", folds=2)["rules"]
    assert len(rules) == 60
    assert any(rule.endswith("splits further") for rule in rules)


def test_a_wrong_target_is_named():
    with pytest.raises(InputError, match="`regress` predicts"):
        classify(houses(), "price")
    with pytest.raises(InputError, match="`classify` predicts"):
        regress(houses(), "area")
    with pytest.raises(InputError, match="cannot also be an input"):
        regress(houses(), "price", columns=["age", "price"])
    with pytest.raises(InputError, match="no field 'age'"):
        regress(houses(), "price", predict=houses().drop(columns="age"))
