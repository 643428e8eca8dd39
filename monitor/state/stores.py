"""Where checkpoints live: a local folder, or an object store. A name is written whole, and only once."""

import contextlib
import hashlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Protocol

from monitor.config.connections import local_folder
from monitor.errors import InputError

Write = Callable[[IO[bytes]], None]

_ABANDONED_SECONDS = 60
_SMALL_BYTES = 1 << 20
_SMALL_SECONDS = 30  # obstore's default for a whole request, which any link meets for so few bytes
_VARIABLE_PREFIXES = {"S3Store": "AWS", "GCSStore": "GOOGLE", "AzureStore": "AZURE"}
_CLIENT_OPTIONS = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "proxy_ca_certificate",
    "proxy_excludes",
    "proxy_url",
)


class Store(Protocol):
    """Each method raises OSError if the store fails."""

    def names(self) -> list[str]: ...

    def paths(self) -> list[str]:
        """Of the files at any depth. Each serves as a name."""

    def open(self, name: str) -> IO[bytes]: ...

    def create(self, name: str, write: Write) -> None:
        """Durably. Raises FileExistsError if the name is taken."""

    def replace(self, name: str, write: Write) -> None:
        """Durably, and in one step. Only to store the same content in another form."""

    def delete(self, name: str) -> None: ...


def open_store(location: str, part: str = "") -> Store:
    folder = local_folder(location)
    return Folder(folder / part) if folder else Bucket(f"{location.rstrip('/')}/{part}")


@contextlib.contextmanager
def reserved(location: str, user: str) -> Iterator[None]:
    """Refuse a folder that a process other than a fellow `user` has open. Object stores have no locks."""
    folder = local_folder(location)
    if not folder:
        yield
        return
    import fcntl

    own = folder / f".lock-{hashlib.sha256(user.encode()).hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        held = own.open("a")
    except OSError as error:
        raise InputError(f"cannot use the state folder {folder}: {error.strerror}") from None
    with held:
        try:
            fcntl.flock(held, (fcntl.LOCK_SH if user else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            for other in set(folder.glob(".lock-*")) - {own}:
                with other.open() as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another process is using the state in {folder}; give each its own state.dir") from None
        yield


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def names(self) -> list[str]:
        return [entry.name for entry in self.path.iterdir()] if self.path.is_dir() else []

    def paths(self) -> list[str]:
        return [entry.relative_to(self.path).as_posix() for entry in self.path.rglob("*") if entry.is_file()]

    def open(self, name: str) -> IO[bytes]:
        return (self.path / name).open("rb")

    def create(self, name: str, write: Write) -> None:
        self._write(self.path / name, write, os.link)  # unlike a rename, it fails if the name is taken

    def replace(self, name: str, write: Write) -> None:
        self._write(self.path / name, write, os.replace)

    def delete(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def _write(self, target: Path, write: Write, publish: Callable[[str, Path], None]) -> None:
        for folder in (self.path, target.parent):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for partial in target.parent.glob(".partial-*"):
            with contextlib.suppress(FileNotFoundError):
                if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                    partial.unlink()
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".partial-", delete=False) as file:
            try:
                write(file)
                file.flush()
                os.fsync(file.fileno())
                publish(file.name, target)
            finally:
                Path(file.name).unlink(missing_ok=True)
        sync_folder(target.parent)


class Bucket:
    """S3, Google Cloud Storage or Azure, by obstore, which takes its credentials from the environment."""

    def __init__(self, url: str) -> None:
        from obstore.store import from_url

        try:
            self._store: Any = from_url(url)
        except Exception as error:
            raise InputError(f"state.dir: {str(error).splitlines()[0]}") from None
        self._url = url
        self._by_doublings = {0: self._store}

    def names(self) -> list[str]:
        with _as_os_errors():
            return [entry["path"] for entry in self._store.list_with_delimiter()["objects"]]

    def paths(self) -> list[str]:
        with _as_os_errors():
            return [entry["path"] for entry in self._store.list().collect()]

    def open(self, name: str) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
        with _as_os_errors():
            file.writelines(self._store_for(self._store.head(name)["size"]).get(name).stream())
        return file

    def create(self, name: str, write: Write) -> None:
        self._put(name, write, "create")

    def replace(self, name: str, write: Write) -> None:
        self._put(name, write, "overwrite")

    def delete(self, name: str) -> None:
        with _as_os_errors():
            self._store.delete(name)

    def _put(self, name: str, write: Write, mode: str) -> None:
        from obstore.exceptions import AlreadyExistsError

        with tempfile.TemporaryFile() as file, _as_os_errors():
            write(file)
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            try:
                self._store_for(size).put(name, file, mode=mode)
            except AlreadyExistsError:
                # obstore tries again after a server's error, and may then find what its first attempt has written.
                with self.open(name) as stored:
                    if _digest(stored) != _digest(file):
                        raise

    def _store_for(self, size: int) -> Any:
        """The time allowed grows with the size. It is fixed for each client, so there is one for each doubling."""
        from obstore.store import from_url

        doublings = (size // _SMALL_BYTES).bit_length()
        if doublings not in self._by_doublings:
            options = _client_options_of_environment(self._store) | {"timeout": f"{_SMALL_SECONDS * 2**doublings}s"}
            self._by_doublings[doublings] = from_url(self._url, client_options=options)
        return self._by_doublings[doublings]


def _client_options_of_environment(store: Any) -> Any:
    """obstore drops all of these, such as a proxy, as soon as it is given one option."""
    prefix = _VARIABLE_PREFIXES.get(type(store).__name__, "")
    found = {option: os.environ.get(f"{prefix}_{option.upper()}") for option in _CLIENT_OPTIONS}
    return {option: value for option, value in found.items() if value}


def _digest(file: Any) -> bytes:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").digest()


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    from obstore.exceptions import AlreadyExistsError, BaseError

    try:
        yield
    except AlreadyExistsError:
        raise FileExistsError from None
    except BaseError as error:
        raise OSError(str(error).splitlines()[0]) from None
