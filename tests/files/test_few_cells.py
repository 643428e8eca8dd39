import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.decode import cells, numerals
from monitor.decode.verdicts import verdicts

PIECES = [*"eEdx1905.,-+()$% '€K", "true", "FALSE", "inf", "NaN", "us", "yes", "000"]
CELLS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@settings(max_examples=40)
@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from([None, "point", "comma"]))
def test_a_cell_alone_is_what_it_is_among_many(texts, decimal):
    def read(column):
        values, faults = cells.numbers(column, decimal)
        parsed = numerals.parse(column, decimal).to_pylist()
        return [*zip(parsed, values.tolist(), faults.tolist(), verdicts(column).tolist(), strict=True)]

    alone = [read(pa.array([text]))[0] for text in texts]
    assert (
        repr(alone) == repr(read(pa.array(texts * 300))[: len(texts)]) == repr(read(pa.array(texts * 16))[: len(texts)])
    )


def test_plain_numbers_and_times_are_read_alike_alone_and_among_many():
    random = np.random.default_rng(0)
    numbers = [f"{random.integers(-(10**17), 10**17)}.{random.integers(10**15)}" for _ in range(50)]
    numbers += ["-0", "007", "0.1", "1.234", "9007199254740993", "9" * 30]
    alone = [cells.numbers(pa.array([cell]))[0].tobytes() for cell in numbers]
    assert b"".join(alone) == cells.numbers(pa.array(numbers))[0].tobytes()

    days = ("2024-02-29", "2025-02-29", "1969-12-31", "1000-01-01", "2025-13-01")
    clocks = ("T23:59:59", " 00:00:00.5", "T12:00:00.123456Z", "T24:00:00", "T23:59:60Z")
    times = [day + clock for day in days for clock in clocks]
    for zone in ("UTC", "Europe/Madrid"):
        together = zip(*cells.times(pa.array(times), zone=zone), strict=True)
        for cell, (time, fault) in zip(times, together, strict=True):
            assert cells.times(pa.array([cell]), zone=zone) == (time, fault), cell
