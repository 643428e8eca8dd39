"""Takes secrets from the environment, and keeps them out of every log line and error."""

import os
import re
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from monitor.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_KEY = re.compile(r"password|passphrase|secret|token|jaas|\.pem|credential|user\.info", re.IGNORECASE)
_WEB_ADDRESS = re.compile(r"https?://[^\s/]+/\S+")
NEXT_URL = re.compile(r"(,\s*(?=\w+://))")
# What looks like a port and a path is taken for those: some webhooks have an @ in their path.
_CREDENTIALS = re.compile(r"^(?P<user>(?:\w+://)?[^\s/:\[]*:)(?!//|\d+[/?#])(?P<password>[^\s/?#]+|[^\s@]+)(?=@)")
_known: set[str] = set()


def expand(content: Any, origin: str, key: str = "") -> Any:
    """Replace each `${NAME}` in a config's values by that environment variable, and note which values are secret."""
    if isinstance(content, dict):
        for name in content:  # a slip of YAML can make a key of a whole entry
            _note_addresses(str(name))
        return {name: expand(value, origin, str(name)) for name, value in content.items()}
    if isinstance(content, list):
        return [expand(value, origin, key) for value in content]
    if not isinstance(content, str):
        return content
    for name in _VARIABLE.findall(content):
        if name not in os.environ:
            raise InputError(redact(f"{origin}: {key} needs the environment variable {name}, which is not set"))
    value = _VARIABLE.sub(lambda match: os.environ[match[1]], content)
    if _SECRET_KEY.search(key):
        _known.update((value, *(os.environ[name] for name in _VARIABLE.findall(content))))
    _note_addresses(value)
    return value


def noted_url(url: str) -> str:
    """One URL, or several between commas, with each password escaped: a `/` in it would end the host's name."""
    parts = NEXT_URL.split(url)
    escaped = "".join(
        _CREDENTIALS.sub(lambda found: found["user"] + _escaped(found["password"]), each) for each in parts
    )
    _known.update((url, escaped))
    _note_addresses(url)
    return escaped


def redact(text: str, min_length: int = 1) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        if len(secret) >= min_length:
            text = text.replace(secret, "[secret]")
    return text


def host_of(url: str) -> str:
    """All that may be shown of a URL: a webhook's path is its password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def _note_addresses(text: str) -> None:
    """Under whichever key they stand, since that key may be the mistake."""
    for address in _WEB_ADDRESS.findall(text):
        _known.update((address, address.replace("://", ":/")))  # the second is what a path makes of it
    for part in NEXT_URL.split(text):
        if found := _CREDENTIALS.match(part):
            _known.update((found["password"], unquote(found["password"]), _escaped(found["password"])))


def _escaped(password: str) -> str:
    return re.sub(r"[/?#]", lambda mark: quote(mark[0], safe=""), password)
