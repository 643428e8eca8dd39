"""Messages as Confluent's serialisers and Debezium write them, against a small registry on loopback."""

import base64
import io
import json
import ssl
import subprocess
import uuid
from datetime import UTC, datetime
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urlsplit

import fastavro
import numpy as np
import pyarrow as pa
import pytest
import requests
from google.protobuf import descriptor_pool, message_factory, text_format, timestamp_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from monitor import InputError
from monitor.decode import cells
from monitor.sources.kafka.formats import registry as registry_module
from monitor.sources.kafka.payloads import Payloads
from monitor.sources.kafka.port import Fetched, KafkaFailure
from monitor.sources.kafka.settings import KafkaSettings
from tests.live.scripted import scripted_server
from tests.servers import program, wait_for
from tests.streams import near, series

NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)
NOON_MS = int(NOON.timestamp()) * 1000


class MockRegistry:
    """`schemas` has each one by its path; one in a context also by the subject that finds it."""

    def __init__(self):
        self.schemas, self.failures, self.authorization = {}, [], None

    def add(self, path, schema, kind="AVRO", **references):
        text = schema if isinstance(schema, str) else json.dumps(schema)
        listed = [{"name": name, "subject": subject, "version": 1} for name, subject in references.items()]
        path = f"/schemas/ids/{path}" if isinstance(path, int) else path
        self.schemas[path] = {"schema": text, "schemaType": kind, "references": listed}

    def __call__(self, request):
        url = urlsplit(request.path)
        query, path = parse_qs(url.query), unquote(url.path)
        found = self.schemas.get(f"{path} of {query.get('subject', [''])[0]}") or self.schemas.get(path)
        if request.headers.get("Authorization") != self.authorization:
            request.answer(401, {"error_code": 401, "message": "Unauthorized"})
        elif self.failures:
            request.answer(*self.failures.pop())
        elif not found:
            request.answer(404, {"error_code": 40403, "message": "Schema not found"})
        elif found["schemaType"] == "PROTOBUF" and query.get("format") != ["serialized"]:
            request.answer(200, found | {"schema": 'syntax = "proto3";'})
        else:
            request.answer(200, found)


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(registry_module, "_WAITS_FOR_A_REPLICA", (0, 0))
    monkeypatch.setattr(registry_module, "_ASK_AGAIN_SECONDS", 0)
    with scripted_server(MockRegistry()) as server:
        server.script.url, server.script.requests = server.url, server.requests
        yield server.script


def reader(fields, url=None, **options):
    """Gives each message's cells as text, or else why it is set aside."""
    kafka = KafkaSettings(
        bootstrap_servers="unused:1", topic="sales", group="g", schema_registry=url, schema_registry_options=options
    )
    payloads = Payloads(fields, kafka)

    def read(*values, keys=None, headers=None, stamps=None):
        rows, nothing = np.arange(len(values)), [None] * len(values)
        envelopes = SimpleNamespace(
            keys=lambda: keys or nothing, headers=lambda: headers or nothing, timestamps_ms=lambda: np.array(stamps)
        )
        records = payloads.parse(Fetched(pa.array(values, pa.large_binary()), rows * 0, rows, envelopes, []))
        columns = [cells.text(records.table[name]).to_pylist() for name in fields]
        return [
            records.malformed[row].reason if row in records.malformed else [each[row] for each in columns]
            for row in rows
        ]

    return read


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


def avro(schema, value):
    body = io.BytesIO()
    fastavro.schemaless_writer(body, schema, value)
    return body.getvalue()


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


SALE = record("Sale", amount="double")
A_SALE = avro(SALE, {"amount": 2.5})


def test_avro_may_be_a_union_of_references_in_a_context(registry):
    money = record("shop.Money", cents="long")
    registry.add("/subjects/:.eu:money/versions/1", money)
    registry.add("/subjects/:.eu:sale/versions/1", record("shop.Sale", total="Money"), **{"shop.Money": "money"})
    registry.add(
        "/subjects/:.eu:refund/versions/1",
        record("shop.Refund", why="string", total="Money"),
        **{"shop.Money": "money"},
    )
    references = {"shop.Sale": ":.eu:sale", "shop.Refund": ":.eu:refund"}
    registry.add("/schemas/ids/1 of sales-value", ["shop.Sale", "shop.Refund"], **references)
    sale, refund = b"\0" + avro("long", 250), b"\x02" + avro("string", "late") + avro("long", 99)
    read = reader(["total.cents", "why"], registry.url)
    assert read(framed(1, sale), framed(1, refund), framed(1, b"\x08")) == [
        ["250", None],
        ["99", "late"],
        "invalid_avro",
    ]


def test_avro_outlasts_a_wrong_default_and_bad_values_in_other_fields(registry):
    logical = {
        "ts": {"type": "long", "logicalType": "timestamp-millis"},
        "never": {"type": "long", "logicalType": "timestamp-millis"},
        "uuid": {"type": "string", "logicalType": "uuid"},
        "note": "string",
        "amount": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 2}],
    }
    schema = record("Sale", **logical)
    schema["fields"][3]["default"] = None
    registry.add(1, schema)
    plain = record("Sale", ts="long", never="long", uuid="string", note="bytes", amount=["null", "bytes"])
    body = avro(plain, {"ts": NOON_MS, "never": 2**62, "uuid": "", "note": b"\xff", "amount": (123456).to_bytes(3)})
    assert reader(["ts", "amount"], registry.url)(framed(1, body)) == [["2024-01-01T12:00:00Z", "1234.56"]]


def test_the_schemas_id_may_be_in_a_header(registry):
    guid = uuid.uuid4()
    registry.add(1, SALE)
    registry.add(f"/schemas/guids/{guid}", SALE)
    headers = [[("__value_schema_id", prefix)] for prefix in (b"\x01" + guid.bytes, framed(1, b""))]
    read = reader(["amount"], registry.url)
    assert read(A_SALE, A_SALE, b'{"amount": 1}', headers=[*headers, None]) == [["2.5"], ["2.5"], ["1"]]


def test_a_schema_that_a_replica_lacks_is_asked_for_again(registry):
    read = reader(["amount"], registry.url)
    registry.add(1, SALE)
    registry.failures = [(404, {"error_code": 40403, "message": "Schema not found"})] * 3
    assert read(framed(1, A_SALE), framed(2, A_SALE)) == [["2.5"], "unknown_schema"]
    registry.add(2, SALE)
    assert read(framed(2, A_SALE)) == [["2.5"]]
    asked = len(registry.requests)
    read(framed(1, A_SALE), framed(2, A_SALE))
    assert len(registry.requests) == asked


@pytest.mark.parametrize("failure", [(503, b"busy"), (404, b"<html>"), (200, b"<html>")])
def test_a_registry_that_fails_costs_no_message(registry, failure):
    read = reader(["amount"], registry.url)
    registry.add(1, SALE)
    registry.failures = [failure] * (2 if failure[0] == 404 else 1)
    with pytest.raises(KafkaFailure, match=r"the schema registry at 127\.0\.0\.1"):
        read(framed(1, A_SALE))
    assert read(framed(1, A_SALE)) == [["2.5"]]


def test_basic_and_bearer_authentication(registry):
    registry.add(1, SALE)
    registry.authorization = "Basic " + base64.b64encode(b"me:a/b").decode()
    assert reader(["amount"], registry.url, **{"basic.auth.user.info": "me:a/b"})(framed(1, A_SALE)) == [["2.5"]]
    assert reader(["amount"], registry.url.replace("//", "//me:a%2Fb@"))(framed(1, A_SALE)) == [["2.5"]]
    registry.authorization = "Bearer s3cret"
    bearer = {"credentials.source": "STATIC_TOKEN", "token": "s3cret", "logical.cluster": "c", "identity.pool.id": "p"}
    options = {f"bearer.auth.{name}": value for name, value in bearer.items()}
    assert reader(["amount"], registry.url, **options)(framed(1, A_SALE)) == [["2.5"]]


def test_oauth(registry):
    registry.add(1, SALE)
    registry.authorization = "Bearer issued"
    token = {"access_token": "issued", "token_type": "Bearer", "expires_in": 3600}
    with scripted_server(lambda request: request.answer(200, token)) as issuer:
        oauth = {"credentials.source": "OAUTHBEARER", "issuer.endpoint.url": issuer.url, "scope": "registry"}
        oauth |= {"client.id": "me", "client.secret": "s3cret", "logical.cluster": "c", "identity.pool.id": "p"}
        options = {f"bearer.auth.{name}": value for name, value in oauth.items()}
        assert reader(["amount"], registry.url, **options)(framed(1, A_SALE)) == [["2.5"]]


def test_mutual_tls():
    request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([program("openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="cert.pem")
    tls.load_cert_chain("cert.pem", "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    options = {"ssl.ca.location": "cert.pem", "ssl.certificate.location": "cert.pem", "ssl.key.location": "key.pem"}
    with scripted_server(MockRegistry(), tls) as server:
        server.script.add(1, SALE)
        with pytest.raises(KafkaFailure, match="CERTIFICATE_VERIFY_FAILED"):
            reader(["amount"], server.url)(framed(1, A_SALE))
        assert reader(["amount"], server.url, **options)(framed(1, A_SALE)) == [["2.5"]]


def test_wrong_credentials_and_options_end_the_start(registry):
    registry.authorization = "Bearer s3cret"
    read = reader(["amount"], registry.url)
    for error in (KafkaFailure, KafkaFailure, InputError):
        with pytest.raises(error, match="refuses the credentials"):
            read(framed(1, A_SALE))
    with pytest.raises(InputError, match=r"schema_registry_options: .*basic\.auth\.user"):
        reader(["amount"], registry.url, **{"basic.auth.user": "me"})


COMMON_PROTO = """name: "common.proto" package: "shop" syntax: "proto3"
    enum_type {name: "Status" value {name: "APPROVED" number: 0} value {name: "DECLINED" number: 1}}"""
SALES_PROTO = """name: "sales.proto" package: "shop" syntax: "proto3"
    dependency: ["common.proto", "google/protobuf/timestamp.proto"]
    message_type {name: "Ping"}
    message_type {name: "Events" nested_type {name: "Sale"
        field {name: "ts" number: 1 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp"}
        field {name: "total_amount" number: 2 type: TYPE_DOUBLE}
        field {name: "status" number: 3 type: TYPE_ENUM type_name: ".shop.Status"}
        field {name: "items" number: 4 type: TYPE_INT64 label: LABEL_REPEATED}}}"""
DECIMAL_PROTO = """name: "row.proto" syntax: "proto3"
    dependency: ["confluent/type/decimal.proto", "google/type/money.proto"]
    message_type {name: "Row"
        field {name: "amount" number: 1 type: TYPE_MESSAGE type_name: ".confluent.type.Decimal"}
        field {name: "fee" number: 2 type: TYPE_MESSAGE type_name: ".google.type.Money"}}"""


def descriptor(text):
    return text_format.Parse(text, FileDescriptorProto()).SerializeToString()


def test_protobuf_with_imports_a_nested_type_and_zeros(registry):
    pool = descriptor_pool.DescriptorPool()
    for file in (timestamp_pb2.DESCRIPTOR.serialized_pb, descriptor(COMMON_PROTO), descriptor(SALES_PROTO)):
        pool.AddSerializedFile(file)
    sale = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Events.Sale"))
    registry.add("/subjects/common/versions/1", base64.b64encode(descriptor(COMMON_PROTO)).decode(), "PROTOBUF")
    registry.add(1, base64.b64encode(descriptor(SALES_PROTO)).decode(), "PROTOBUF", **{"common.proto": "common"})
    bodies = [sale(ts=NOON, total_amount=2.5, status=1, items=[2**60]).SerializeToString(), b"", b"\x0a\x7f"]
    second_types_first = b"\x04\x02\x00"
    read = reader(["ts", "total_amount", "status", "items.0"], registry.url)
    assert read(*(framed(1, second_types_first + body) for body in bodies)) == [
        ["2024-01-01T12:00:00Z", "2.5", "DECLINED", str(2**60)],
        [None, "0.0", "APPROVED", None],
        "invalid_protobuf",
    ]


def test_protobufs_decimals_and_money(registry):
    registry.add(1, base64.b64encode(descriptor(DECIMAL_PROTO)).decode(), "PROTOBUF")
    twelve_point_34, three_euros = b"\x0a\x06\x0a\x02\x04\xd2\x18\x02", b"\x12\x07\x0a\x03EUR\x10\x03"
    read = reader(["amount", "fee.value", "fee.currency_code"], registry.url)
    ((amount, fee, currency),) = read(framed(1, b"\0" + twelve_point_34 + three_euros))
    assert (amount, float(fee), currency) == ("12.34", 3, "EUR")


# One table, as each of Kafka Connect's converters writes it: each column's type, logical type, and value.
DECIMAL = "org.apache.kafka.connect.data.Decimal"
COLUMNS = {
    "amount": ("bytes", DECIMAL, b"\x04\xd2"),
    "created": ("long", "io.debezium.time.MicroTimestamp", NOON_MS * 1000),
    "day": ("int", "io.debezium.time.Date", 19723),
    "source": ("string", None, "web"),
}
VARIABLE = "io.debezium.data.VariableScaleDecimal"
ROW = {name: value for name, (_, _, value) in COLUMNS.items()} | {"rate": {"scale": 3, "value": b"\xff"}}
CHANGES = [
    {"before": None, "after": ROW, "source": {"ts_ms": 7}, "op": "c"},
    {"before": ROW, "after": None, "source": {"ts_ms": 8}, "op": "d"},
]
SCALE = {"scale": "2"}


def as_json(value):
    return json.dumps(value, default=lambda content: base64.b64encode(content).decode()).encode()


def in_avro(registry):
    columns = {
        name: {"type": kind, "connect.name": logical, "connect.parameters": SCALE}
        for name, (kind, logical, _) in COLUMNS.items()
    }
    rate = record(VARIABLE, scale="int", value="bytes") | {"connect.name": VARIABLE}
    row, source = record("Value", **columns, rate=rate), record("Source", ts_ms="long")
    schema = record("Envelope", before=["null", row], after=["null", "Value"], source=source, op="string")
    registry.add(1, schema)
    return [framed(1, avro(schema, change)) for change in CHANGES]


def in_json_schema(registry):
    columns = {name: {"title": logical, "connect.parameters": SCALE} for name, (_, logical, _) in COLUMNS.items()}
    row = {"oneOf": [{"type": "null"}, {"type": "object", "properties": columns | {"rate": {"title": VARIABLE}}}]}
    registry.add(1, {"type": "object", "properties": {"before": row, "after": row}}, "JSON")
    return [framed(1, as_json(change)) for change in CHANGES]


def in_json_with_its_schema(registry):
    columns = [{"field": name, "name": logical, "parameters": SCALE} for name, (_, logical, _) in COLUMNS.items()]
    row = {"type": "struct", "fields": [*columns, {"field": "rate", "name": VARIABLE}]}
    schema = {"type": "struct", "fields": [row | {"field": "before"}, row | {"field": "after"}]}
    return [as_json({"schema": schema, "payload": change}) for change in CHANGES]


@pytest.mark.parametrize("converter", [in_avro, in_json_schema, in_json_with_its_schema])
def test_debeziums_row_with_its_decimals_and_times(registry, converter):
    messages = converter(registry)
    read = reader(["amount", "rate", "created", "day", "source", "op", "after.amount"], registry.url)
    row = ["12.34", "-0.001", "2024-01-01T12:00:00", "2024-01-01", "web", "c", "12.34"]
    assert read(*messages, None) == [row, "tombstone", "tombstone"]
    assert reader(["before.amount"], registry.url)(*messages) == [[None], ["12.34"]]


def test_whole_paths_and_messages_that_only_look_wrapped_are_read_as_they_are():
    assert reader(["payload.after.amount"])(in_json_with_its_schema(None)[0]) == [["12.34"]]
    alike = [
        {"op": "pay", "after": {"amount": 1}, "amount": 2},
        {"schema": "v1", "payload": {"amount": 1}, "amount": 2},
    ]
    assert reader(["amount"])(*map(as_json, alike), b'{"op": "c", "after": ') == [["2"], ["2"], "invalid_json"]


def test_without_a_registry_only_json_can_follow_an_id():
    read = reader(["amount"])
    assert read(framed(1, b'{"amount": 1}'), framed(1, A_SALE), b"\0", None, b'{"amount": 2}') == [
        ["1"],
        "unknown_schema",
        "unknown_schema",
        "tombstone",
        ["2"],
    ]


def test_the_key_headers_and_timestamp_are_fields(registry):
    registry.add(1, '"string"')
    registry.add(2, record("Key", id="long"))
    keys = [b"card-7", (9).to_bytes(8), framed(1, avro("string", "c8")), framed(2, avro("long", 5)), b'{"id": 6}', None]
    values = [b'{"amount": 1}'] * len(keys)
    assert reader(["_key", "_key.id"], registry.url)(*values, keys=keys) == [
        ["card-7", None],
        ["0000000000000009", None],
        ["c8", None],
        ['{"id":5}', "5"],
        ['{"id": 6}', "6"],
        [None, None],
    ]
    headers = [[("tenant", b"old"), ("tenant", b"acme")], [("tenant", None)]]
    read = reader(["_headers.tenant", "_timestamp"])
    assert read(*values[:2], headers=headers, stamps=[NOON_MS, -1]) == [
        ["acme", "2024-01-01 12:00:00.000Z"],
        [None, None],
    ]
    assert reader(["_key"])(b'{"_key": "its own"}', b"{}", keys=[b"a", b"b"]) == [["its own"], ["b"]]


def test_binary_keys_do_not_keep_the_registry_busy(registry):
    read, values = reader(["_key"], registry.url), [b"{}"] * 20
    read(*values, keys=[(number << 24).to_bytes(8) for number in range(1, 21)])
    asked = len(registry.requests)
    assert read(b"{}", keys=[(99 << 24).to_bytes(8)]) == [["0000000063000000"]]
    assert len(registry.requests) == asked


def test_connects_decimals_within_a_list():
    price = {"field": "price", "name": DECIMAL, "parameters": SCALE}
    schema = {"fields": [{"field": "items", "type": "array", "items": {"fields": [price]}}]}
    assert reader(["items.0.price"])(as_json({"schema": schema, "payload": {"items": [{"price": "BNI="}]}})) == [
        ["12.34"]
    ]


def test_a_registry_that_is_away_raises_an_alert_and_costs_nothing(registry, mock_broker, start, written, monkeypatch):
    monkeypatch.setattr("monitor.runtime.live.shard.OUTAGE_SECONDS", 0)
    registry.add(1, SALE)
    registry.failures = [(503, b"")] * 10**4
    topic, amounts = mock_broker.topic(), series(near(100, 20))["value"]
    mock_broker.produce(topic, [framed(1, avro("double", each)) for each in amounts], keys=["k"] * 20)
    fields = {"time": "_timestamp", "key": "_key", "values": ["amount"]}
    worker = start(
        {"preset": "records", "fields": fields, "source": mock_broker.source(topic, schema_registry=registry.url)}
    )
    wait_for(lambda: worker.metric("monitor_alerts_total", kind="input"))
    assert not requests.get(f"http://{worker.address}/readyz", timeout=30).ok
    registry.failures = []
    worker.wait_until_taken(20)
    wait_for(lambda: len(written()) == 2)
    assert worker.stop().events == {"scored": 20}
    assert [alert["status"] for alert in written()] == ["firing", "resolved"]
    assert "answers HTTP 503" in written()[0]["summary"]
