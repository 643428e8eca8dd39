"""The tables that the study notes print or generate. Their random numbers are NumPy's legacy ones, seeded with 42."""

import numpy as np
import pandas as pd
from sklearn import datasets

BASKETS = [
    "milk bread nappies",
    "cola bread nappies beer",
    "milk nappies beer eggs",
    "bread milk nappies",
    "bread milk nappies cola beer",
    "nappies beer eggs",
    "milk bread nappies eggs",
]
MENU_ORDERS = ["ace", "bd", "bc", "abcd", "ab", "bc", "ab", "abce", "abc", "ace"]
_SALES = [
    3023, 3039, 3056, 3138, 3188, 3224, 3226, 3029, 2859, 2870, 2910, 3012, 3012,
    3142, 3252, 3342, 3365, 3339, 3345, 3421, 3443, 3428, 3454, 3615, 3646, 3614,
    3574, 3635, 3738, 3707, 3827, 4039, 4210, 4493, 4560, 4637, 4755, 4817,
]  # fmt: skip


def sales_38(spiked: bool = False) -> pd.DataFrame:
    frame = pd.DataFrame({"date": pd.date_range("2015-01-01", periods=38), "sales": _SALES})
    if spiked:
        frame.loc[[17, 33], "sales"] = [1000, 6000]
    return frame


def rising_366() -> pd.DataFrame:
    dates = pd.date_range("2023-01-01", periods=366)
    wave = np.sin(2 * np.pi * dates.day_of_year / 365)
    return pd.DataFrame({"date": dates, "value": np.arange(1, 367) + wave + np.random.RandomState(42).randn(366)})


def white_noise() -> pd.DataFrame:
    return pd.DataFrame({"value": np.random.RandomState(42).randn(365)})


def loans(first_rows: pd.DataFrame) -> pd.DataFrame:
    """Five real loans, and a hundred of noise."""
    random = np.random.RandomState(42)
    whole = [random.randint(*span, 100) for span in ((20, 60), (1, 5), (1, 35), (0, 20))]
    real = [random.uniform(*span, 100) for span in ((20, 200), (1, 20), (0.5, 15), (0.1, 10))]
    noise = pd.DataFrame(dict(zip(first_rows.columns, [*whole, *real, random.randint(0, 2, 100)], strict=True)))
    return pd.concat([first_rows.round(2), noise], ignore_index=True)


def seasonal_sales() -> pd.DataFrame:
    random = np.random.RandomState(42)
    inputs = {"advertising": random.uniform(1000, 5000, 200), "price": random.uniform(50, 500, 200)}
    season = random.choice(list("春夏秋冬"), 200)
    return pd.DataFrame(inputs | {"season": season, "sales": random.uniform(1000, 20000, 200)})


def two_classes() -> pd.DataFrame:
    values, classes = datasets.make_classification(1000, 4, n_informative=2, n_redundant=0, random_state=42)
    return pd.DataFrame(values, columns=list("abcd")).assign(label=classes)


def four_blobs() -> pd.DataFrame:
    return pd.DataFrame(datasets.make_blobs(300, centers=4, cluster_std=0.6, random_state=0)[0], columns=["x", "y"])


def blob_with_anomalies() -> pd.DataFrame:
    random = np.random.RandomState(42)
    normal = datasets.make_blobs(1000, centers=1, random_state=42)[0]
    parts = {
        "normal": normal,
        "point": random.uniform(-10, 10, (20, 2)),
        "contextual": normal[random.choice(1000, 20, replace=False)] + 15,
        "collective": datasets.make_blobs(30, centers=1, cluster_std=0.3, random_state=42)[0] + [15, 0],
    }
    frames = [pd.DataFrame(points, columns=["x", "y"]).assign(label=kind) for kind, points in parts.items()]
    return pd.concat(frames, ignore_index=True)


def sines(seed: int = 42) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One with a bump and a dip, and one with a flat stretch."""
    steps = np.arange(500)
    first, second = np.sin(0.1 * steps) + np.random.RandomState(seed).normal(0, 0.1, (2, 500))
    bump = np.isin(steps, range(200, 210))
    dip = np.isin(steps, range(300, 320))
    flat = np.isin(steps, range(200, 220))
    return (
        pd.DataFrame({"value": first + 2 * bump - dip, "label": bump | dip}),
        pd.DataFrame({"value": np.where(flat, 0, second), "label": flat}),
    )


def shop(seed: int = 42) -> pd.DataFrame:
    random = np.random.RandomState(seed)
    amount = random.lognormal(3, 0.5, 1000)
    hour = random.randint(0, 24, 1000)
    category = random.choice(5, 1000)
    frequency = random.poisson(5, 1000)

    point = slice(980, 1000)
    amount[point] = random.uniform(10_000, 50_000, 20)

    contextual = slice(960, 980)
    hour[contextual] = 3
    category[contextual] = 4
    frequency[contextual] = 20

    collective = slice(940, 960)
    hour[collective] = random.randint(10, 12, 20)
    category[collective] = 2
    amount[collective] = random.uniform(500, 1000, 20)

    label = np.repeat(["normal", "collective", "contextual", "point"], [940, 20, 20, 20])
    return pd.DataFrame({"amount": amount, "hour": hour, "category": category, "frequency": frequency, "label": label})
