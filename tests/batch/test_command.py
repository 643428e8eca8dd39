import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from examples.book import generated
from monitor.batch.anomalies.methods import METHODS as OUTLIER_METHODS
from monitor.batch.clustering.methods import METHODS as CLUSTER_METHODS
from monitor.batch.learning.methods import CLASSIFIERS, REGRESSORS
from monitor.batch.run import options_of
from monitor.batch.time_series.methods import METHODS as SERIES_METHODS

METHODS = {
    "outliers": OUTLIER_METHODS,
    "cluster": CLUSTER_METHODS,
    "series": SERIES_METHODS,
    "classify": CLASSIFIERS,
    "regress": REGRESSORS,
}


@pytest.mark.parametrize(
    ("call", "keys"),
    [
        ("outliers sales.csv --method kmeans --id date --columns sales --k 2 --threshold 2", "outliers"),
        ("cluster sales.csv --method kmeans --k 2 --id date", "sizes centres inertia"),
        ("series sales.csv --time date --value sales --horizon 3 --order 0,1,1", "order bic forecast adf ljung_box"),
        ("rules baskets.csv --support 0.5 --confidence 0.7", "rules"),
        ("classify sales.csv --target high --method id3 --columns sales", "train_accuracy test_accuracy gains"),
        ("regress sales.csv --target sales --method linear --columns date", "train_r2 test_r2"),
    ],
)
def test_each_task_prints_json_or_tables_and_writes_a_file(cli, call, keys):
    sales = generated.sales_38(spiked=True)
    sales.assign(high=sales["sales"] > 3500).to_csv("sales.csv", index=False)
    Path("baskets.csv").write_text("\n".join(generated.BASKETS).replace(" ", ","))
    printed = json.loads(cli("batch", *call.split(), "--json").stdout)
    assert all(printed[key] for key in keys.split())
    shown = cli("batch", *call.split(), "--output", "out.parquet")
    assert shown.returncode == 0
    assert all(finding in shown.stdout for finding in printed["findings"])
    assert len(pd.read_parquet("out.parquet")) in (38, 41, 12)


@pytest.mark.parametrize("task", METHODS)
def test_the_help_has_every_method_and_every_option(cli, task):
    words = set(cli("batch", task, "--help").stdout.replace(",", " ").replace(".", " ").split())
    options = {f"--{name.replace('_', '-')}" for method in METHODS[task].values() for name in options_of(method)}
    assert {*METHODS[task], *options} <= words


def test_users_text_stays_text_and_ids_keep_their_digits(cli):
    names = ["007", "=1+1", "[red]x\x1b[2J", "4111111111111111"]
    rows = [f"{name},{1000 * place},9" for place, name in enumerate(names, 1)] + [
        f"n{at},{at % 5},n/a" for at in range(60)
    ]
    Path("in.csv").write_text("\n".join(["名字,金额,score", *rows]), "gbk")
    shown = cli("batch", "outliers", "in.csv", "--id", "名字", "--encoding", "gbk", "--output", "out.csv").stdout
    assert all(text in shown for text in ("007", "[red]x\\x1b[2J", "****1111", "金额 is 4,000"))
    written = pd.read_csv("out.csv", dtype=str)
    assert list(written.columns) == ["名字", "金额", "score", "new_score", "outlier", "reason"]
    assert list(written["名字"][:2]) == ["007", "'=1+1"]


def test_the_tree_is_printed_as_a_picture_and_as_rules(cli):
    Path("days.csv").write_text("sky,sales\n" + "sun,high\nrain,low\n" * 5)
    shown = cli("batch", "classify", "days.csv", "--target", "sales", "--method", "cart").stdout
    assert "├─ sky != sun: low (5 of 5)\n  └─ sky = sun: high (5 of 5)" in shown
    assert "if sky = sun then high (5 of 5)" in shown


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("outliers sales.csv --output sales.csv", "would be overwritten"),
        ("series sales.csv --order 1,1", "three small whole numbers"),
        ("cluster sales.csv --k 0", "k must be from 1"),
        ("cluster sales.csv --k 99", "kmeans cannot be fitted"),
        ("rules absent.csv", "cannot read absent.csv"),
    ],
)
def test_a_wrong_call_exits_with_one_message(cli, call, message):
    generated.sales_38().to_csv("sales.csv", index=False)
    result = cli("batch", *call.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert len(pd.read_csv("sales.csv").columns) == 2


def test_the_command_line_loads_no_heavy_library():
    code = "import sys, monitor.cli.main; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], check=False).returncode == 0
