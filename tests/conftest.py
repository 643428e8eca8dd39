import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from monitor.config import secrets

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True, scope="session")
def _key_outside_the_home_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(autouse=True, scope="module")
def _no_secrets_of_other_modules():
    """A process remembers each secret, and a short one such as "one" would be cut out of other tests' text."""
    secrets._known.clear()


@pytest.fixture
def public_data():
    """The folder of public data sets, which the repository does not carry."""
    folder = Path(os.environ.get("MONITOR_DATA", ""))
    if not (folder / "nab").is_dir():
        pytest.skip("MONITOR_DATA does not name the folder of public data sets")
    return folder.resolve()


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder. Gives `returncode`, `stdout` and `stderr`."""
    from monitor.cli.main import execute

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        arguments = [str(each) for each in arguments]
        capsys.readouterr()
        status = execute(arguments)
        return subprocess.CompletedProcess(arguments, status, *capsys.readouterr())

    return call


@pytest.fixture
def config_file(tmp_path):
    def write(config, name="monitor.yaml"):
        (tmp_path / name).write_text(json.dumps(config))
        return tmp_path / name

    return write


@pytest.fixture
def spawn(tmp_path):
    """Starts the command as a process of its own, which does not outlive the test."""
    started = []

    def start(*arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | options.pop("env", {})
        command = [sys.executable, "-m", "monitor", *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
