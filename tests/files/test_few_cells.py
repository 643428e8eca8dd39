import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.decode import numerals

PIECES = [*"eEdx1905.,-+()$% '€K", "true", "FALSE", "inf", "NaN", "us", "000"]
CELLS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@settings(max_examples=100)
@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from([None, "point", "comma"]))
def test_a_cell_alone_is_the_number_that_it_is_among_many(cells, decimal):
    among_many = numerals.parse(pa.array(cells * 300), decimal).to_pylist()[: len(cells)]
    alone = [numerals.parse(pa.array([cell]), decimal)[0].as_py() for cell in cells]
    assert repr(alone) == repr(among_many)
