"""Derives `TUNED` in detectors/models/nearest_neighbours.py, and tests each family's choice on the other family.

MONITOR_DATA=FOLDER python -m benchmarks.tune_neighbours
"""

import pandas as pd

from benchmarks.datasets import read_tables
from benchmarks.quality import labelled_tables
from monitor.presets.records import RecordsPreset

FAMILIES = ["tabular", "tabular_more"]
WINDOWS = [128, 256, 512, 1024, 2048]


def mean_auc(tables, window):
    others = [kind for kind in RecordsPreset.detectors if kind != "nearest_neighbours"]
    detectors = [*others, {"kind": "nearest_neighbours", "window": window}]
    return labelled_tables(tables, detectors=detectors)["mean_auc"]


def main():
    aucs = pd.DataFrame(index=pd.Index(WINDOWS, name="window"))
    for family in FAMILIES:
        tables = read_tables(family)
        aucs[family] = [mean_auc(tables, window) for window in WINDOWS]
    aucs["both"] = aucs.mean(axis=1)
    print(aucs.round(4))
    for criterion, window in aucs.idxmax().items():
        print(f"Chosen on {criterion}: window={window}", aucs.loc[window, FAMILIES].round(3).to_dict())


if __name__ == "__main__":
    main()
