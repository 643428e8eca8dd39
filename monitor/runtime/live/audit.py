"""Who changed what, in a file of JSON lines that is only ever appended to."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from monitor.alerts.alert import json_line
from monitor.common.masking import mask
from monitor.config.connections import local_folder
from monitor.config.schema import Config
from monitor.config.secrets import redact
from monitor.config.version import config_version, deciding_settings
from monitor.errors import RunError
from monitor.pipeline.versions import release
from monitor.runtime.live.status import Reload, Status
from monitor.state.stores import sync_folder

log = logging.getLogger(__name__)

_NAME = "audit.jsonl"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def audit_file(config: Config) -> Path | None:
    if config.audit.file:
        return config.audit.file
    if folder := config.state_dir and local_folder(config.state_dir):
        return folder / _NAME
    return Path(_NAME) if config.api else None


def audit(config: Config, event: str, **details: Any) -> None:
    """Durable when it returns. The caller masks the details."""
    path = audit_file(config)
    if not path or path == Path(os.devnull):
        return
    line = json_line({"time": now(), "event": event, "config_version": config_version(config)} | details)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            length = file.tell()
            is_torn = length and os.pread(file.fileno(), 1, length - 1) != b"\n"
            file.write(b"\n" + line if is_torn else line)
            file.flush()
            os.fsync(file.fileno())
        if not length:
            sync_folder(path.parent)
    except OSError as error:
        raise RunError(f"cannot write the audit log {path}: {error.strerror}") from None


def audit_configs(status: Status) -> None:
    """Logs the config that the monitor starts with, and each reload, with the settings that a version stands for."""

    def note_reload(reload: Reload) -> None:
        config = status.config
        try:
            if reload.error:
                audit(config, "reload_refused", trigger=reload.trigger, error=mask(reload.error))
            else:
                audit(config, "reload", trigger=reload.trigger, changed=reload.changed, settings=_settings(config))
        except RunError as error:
            log.error("%s", error)

    audit(status.config, "start", release=release(), settings=_settings(status.config))
    status.on_reload.append(note_reload)


def _settings(config: Config) -> Any:
    return deciding_settings(config, lambda text: mask(redact(text)))
