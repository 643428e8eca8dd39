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
