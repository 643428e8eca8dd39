import pandas as pd
import pytest

from monitor import InputError, Monitor
from monitor.config.rules import ListFile
from monitor.runtime.configure import load_config
from monitor.scoring.rules import lists
from monitor.scoring.rules.lists import WatchedList
from tests.streams import shop_config


def watched(path, content, **settings):
    path.write_bytes(content)
    return WatchedList("blocked", ListFile(file=path, **settings))


def test_a_failed_export_lifts_no_block_but_a_list_can_be_cleared(tmp_path):
    file = tmp_path / "blocked.txt"
    blocked, of_another_worker = watched(file, b"a\n"), watched(file, b"a\n")
    file.write_bytes(b"")
    blocked.refresh()
    assert "a" in blocked
    assert "it is empty" in blocked.fault
    with pytest.raises(InputError, match="it is empty"):  # at a start or a reload
        watched(file, b"")

    file.write_bytes(b"a\n")
    blocked.edit(remove=["a"])
    of_another_worker.refresh()
    assert [(len(each), each.fault) for each in (blocked, of_another_worker)] == [(0, None)] * 2


def test_a_list_follows_its_file_and_keeps_the_last_good_entries(shop, tmp_path):
    file = tmp_path / "blocked.txt"
    file.write_text("a\n")
    rules = [{"when": "card IN blocked", "action": "block"}]
    monitor = Monitor(shop_config() | {"lists": {"blocked": {"file": file}}, "rules": rules})

    def actions(start):
        return monitor.process(shop[start : start + 2].assign(card=["a", "bb"])).scores["action"].tolist()

    assert actions(0) == ["block", "allow"]
    file.write_text("bb\n")
    assert actions(2) == ["allow", "block"]
    file.unlink()
    assert actions(4) == ["allow", "block"]


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("l.txt", "007\r\n\r\n Café, Inc \r\n".encode("utf-8-sig"), {}),
        ("l.txt", "007\r\nCafe\u0301, Inc".encode("utf-16"), {}),
        ("l.txt", "\u202a007\u202c\u200b\nCafé,\xa0Inc\n".encode(), {}),  # pasted from a web page
        ("l.csv", '"007",\n"Café, Inc",\n'.encode(), {}),
        ("l.csv", "why;card\nlost;007\nstolen;Café, Inc\n".encode(), {"column": "card"}),
    ],
)
def test_a_list_as_people_save_it(tmp_path, name, content, settings):
    blocked = watched(tmp_path / name, content, **settings)
    assert (len(blocked), "007" in blocked, "Café, Inc" in blocked, "7" in blocked) == (2, True, True, False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.csv", b"card,why\n1,lost\n", "several columns"),
        ("l.txt", b"4.11111E+15\n", "spreadsheet"),
        ("l.txt", b"Caf\xe9\n", "not UTF-8"),
        ("l.txt", b"1\n2\n3\n4\n", "the most is 3"),
    ],
)
def test_a_list_that_would_block_nothing_is_refused(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(lists, "MAX_ENTRIES", 3)
    with pytest.raises(InputError, match=message):
        watched(tmp_path / name, content)


def test_an_edit_is_in_the_file(tmp_path):
    blocked = watched(tmp_path / "l.txt", b"a\nb\n")
    blocked.edit(add=[" c ", "a"], remove=["b"])
    assert ("b" in blocked, "c" in blocked) == (False, True)
    with pytest.raises(InputError, match="one line"):
        blocked.edit(add=["d\ne"])
    assert (tmp_path / "l.txt").read_text() == "a\nc\n"


@pytest.mark.parametrize("entry", ["block.txt", ["lists/block.CSV"], "blocked"])
def test_a_file_or_a_list_under_deny_is_refused_with_what_to_write(entry):
    config = shop_config() | {"lists": {"blocked": {"file": "b.txt"}}, "rules": [{"field": "card", "deny": entry}]}
    with pytest.raises(InputError, match='when: "card IN '):
        load_config(config)


def test_check_reads_the_lists(cli, config_file, tmp_path):
    config = config_file(shop_config() | {"lists": {"blocked": {"file": "b.xlsx", "column": "card"}}})
    assert "cannot read the list blocked" in cli("check", "-c", config).stderr
    pd.DataFrame({"card": ["a", "b"]}).to_excel(tmp_path / "b.xlsx", index=False)
    assert "blocked (2 listed)" in cli("check", "-c", config).stdout
