"""Classes, quantities, clusters and rules. An example that takes a `folder` needs the book's files."""

import numpy as np
import pandas as pd

from examples.book import generated
from examples.book.figures import Figure
from monitor.batch import classify, cluster, regress, rules
from monitor.sources.opening import open_source

NOTES_SPLIT = {"holdout": 0.2, "seed": 42}


def logistic(folder):
    def fitted(**options):
        return classify(folder / "bankloan.xls", "违约", folds=2, **options)

    four = ["工龄", "地址", "负债率", "信用卡负债"]
    selected = fitted(select="stability")
    yield Figure("columns kept by stability selection", four, selected["selected"])
    yield Figure("training accuracy", 0.8142857, selected["train_accuracy"], 1e-7)
    yield Figure("by liblinear", 0.8142857, fitted(columns=four, solver="liblinear")["train_accuracy"], 1e-7)
    free = fitted(columns=four, c=np.inf)
    yield Figure("with no penalty", 0.8142857, free["train_accuracy"], 1e-7)
    coefficients = [*free["coefficients"].values(), free["intercept"]]
    yield Figure("its coefficients", [-0.242598, -0.081245, 0.088267, 0.572998, -0.791067], coefficients, 1e-3)
    eight = [fitted(), fitted(solver="liblinear"), fitted(c=np.inf)]
    yield Figure(
        "all 8 columns, the same three ways", [0.8086, 0.8057, 0.8071], [f["train_accuracy"] for f in eight], 1e-4
    )
    yield Figure("the commonest class", 0.7386, selected["majority_accuracy"], 1e-4)


def id3(folder):
    tree = classify(folder / "sales_data.xls", "销量", "id3")
    yield Figure("entropy", 0.997503, tree["entropy"], 1e-6)
    for column, gain in {"天气": 0.04046, "是否周末": 0.139394, "是否有促销": 0.127268}.items():
        yield Figure(f"gain of {column}", gain, tree["gains"][column], 1e-6)
    six = [
        "if 是否周末 = 否 and 是否有促销 = 否 then 低 (7 of 8)",
        "if 是否周末 = 否 and 是否有促销 = 是 and 天气 = 坏 then 低 (3 of 5)",
        "if 是否周末 = 否 and 是否有促销 = 是 and 天气 = 好 then 高 (4 of 7)",
        "if 是否周末 = 是 and 天气 = 坏 and 是否有促销 = 否 then 低 (2 of 3)",
        "if 是否周末 = 是 and 天气 = 坏 and 是否有促销 = 是 then 高 (4 of 5)",
        "if 是否周末 = 是 and 天气 = 好 then 高 (6 of 6)",
    ]
    for place, (rule, ours) in enumerate(zip(six, tree["rules"], strict=True), 1):
        yield Figure(f"rule {place}", rule, ours)
    yield Figure("unpruned leaves", 7, len(classify(folder / "sales_data.xls", "销量", "id3", prune=False)["rules"]))
    yield Figure("training accuracy", 0.7647, tree["train_accuracy"], 1e-4)


def noisy_loans(folder):
    loans = generated.loans(open_source(folder / "bankloan.xls").sample(5).to_pandas().astype(float))
    selected = classify(loans, "违约", select="coefficients", solver="liblinear", **NOTES_SPLIT)
    yield Figure("columns kept by their coefficients", ["地址", "其他负债"], selected["selected"])
    yield Figure("training accuracy", 0.6667, selected["train_accuracy"], 1e-4)
    yield Figure("test accuracy", 0.5714, selected["test_accuracy"], 1e-4)
    yield Figure(
        "all 8 columns, test accuracy", 0.6190476, classify(loans, "违约", **NOTES_SPLIT)["test_accuracy"], 1e-7
    )


def trees():
    accuracy = classify(generated.two_classes(), "label", "cart", **NOTES_SPLIT)["test_accuracy"]
    yield Figure("Gini tree, test accuracy (0.875 to 0.900 by seed)", 0.89, accuracy, 0.0151)
    tree = regress(generated.seasonal_sales(), "sales", "tree", **NOTES_SPLIT)
    yield Figure("regression tree, MSE (46978560.88 by an older library)", 44906201.71, tree["test_rmse"] ** 2, 0.01)
    yield Figure("its R²", -0.81, tree["test_r2"], 0.005)


def kmeans(folder):
    found = cluster(folder / "consumption_data.xls", k=3, id="Id")
    yield Figure("sizes", [559, 341, 40], found["sizes"])
    yield Figure("inertia", 1546.302, found["inertia"], 1e-3)
    others = [cluster(folder / "consumption_data.xls", k=3, seed=seed)["sizes"] for seed in (1, 2, 3)]
    yield Figure("with other seeds", [[559, 341, 40]] * 3, others)
    centres = [[-0.149353, -0.658893, -0.271780], [-0.160451, 1.114802, 0.392844], [3.455055, -0.295654, 0.449123]]
    for place, (centre, ours) in enumerate(zip(centres, found["centres"], strict=True)):
        yield Figure(f"centre {place}", centre, ours, 1e-6)


def blobs():
    found = cluster(generated.four_blobs(), k=4, scale=False)
    yield Figure("sizes", [75] * 4, found["sizes"])
    yield Figure("inertia", 212.006, found["inertia"], 1e-3)


def menu_orders():
    orders = [list(order) for order in generated.MENU_ORDERS]
    # With ten baskets, the book's "above 0.2" and "above 0.5" are "from 0.21" and "from 0.51".
    strict = rules(orders, support=0.21, confidence=0.51, longest_then=1)
    yield Figure("itemsets", 11, len(strict["itemsets"]))
    expected = {
        (0.3, 1): "ae>c ce>a e>a e>c",
        (0.5, 0.714286): "a>b a>c c>a c>b",
        (0.5, 0.625): "b>a b>c",
        (0.3, 0.6): "ab>c ac>b ac>e bc>a",
    }
    yield Figure("rules by support and confidence", expected, _grouped(strict))
    inclusive = rules(orders, support=0.2, confidence=0.5)
    yield Figure("itemsets, with inclusive thresholds", 13, len(inclusive["itemsets"]))
    added = {(0.2, 1): "d>b", (0.3, 1): "ae>c ce>a e>a e>ac e>c"}
    yield Figure("the 16 rules, with longer conclusions too", expected | added, _grouped(inclusive))


def baskets():
    initials = {"milk": "M", "bread": "B", "nappies": "D", "beer": "R"}
    bought = [[initials.get(item, item) for item in basket.split()] for basket in generated.BASKETS]
    found = rules(bought, support=0.5, confidence=0.7)
    sevenths = {"".join(each["items"]): round(each["support"] * 7) for each in found["itemsets"]}
    yield Figure("itemsets", {"D": 7, "B": 5, "M": 5, "BD": 5, "DM": 5, "R": 4, "BM": 4, "DR": 4, "BDM": 4}, sevenths)
    expected = {
        (0.714286, 1): "B>D M>D",
        (0.571429, 1): "BM>D R>D",
        (0.571429, 0.8): "B>DM B>M BD>M DM>B M>B M>BD",
        (0.714286, 0.714286): "D>B D>M",
    }
    yield Figure("the 12 rules by support and confidence", expected, _grouped(found))


def _grouped(result) -> dict:
    found = pd.DataFrame(result["rules"]).round(6)
    names = found["if"].str.join("") + ">" + found["then"].str.join("")
    return names.sort_values().groupby([found["support"], found["confidence"]]).agg(" ".join).to_dict()


EXAMPLES = [logistic, id3, noisy_loans, trees, kmeans, blobs, menu_orders, baskets]
