"""A table as bytes, in Arrow's own format."""

import pyarrow as pa


def packed(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return sink.getvalue()


def unpacked(content: pa.Buffer | bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
