import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from monitor.runtime.configure import load_config
from tests.deploy.dashboards import DEPLOY
from tests.servers import program


def read(name):
    return YAML(typ="safe", pure=True).load(DEPLOY / name)


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config prometheus/prometheus.yml",
        "promtool test rules prometheus/rules_test.yml",
        "amtool check-config compose/alertmanager.yml",
        "docker-compose --file compose.yaml config --quiet",
        "kubectl kustomize kubernetes",
        "actionlint ../.github/workflows/ci.yml",
    ],
)
def test_its_own_tool_accepts_each_file(command):
    name, *arguments = command.split()
    subprocess.run([program(name), *arguments], cwd=DEPLOY, check=True)


def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "anomaly-monitor.service"
    unit.write_text((DEPLOY / "systemd" / unit.name).read_text().replace("/opt/monitor/bin/monitor", sys.executable))
    checked = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert checked.returncode == 0
    assert unit.name not in checked.stderr


def test_every_rule_has_a_test():
    tested = {
        each["alertname"] for test in read("prometheus/rules_test.yml")["tests"] for each in test["alert_rule_test"]
    }
    assert tested == {rule["alert"] for rule in read("prometheus/rules.yml")["groups"][0]["rules"]}


def test_compose_publishes_on_loopback_only_and_mounts_what_exists():
    services = read("compose.yaml")["services"].values()
    assert {port.rsplit(":", 2)[0] for service in services for port in service.get("ports", ())} == {"127.0.0.1"}
    assert not [name for service in services for name in service.get("environment", ()) if "PASSWORD" in name]
    sources = [volume.split(":")[0] for service in services for volume in service.get("volumes", ())]
    assert all((DEPLOY / source).exists() for source in sources if source.startswith("."))


def test_compose_keeps_each_key_apart_from_its_state():
    folder = re.findall(r"MONITOR_KEY_FILE=(\S+)/state.key", (DEPLOY / "Dockerfile").read_text())[0]
    for name in ("monitor", "shop-monitor"):
        volumes = dict(reversed(each.split(":")[:2]) for each in read("compose.yaml")["services"][name]["volumes"])
        assert volumes[folder] != volumes["/var/lib/monitor"]


def test_the_pod_fits_its_config_and_its_image():
    config = load_config(DEPLOY / "kubernetes" / "monitor.yaml")
    pod = read("kubernetes/statefulset.yaml")["spec"]["template"]["spec"]
    [container], image = pod["containers"], (DEPLOY / "Dockerfile").read_text()
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert config.metrics.listen == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    assert config.state_dir.startswith(mounts["state"])
    assert f"NUMBA_CACHE_DIR={mounts['kernels']} " in image
    assert f"MONITOR_KEY_FILE={mounts['key']}/state.key " in image
    assert f'"{mounts["config"]}/monitor.yaml"' in image
    assert re.findall(r"^USER (\d+)", image, re.MULTILINE) == [str(pod["securityContext"]["runAsUser"])]
