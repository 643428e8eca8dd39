"""Where the state's secret is kept if the config has none: outside the state, and where it lasts as long."""

import os
from pathlib import Path

import platformdirs

from monitor.config.connections import local_folder
from monitor.errors import InputError
from monitor.state.mounts import mount_of

_VARIABLE = "MONITOR_KEY_FILE"
_NAME = "state.key"
_FOLDER_ON_A_VOLUME = ".anomaly-monitor"


def key_file(location: str) -> Path:
    """Of the state at `location`. Raises InputError if no place will do."""
    folder = local_folder(location)
    if not folder:
        raise InputError(
            f"{location} will outlast this machine, and cannot be read without its key. Set state.secret, to the "
            "same on all workers; `openssl rand -hex 32` makes one"
        )
    state = folder.resolve()
    chosen = os.environ.get(_VARIABLE)
    path = Path(chosen) if chosen else platformdirs.user_config_path("anomaly-monitor") / _NAME
    if not _lasts_as_long(path, state):
        beside_the_state = None if chosen else _on_the_volume(state)
        if not beside_the_state:
            raise InputError(
                f"a key in {path} would be lost with this container or at a reboot, and the state in {state} with "
                f"it. Mount a volume at {path.parent}, or set state.secret; `openssl rand -hex 32` makes one"
            )
        path = beside_the_state
    if path.resolve().is_relative_to(state):
        raise InputError(
            f"the key would be kept in {path}, where a copy of {location} would have it too. Set state.secret"
        )
    return path


def _lasts_as_long(key: Path, state: Path) -> bool:
    mount = mount_of(key)
    is_provided = mount.is_read_only and os.access(key, os.F_OK)  # such as a Kubernetes Secret
    return is_provided or not mount.is_short_lived or mount == mount_of(state)


def _on_the_volume(state: Path) -> Path | None:
    """As near the volume's top as may be written, so that a state can be moved within it. A key that exists wins."""
    volume = mount_of(state).point
    above = [each for each in reversed(state.parents) if each.is_relative_to(volume) and os.access(each, os.W_OK)]
    places = [each / _FOLDER_ON_A_VOLUME / _NAME for each in above]
    existing = [each for each in places if os.access(each, os.F_OK)]
    return next(iter(existing or places), None)
