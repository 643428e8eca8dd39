"""What a fitted model has to show of itself: coefficients, gains, importances, a network or a tree."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Array
from monitor.batch.features import Features
from monitor.batch.learning import tree_text
from monitor.batch.learning.bayes import BayesNetwork
from monitor.batch.learning.entropy_tree import EntropyTree, bits
from monitor.batch.learning.training import Trained
from monitor.batch.plots import Bars, Branch, Plot, Tree


@dataclass
class Insight:
    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    plots: list[Plot] = field(default_factory=list)

    def by_column(self, key: str, names: list[str], **columns: Any) -> None:
        """A table, strongest first, whose first measure is also the figure `key` and a plot."""
        measure, values = next(iter(columns.items()))
        table = pd.DataFrame({"column": names, **columns}).sort_values(measure, ascending=False, kind="stable")
        self.tables[key.capitalize()] = table
        self.figures[key] = dict(zip(names, values, strict=True))
        heights = table[measure].to_numpy()
        self.plots.append(Bars(key.capitalize(), list(table["column"]), heights, value_label=measure.replace("_", " ")))

    def coefficients(self, names: list[str], fits: dict[str, tuple[float, Array]]) -> None:
        """Each fit's intercept and slopes, in the columns' own units."""
        columns = {title: [intercept, *slopes] for title, (intercept, slopes) in fits.items()}
        terms = pd.DataFrame({"term": ["(intercept)", *names]})
        self.tables["Coefficients"] = pd.concat([terms, pd.DataFrame(columns)], axis=1)
        intercepts = {title: intercept for title, (intercept, _) in fits.items()}
        slopes = {title: dict(zip(names, each, strict=True)) for title, (_, each) in fits.items()}
        for key, by_fit in ("intercept", intercepts), ("coefficients", slopes):
            self.figures[key] = by_fit if len(fits) > 1 else next(iter(by_fit.values()))

    def tree(self, root: Branch) -> None:
        self.texts = {"Tree": list(tree_text.picture(root)), "Rules": list(tree_text.rules(root))}
        self.figures["rules"] = self.texts["Rules"]
        self.plots.append(Tree("Tree", root))


def inspect(trained: Trained, target: Array, classes: list[str]) -> Insight:
    model = trained.learner.model
    data = trained.data[trained.train_rows]
    insight = Insight()
    if isinstance(model, EntropyTree):
        members = (target[trained.train_rows, None] == model.classes_).astype(np.float64)
        splits = model.splits(data.coded, members)
        gain = [max(each.gain, 0) for each in splits]
        ratio = [max(each.ratio, 0) for each in splits]
        insight.by_column("gains", data.columns, gain=gain, gain_ratio=ratio)
        entropy = bits(members.sum(axis=0)) / len(members)
        insight.figures["entropy"] = entropy
        insight.findings.append(f"The entropy of the target is {entropy:.4f} bits.")
        insight.tree(tree_text.from_entropy_tree(model, data, classes))
    elif isinstance(model, BayesNetwork):
        links = {data.columns[child]: data.columns[parent] for child, parent in enumerate(model.parents) if parent >= 0}
        if links:
            insight.figures["parents"] = links
            insight.tables["Network"] = pd.DataFrame(links.items(), columns=["column", "also_depends_on"])
    else:
        _inspect_steps(model, data, classes, insight)
    return insight


def _inspect_steps(steps: Any, data: Features, classes: list[str], insight: Insight) -> None:
    model = steps["model"]
    names = data.names(first_level=1)
    if selector := steps.named_steps.get("select"):
        if hasattr(selector, "scores_"):
            insight.by_column("stability", names, share_of_fits=selector.scores_)
        names = list(selector.get_feature_names_out(names))
        insight.figures["selected"] = names
        insight.findings.append(f"Selected: {', '.join(names)}.")
    if hasattr(model, "feature_importances_"):
        insight.by_column("importances", names, importance=model.feature_importances_)
    if hasattr(model, "tree_"):
        insight.tree(tree_text.from_binary_tree(model, data, classes))
    if hasattr(model, "coef_") and classes:
        titles = [classes[code] for code in model.classes_[-len(model.coef_) :]]
        fits = zip(titles, model.intercept_, model.coef_, strict=True)
        insight.coefficients(names, {f"for {title}": (intercept, slopes) for title, intercept, slopes in fits})
    elif hasattr(model, "coef_"):
        if expand := steps.named_steps.get("expand"):
            names = list(expand.get_feature_names_out(names))
        # What follows the scaling is linear, whichever steps it has: its answers at 0 and at each unit describe it.
        scale = steps["scale"]
        linear = steps[list(steps.named_steps).index("scale") + 1 :]
        at_zero, *at_units = linear.predict(np.eye(len(names) + 1, len(names), -1))
        slopes = (np.array(at_units) - at_zero) / scale.scale_
        insight.coefficients(names, {"coefficient": (at_zero - slopes @ scale.mean_, slopes)})
