import numpy as np

from detectors.state import Stateful

PART = np.dtype([("count", np.int64), ("mean", np.float64)], align=True)


class Table(Stateful):
    learned = ("records",)

    def __init__(self):
        self.records = np.zeros(0, [("part", PART)])


def test_restored_records_have_the_type_that_the_kernels_were_compiled_for():
    table = Table()
    stored = np.ones(3, np.lib.format.descr_to_dtype(table.records.dtype.descr))
    assert not stored.dtype["part"].isalignedstruct
    table.restore({"records": stored})
    assert table.records.dtype["part"].isalignedstruct
    assert table.records.tolist() == stored.tolist()
