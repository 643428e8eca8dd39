"""Ranks a table's outliers."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from detectors.arrays import Array, Bools, Floats, Ints
from monitor.batch.anomalies import labelled, sequence
from monitor.batch.anomalies.methods import METHODS, Scored
from monitor.batch.anomalies.reasons import reasons
from monitor.batch.dataset import Dataset, Names
from monitor.batch.features import encode
from monitor.batch.plots import NEUTRAL, Plot, Scatter
from monitor.batch.result import Result
from monitor.batch.run import Run, check, choose, options_of
from monitor.common.wording import counted, number
from monitor.errors import InputError
from monitor.sources.opening import Source
from monitor.sources.options import ReadOptions

_MIN_ROWS = 3


def outliers(
    source: Source,
    method: str = "auto",
    *,
    id: str | None = None,
    columns: Names = None,
    categories: Names = None,
    time: str | None = None,
    window: int | None = None,
    threshold: float | None = None,
    share: float | None = None,
    deviations: float | None = None,
    top: int | None = None,
    labels: str | None = None,
    normal: str | None = None,
    search: bool = False,
    seed: int = 0,
    **options: Any,
) -> Result:
    """The rows that stand out, strangest first, with reasons.

    >>> outliers(pd.DataFrame({"amount": [9, 11, 10, 12, 8, 10, 11, 9, 10, 500]}))["outliers"][0]["reason"]
    'amount is 500, expected 10'
    """
    read_options = ReadOptions.pop_from(options)
    cuts = {"threshold": threshold, "share": share, "deviations": deviations, "top": top}
    check(window=window, **cuts)
    method_options = options_of(choose(METHODS, method))
    # A method that has a window or a share of its own takes it; for the others they shape the rows and the cut.
    if "window" in method_options:
        options["window"] = window
    if "share" in method_options:
        options["share"] = cuts.pop("share")
    scorer = choose(METHODS, method, **options)
    given_cuts = sum(cut is not None for cut in cuts.values())
    if given_cuts > 1 or (given_cuts and search):
        raise InputError("give only one of --threshold, --share, --deviations, --top and --search")
    if search and not labels:
        raise InputError("--search needs --labels, to judge each trial by")

    run = Run(seed)
    table = Dataset(source, read_options, run)
    needs_order = bool(window) or method == "arima"
    if not time and needs_order and not columns:
        time = table.time_column()
    data = encode(table, run, columns, categories, id, time, labels)
    rows = sequence.time_order(table, time, run)
    rows = rows[data.usable[rows]]
    needed = _MIN_ROWS + (window or 0)
    if len(rows) < needed:
        raise InputError(f"{table.name} has {counted(len(rows), 'usable row')}, and this needs {needed}")
    if time or len(rows) < len(data):
        data = data[rows]
    kinds = labelled.kinds_of(table, labels, normal)[rows] if labels else np.empty(0)
    if window and "window" not in method_options:
        data = sequence.windows(data, window)
        rows = rows[: len(data)]
        if labels:
            kinds = sequence.window_kinds(kinds, window)
        run.note(f"Each row stands for the window of {window} that starts at it.")

    def score_rows(**trial: Any) -> Scored:
        scored = scorer(data, run, **trial)
        if method == "auto" and not window:
            return sequence.also_as_series(scored, data, table, rows, time, run)
        return scored

    tables = {}
    with run.fitting(method):
        if search:
            scored, tables["Search"] = labelled.search(score_rows, method_options, options, kinds)
            run.note("The search chose by these labels, so new rows will score worse.")
        else:
            scored = score_rows()
        flagged, threshold = _flag(scored, **cuts)
    ranked = np.flatnonzero(flagged)[np.argsort(-scored.score[flagged], kind="stable")]
    explanations = reasons(data, scored, ranked)
    found = pd.DataFrame(
        {"id": table.ids(id).array[rows[ranked]], "score": scored.score[ranked], "reason": explanations}
    )

    findings = [
        f"{counted(len(found), 'outlier')} in {counted(len(rows), 'row')}, above a score of {number(threshold)}."
    ]
    figures = {"method": method, "columns": data.columns, "threshold": threshold, "outliers": found}
    if labels:
        quality = labelled.by_kind(kinds, flagged)
        tables["By kind"] = figures["by_kind"] = quality
        figures |= {name: quality[name].iloc[0] for name in ("precision", "recall", "f1")}
        findings.append("Precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}.".format_map(figures))
    if scored.summary is not None:
        tables["Columns"] = figures["summary"] = scored.summary
    if search:
        figures["search"] = tables["Search"]

    def make_rows() -> pd.DataFrame:
        score = _on_all_rows(scored.score, rows, len(table), np.nan)
        outlier = _on_all_rows(flagged, rows, len(table), False)
        reason = _on_all_rows(np.array(explanations, object), rows[ranked], len(table), "")
        return table.with_columns({"score": score, "outlier": outlier, "reason": reason})

    plots = partial(_plots, data.numbers, data.values, rows, id, table, scored.score, flagged)
    title = f"Outliers in {table.name}, by {method}"
    return Result(title, findings, run.notes, {"Outliers": found} | tables, figures, make_rows, plots)


def _flag(
    scored: Scored, threshold: float | None, deviations: float | None, top: float | None, share: float | None = None
) -> tuple[Bools, float]:
    score = scored.score
    if top:
        order = np.argsort(-score, kind="stable")[: np.count_nonzero(~np.isnan(score))]
        flagged = np.isin(np.arange(len(score)), order[: int(top)])
        runner_up = order[min(int(top), len(order) - 1)]
        return flagged, float(score[runner_up])
    if deviations is not None:
        threshold = float(np.nanmean(score) + deviations * np.nanstd(score))
    if threshold is not None:
        scored = scored._replace(threshold=threshold)
    return scored.above(share)


def _on_all_rows(values: Array, rows: Ints, count: int, fill: Any) -> Array:
    whole = np.full(count, fill, values.dtype)
    whole[rows] = values
    return whole


def _plots(
    names: list[str], values: Floats, rows: Ints, id: str | None, table: Dataset, score: Floats, flagged: Bools
) -> list[Plot]:
    scatter = partial(
        Scatter,
        groups=np.where(flagged, "outlier", "normal"),
        names=table.ids(id).to_numpy()[rows],
        name_label=id or "row",
        legend={"normal": NEUTRAL, "outlier": 1},
    )
    plots: list[Plot] = [scatter("Scores", "row", "score", rows, score)]
    if len(names) == 1:
        plots.append(scatter("Values", "row", names[0], rows, values[:, 0]))
    elif names:
        correlation = pd.DataFrame(values).corrwith(pd.Series(score)).abs().fillna(0).to_numpy()
        x, y = np.argsort(-correlation, kind="stable")[:2]
        plots.append(scatter("The two most telling columns", names[x], names[y], values[:, x], values[:, y]))
    return plots
