"""Where the state's secret is kept if the config has none: outside the state, and where it lasts as long."""

import os
from pathlib import Path

import platformdirs

from monitor.config.connections import local_folder
from monitor.errors import InputError

_NAME = "state.key"
_FOLDER_ON_A_VOLUME = ".anomaly-monitor"
_MOUNTS = Path("/proc/mounts")


def key_file(location: str) -> Path:
    """Of the state at `location`. Raises InputError if no place will do."""
    folder = local_folder(location)
    if not folder:
        raise InputError(
            f"{location} will outlast this machine, and cannot be read without its key. Set state.secret, to the "
            "same on all workers; `openssl rand -hex 32` makes one"
        )
    folder = folder.resolve()
    path = platformdirs.user_config_path("anomaly-monitor") / _NAME
    if _goes_with_the_container(path) and _device(folder) != _device(path):
        path = _on_the_volume(folder, path)
    if path.resolve().is_relative_to(folder):
        raise InputError(
            f"the key would be kept in {path}, where a copy of {location} would have it too. Set state.secret"
        )
    return path


def _on_the_volume(state: Path, in_the_home: Path) -> Path:
    """As near the volume's top as may be written, so that a state can be moved within it. A key that exists wins."""
    above = [each for each in reversed(state.parents) if each.exists() and _device(each) == _device(state)]
    places = [each / _FOLDER_ON_A_VOLUME / _NAME for each in above if os.access(each, os.W_OK)]
    existing = [each for each in (*places, in_the_home) if os.access(each, os.F_OK)]
    if not (existing or places):
        raise InputError(
            f"a key in {in_the_home} would be lost with this container, and the state in {state} with it. "
            "Set state.secret; `openssl rand -hex 32` makes one"
        )
    return (existing or places)[0]


def _goes_with_the_container(path: Path) -> bool:
    """Whether it lies in the writable layer of an image."""
    if not _MOUNTS.exists() or _device(path) != _device(Path("/")):
        return False
    mounts = map(str.split, _MOUNTS.read_text(errors="replace").splitlines())
    return any(point == "/" and "overlay" in kind for _, point, kind, *_ in mounts)


def _device(path: Path) -> int:
    """That it is on, or would be made on. Under an overlay, a file need not have the device of its folder."""
    return next(each for each in (path, *path.parents) if os.access(each, os.F_OK) and each.is_dir()).stat().st_dev
