"""What it costs to read each of Kafka's formats.

python -m benchmarks.formats [--small]
"""

import base64
import io
import json
import sys
import time
from types import SimpleNamespace

import fastavro
import numpy as np
import pyarrow as pa
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto

from benchmarks.printing import show
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import Fetched
from monitor.sources.kafka.settings import KafkaSettings
from tests.servers import http_server

SCALE = 10 if "--small" in sys.argv else 1
COLUMNS = {"id": "string", "ts": "long", "card": "string", "merchant": "string", "amount": "double"}
AVRO = {"type": "record", "name": "Sale", "fields": [{"name": name, "type": kind} for name, kind in COLUMNS.items()]}
BATCH = 10_000


def proto_file() -> bytes:
    kinds = {"string": FieldDescriptorProto.TYPE_STRING, "long": FieldDescriptorProto.TYPE_INT64}
    fields = [
        {"name": name, "number": number, "type": kinds.get(kind, FieldDescriptorProto.TYPE_DOUBLE)}
        for number, (name, kind) in enumerate(COLUMNS.items(), 1)
    ]
    sale = {"name": "Sale", "field": fields}
    return FileDescriptorProto(name="sale.proto", syntax="proto3", message_type=[sale]).SerializeToString()


def encodings(rows: list[dict]) -> dict[str, list[bytes]]:
    def in_avro(row: dict) -> bytes:
        body = io.BytesIO()
        fastavro.schemaless_writer(body, AVRO, row)
        return b"\0\0\0\0\x01" + body.getvalue()

    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(proto_file())
    sale = message_factory.GetMessageClass(pool.FindMessageTypeByName("Sale"))
    changes = [{"before": None, "after": row, "source": {"ts_ms": row["ts"]}, "op": "c"} for row in rows]
    return {
        "JSON": [json.dumps(row).encode() for row in rows],
        "Debezium's JSON": [json.dumps(change).encode() for change in changes],
        "Avro": list(map(in_avro, rows)),
        "Protobuf": [b"\0\0\0\0\x02\0" + sale(**row).SerializeToString() for row in rows],
    }


def main() -> None:
    """From the messages' bytes to cells, with no broker, by the process's CPU time."""
    rows = [
        {"id": f"t{row}", "ts": 1_700_000_000_000 + row, "card": f"c{row % 999}", "merchant": "m7", "amount": row / 100}
        for row in range(BATCH)
    ]
    offsets = np.arange(BATCH)
    envelopes = SimpleNamespace(headers=lambda: [None] * BATCH)
    with http_server() as registry:
        registry.pages["/schemas/ids/1"] = {"schema": json.dumps(AVRO)}
        registry.pages["/schemas/ids/2"] = {"schema": base64.b64encode(proto_file()).decode(), "schemaType": "PROTOBUF"}
        for name, messages in encodings(rows).items():
            url = None if "JSON" in name else registry.url
            kafka = KafkaSettings(bootstrap_servers="unused:1", topic="sales", group="g", schema_registry=url)
            payloads = Payloads(list(COLUMNS), kafka)
            fetched = Fetched(pa.array(messages, pa.large_binary()), 0 * offsets, offsets, envelopes)
            assert payloads.parse(fetched).table["amount"].null_count == 0
            started, rounds = time.process_time(), 50 // SCALE
            for _ in range(rounds):
                payloads.parse(fetched)
            show(name, messages_per_cpu_second=rounds * BATCH / (time.process_time() - started))


if __name__ == "__main__":
    main()
