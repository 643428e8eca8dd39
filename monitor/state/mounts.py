"""Which file system a path lies on, and whether that outlasts a reboot or a container. Only Linux tells."""

import re
from pathlib import Path
from typing import NamedTuple

_TABLE = Path("/proc/self/mountinfo")
_ROOT = Path("/")
_IN_MEMORY = ("tmpfs", "ramfs")
_EMPTY_DIR = "kubernetes.io~empty-dir"


class Mount(NamedTuple):
    point: Path
    is_short_lived: bool = False
    is_read_only: bool = False


def mount_of(path: Path) -> Mount:
    """That it is on, or would be made on."""
    lines = _TABLE.read_text(errors="surrogateescape").splitlines() if _TABLE.exists() else []
    mounts = {mount.point: mount for mount in map(_parsed, lines)}  # a later one hides an earlier
    path = path.resolve()
    return next((mounts[each] for each in (path, *path.parents) if each in mounts), Mount(_ROOT))


def _parsed(line: str) -> Mount:
    """See proc_pid_mountinfo(5)."""
    _, _, _, source_folder, escaped_point, options, *rest = line.split(" ")
    kind = rest[rest.index("-") + 1]
    point = Path(re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped_point))
    is_a_containers_layer = point == _ROOT and "overlay" in kind
    is_short_lived = is_a_containers_layer or kind in _IN_MEMORY or _EMPTY_DIR in source_folder
    return Mount(point, is_short_lived, is_read_only="ro" in options.split(","))
