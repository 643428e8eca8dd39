import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import replay
from monitor.common.masking import mask, without_cards
from monitor.common.record_masking import mask_record
from tests.cards.numbers import card_numbers, shows, spellings
from tests.streams import RECORDS


@given(card_numbers(), st.data(), st.sampled_from(["{}", "card={};", "x{}y", "12 {}, 7", "2025-01-01 10:00 {}"]))
def test_a_card_is_masked_however_it_is_written(number, data, around):
    text = around.format(data.draw(spellings(number)))
    assert not shows(number, mask(text))
    for record in (json.dumps({"note": text}).encode(), f"a,{text},b".encode(), b"\0\xff" + text.encode()):
        assert not shows(number, mask_record(record, "r").decode(errors="ignore"))


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",
        "1735689600000 and 1735689600000000000",
        "2025-01-01 10:00:00.123456",
        "192.168.100.200",
        "550e8400-e29b-41d4-a716-446655440000",
        "0.0004111111111111111",
    ],
)
def test_other_numbers_stay(text):
    assert mask(text) == text


def test_a_serial_number_loses_only_its_own_events_card():
    assert without_cards("4000000000061111", ["4111 1111 1111 1111"]) == "4000000000061111"
    assert without_cards("4111_1111_1111_1111/7", ["4111111111111111"]) == "****1111/7"
    assert without_cards("41111111111111110000042", ["4111 1111 1111 1111"]) == "****11110000042"


@pytest.mark.parametrize(
    ("record", "kept"),
    [
        ({"cvv": "737", "a": 1, "PIN": 4821}, {"a": 1}),
        ({"card": {"cvc2": 737, "cardPin": "4821"}, "a": 1}, {"card": {}, "a": 1}),
        ({"a": 1, "track2": ";4111111111111111=29121014821737?", "pin_block": "04821FFF"}, {"a": 1}),
        ({"payload": json.dumps({"security_code": "737", "a": 1})}, {"payload": '{"a": 1}'}),
        ({"url": "/pay?cvv=737&a=1"}, {"url": "/pay?cvv=***&a=1"}),
        ({"cvv_result": "M", "shipping": 250, "spin": 3}, {"cvv_result": "M", "shipping": 250, "spin": 3}),
    ],
)
def test_authentication_data_is_left_out_of_a_dead_letter(record, kept):
    content = json.dumps(record).encode()
    assert json.loads(mask_record(content, "r")) == kept
    for end in range(len(content)):
        assert not any(secret in mask_record(content[:end], "r") for secret in (b": 737", b'"737', b"4821"))


@pytest.mark.parametrize("content", [b"4111111111111111,737,4821,9.5", b"<cvv>737</cvv><pin>4821</pin>", b"\0\x06737"])
def test_so_it_is_in_other_forms(content):
    assert b"737" not in mask_record(content, "r")
    assert b"4821" not in mask_record(content, "r")


@pytest.mark.parametrize(
    "code", [b"\xc2\x0b", b"\xe1\x05", (737).to_bytes(4, "little")], ids=["avro", "varint", "fixed"]
)
def test_a_binary_message_keeps_only_its_words(code):
    content = b"\0\0\0\0\x07\x0cbakery" + code + b"\x10declined"
    assert mask_record(content, "r") == b"[%d bytes] bakery declined" % len(content)


@pytest.mark.parametrize(("column", "content"), [("Card CVV", "***,***,x"), ("shop", "250,737,x")])
def test_a_ragged_row_loses_its_short_numbers_only_if_a_column_holds_codes(column, content, tmp_path):
    (tmp_path / "rows.csv").write_text(f"value,{column}\n1,123\n2,456\n250,737,x\n3,789\n")
    assert [each["content"] for each in replay(tmp_path / "rows.csv", RECORDS).set_aside] == [content]
