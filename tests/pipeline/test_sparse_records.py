"""Under `records`, a table whose rows are nearly all alike."""

import numpy as np
import pandas as pd

from monitor import replay


def test_the_commonest_row_is_never_flagged_though_the_first_fits_saw_nothing_else():
    errors = (np.random.default_rng(0).random(3000) < 0.02).astype(float)
    errors[:300] = 0
    scores = replay(pd.DataFrame({"errors": errors}), {"preset": "records", "fields": {"values": ["errors"]}}).scores
    assert not scores["flagged"][errors == 0].any()
    assert scores["flagged"][errors.argmax()]
