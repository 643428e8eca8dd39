import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def shop():
    """A month of 100 cards that spend about 40 by day, at five merchants each."""
    random, count = np.random.default_rng(0), 12_000
    card = random.integers(100, size=count)
    seconds = np.sort(random.integers(30, size=count) * 86_400 + random.uniform(8, 20, count) * 3600)
    return pd.DataFrame(
        {
            "id": np.arange(count).astype(str),
            "ts": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds.round(), unit="s"),
            "card": np.char.add("c", card.astype(str)),
            "merchant": np.char.add("m", (card + random.integers(5, size=count)).astype(str)),
            "amount": random.lognormal(np.log(40), 0.3, count).round(2),
        }
    )
