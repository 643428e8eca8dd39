"""Takes secrets from the environment, and keeps them out of every log line and error."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from monitor.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_KEY = re.compile(r"password|passphrase|secret|token|jaas|\.pem|credential|user\.info", re.IGNORECASE)
_known: set[str] = set()


def expand(content: Any, origin: str, key: str = "") -> Any:
    """Replace each `${NAME}` in a config's values by that environment variable, and note which values are secret."""
    if isinstance(content, dict):
        return {name: expand(value, origin, str(name)) for name, value in content.items()}
    if isinstance(content, list):
        return [expand(value, origin, key) for value in content]
    if not isinstance(content, str):
        return content
    for name in _VARIABLE.findall(content):
        if name not in os.environ:
            raise InputError(f"{origin}: {key} needs the environment variable {name}, which is not set")
    value = _VARIABLE.sub(lambda match: os.environ[match[1]], content)
    if _SECRET_KEY.search(key):
        _known.update((value, *(os.environ[name] for name in _VARIABLE.findall(content))))
    return value


def note_url(url: str) -> None:
    _known.update((url, *re.findall(r"://[^/:]*:([^/]*)@", url)))


def redact(text: str) -> str:
    for secret in sorted(filter(None, _known), key=len, reverse=True):
        text = text.replace(secret, "[secret]")
    return text


def host_of(url: str) -> str:
    """All that may be shown of a URL: a webhook's path is its password."""
    return urlsplit(url).netloc.rpartition("@")[2]
