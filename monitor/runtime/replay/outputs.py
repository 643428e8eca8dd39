"""The files that a replay writes as it goes."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet

from monitor.alerts.alert import json_line
from monitor.outputs.atomic import replacing
from monitor.pipeline.result import BatchResult
from monitor.runtime.replay.external_sort import sorted_rows
from monitor.runtime.replay.runner import Recorder
from monitor.sources.tables import BLOCK_ROWS


@contextlib.contextmanager
def open_outputs(
    scores: Path | None, alerts: Path | None, set_aside: Path | None, inputs: Sequence[Path]
) -> Iterator[list[Recorder]]:
    recorders: list[Recorder] = []
    taken = list(inputs)
    with contextlib.ExitStack() as stack:
        if scores:
            path = stack.enter_context(replacing(scores, (".parquet", ".csv"), taken))
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            thread = stack.enter_context(ThreadPoolExecutor(1, "scores"))
            recorders.append(stack.enter_context(contextlib.closing(_Scores(path, scratch, thread))))
            taken.append(scores)
        for name, target in (("alerts", alerts), ("set_aside", set_aside)):
            if target:
                path = stack.enter_context(
                    replacing(target, (".jsonl", ".ndjson", ".json"), taken, private=name == "set_aside")
                )
                recorders.append(_JsonLines(stack.enter_context(path.open("ab")), attrgetter(name)))
                taken.append(target)
        yield recorders


class _JsonLines:
    def __init__(self, file: IO[bytes], select: Callable[[BatchResult], Iterable[Any]]) -> None:
        self._file = file
        self._select = select

    def begin(self, by_time: bool) -> None:
        if self._file.seekable() and self._file.tell():
            self._file.truncate(0)

    def record(self, result: BatchResult) -> None:
        self._file.writelines(map(json_line, self._select(result)))


class _Scores:
    """In the input's order: the scores of a replay that was sorted by time are sorted back at the end."""

    def __init__(self, path: Path, scratch: Path, thread: ThreadPoolExecutor) -> None:
        """A block is written on the `thread` while the next is scored."""
        self._path = path
        self._unsorted = scratch / "unsorted.parquet"
        self._by_time = False
        self._writer: Any = None
        self._thread = thread
        self._writing: Future[None] | None = None
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0

    def begin(self, by_time: bool) -> None:
        self._finish()
        self._by_time = by_time

    def record(self, result: BatchResult) -> None:
        table = pa.table(result.arrow_scores())
        self._writer = self._writer or _writer(self._unsorted if self._by_time else self._path, table.schema)
        self._waiting.append(table)
        self._waiting_rows += len(table)
        if self._waiting_rows >= BLOCK_ROWS // 2:
            self._flush()

    def close(self) -> None:
        self._finish()
        if self._unsorted.exists():
            with parquet.ParquetFile(self._unsorted) as file, _writer(self._path, file.schema_arrow) as writer:
                tables = map(file.read_row_group, range(file.num_row_groups))
                for block in sorted_rows(tables, ["row"], BLOCK_ROWS):
                    writer.write(block)

    def _flush(self) -> None:
        if self._waiting:
            self._wait()
            self._writing = self._thread.submit(self._writer.write, pa.concat_tables(self._waiting))
        self._waiting = []
        self._waiting_rows = 0

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _finish(self) -> None:
        if self._writer:
            self._flush()
            self._wait()
            self._writer.close()
        self._writer = None


def _writer(path: Path, schema: pa.Schema) -> Any:
    if path.suffix.lower() == ".parquet":
        return parquet.ParquetWriter(path, schema, use_dictionary=False)
    return arrow_csv.CSVWriter(str(path), schema, write_options=arrow_csv.WriteOptions(quoting_header="none"))
