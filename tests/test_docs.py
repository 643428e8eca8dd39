"""The docs' examples run, and their links lead somewhere."""

import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from monitor.runtime.configure import load_config
from tests.streams import CARDS, cards, near

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    """Of every page but the walk-throughs, which test_walkthroughs.py follows."""
    pages = [page for page in PAGES if not page.name.startswith("start-")]
    found = ((page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)) for page in pages)
    return [pytest.param(code, id=f"{page.stem}-{place}") for page, each in found for place, code in enumerate(each)]


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    for name in ("transactions.csv", "history.csv"):
        cards(2000).to_csv(name, index=False)
    Path("monitor.yaml").write_text(json.dumps(CARDS))
    Path("baskets.csv").write_text("milk,bread\nmilk,bread,jam\njam\n")
    table = pd.DataFrame({"age": near(40, 60, 9), "income": near(900, 60, 99, seed=1)})
    table.assign(order_id=range(60)).to_csv("payments.csv", index=False)
    table.assign(price=3 * table["income"]).to_csv("houses.csv", index=False)
    table.to_csv("applicants.csv", index=False)
    table.to_excel("customers.xlsx", index=False)
    table.assign(default=table["age"] < 38).to_excel("loans.xlsx", index=False)
    pd.DataFrame({"date": pd.date_range("2026-01-01", periods=60), "sales": table["income"]}).to_csv(
        "sales.csv", index=False
    )


@pytest.mark.parametrize(
    "code", [each for each in examples("yaml") if re.search("preset:|prometheus:", each.values[0])]
)
def test_a_config_is_valid(code, monkeypatch):
    for variable in re.findall(r"\$\{(\w+)\}", code):
        monkeypatch.setenv(variable, "https://secret.example/x")
    assert load_config(YAML(typ="safe", pure=True).load(code)).fields.values


@pytest.mark.parametrize("code", examples("python"))
def test_a_python_example_runs(code, samples):
    names = {}
    exec(code, names)
    assert len(names) > 1


def run_on_the_sample(arguments, spawn):
    """With the example's own config, but on a free port, and with the sample and an outlier as standard input."""
    with Path("monitor.yaml").open("a") as config:
        config.write("metrics: {listen: '127.0.0.1:0'}\n")
    events = pd.read_csv("transactions.csv")
    events.loc[len(events) - 1, "amount"] = 987_654
    process = spawn(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    printed, logged = process.communicate(events.to_csv(index=False), timeout=120)
    assert "amount 987,654 is above" in printed, logged
    assert f"Scored {len(events):,} events" in logged
    return subprocess.CompletedProcess(arguments, process.returncode, printed, logged)


@pytest.mark.parametrize(
    "code", [each for each in examples("(?:sh|console)") if re.search(r"(?m)^(\$ )?monitor ", each.values[0])]
)
@pytest.mark.slow
def test_the_commands_run(code, samples, cli, spawn):
    for line in re.findall(r"(?m)^(?:\$ )?monitor (.*)", code.replace("\\\n", "")):
        command, _, output = line.partition(" > ")
        arguments = shlex.split(command, comments=True)
        done = run_on_the_sample(arguments, spawn) if arguments[0] == "run" else cli(*arguments)
        assert done.returncode == 0, done.stderr
        if output:
            Path(output.split()[0]).write_text(done.stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = set(re.findall(r"\(([\w-]+\.md)\)", index.read_text()))
    assert listed == {page.name for page in index.parent.glob("*.md") if page != index}


def test_the_config_reference_is_current(capsys):
    runpy.run_path(str(ROOT / "docs/config_reference.py"), run_name="__main__")
    assert capsys.readouterr().out == (ROOT / "docs/config.md").read_text()
