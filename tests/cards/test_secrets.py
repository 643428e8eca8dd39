import pytest

from monitor.config.secrets import host_of, noted_url, redact
from tests.streams import SERIES

HOOK = "https://hooks.example.com/services/T0/hush1"
KAFKA = {"bootstrap_servers": "127.0.0.1:9092", "topic": "t", "group": "g"}


@pytest.mark.parametrize(
    "mistake",
    [
        {"alerts": {"to": [f"slack:{HOOK}"]}},
        {"alerts": {"to": [{"file": "a", f"slack {HOOK}": 1}]}},
        {"alerts": {"to": [{"terminal": True, "timeout": HOOK}]}},
        {"alerts": {"to": [{"topic": HOOK}]}},
        {"alerts": {"to": [{"file": HOOK}]}},
        {"alerts": {HOOK: None}},
        {"source": {"kafka": KAFKA | {"bootstrap_servers": "SASL_SSL://me:hush2@127.0.0.1:9092"}}},
        {"source": {"kafka": KAFKA | {"bootstrap_servers": "me:hush3@127.0.0.1:9092"}}},
        {"state": {"dir": "state", "secret": "hush4", "every": "hush4"}},
    ],
)
def test_a_secret_in_the_wrong_place_is_not_shown(mistake, cli, config_file):
    result = cli("check", "-c", config_file(SERIES | mistake))
    assert result.returncode in (0, 2)
    assert "hush" not in result.stdout + result.stderr


@pytest.mark.parametrize("password", ["hush/5", "hush?6#", "hush@7"])
def test_a_password_may_have_any_mark(password):
    first, second = noted_url(f"http://me:{password}@a:8081,http://me:{password}@b:8081").split(",")
    assert (host_of(first), host_of(second)) == ("a:8081", "b:8081")
    assert "hush" not in redact(f"{password} {first}")


@pytest.mark.parametrize(
    "url", ["https://relay:8443/hook/a@b/c", "https://me:hush8@relay/hook/a@b", "http://[::1]/a@b"]
)
def test_an_at_sign_in_a_path_stays_there(url):
    assert noted_url(url) == url
