"""A temporary file for state or for input, which leaves nothing readable on the disk."""

import io
import os
import tempfile
import threading
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_IN_MEMORY_BYTES = 8 << 20
_BLOCK_BYTES = 16  # of AES


class ScratchFile(io.RawIOBase):
    """Encrypted under a key that only this object has. Counter mode allows a read anywhere. Write each place once."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (it closes with this object)
        self._key = algorithms.AES(os.urandom(16))
        self._cipher: Any = None
        self._cipher_position = -1
        self._lock = threading.Lock()

    def write(self, content: Any) -> int:
        return self._file.write(self._crypt(content, self._file.tell()))

    def read(self, size: int = -1) -> bytes:
        position = self._file.tell()
        return self._crypt(self._file.read(size), position)

    def read_at(self, position: int, size: int) -> bytes:
        with self._lock:
            self.seek(position)
            return self.read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        super().close()
        self._file.close()

    def _crypt(self, content: Any, position: int) -> bytes:
        """It both encrypts and decrypts."""
        if position != self._cipher_position:
            block, offset = divmod(position, _BLOCK_BYTES)
            self._cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK_BYTES))).encryptor()
            self._cipher.update(bytes(offset))
        result: bytes = self._cipher.update(content)
        self._cipher_position = position + len(result)
        return result


class ScratchReader(io.RawIOBase):
    """One of several readers of a finished `ScratchFile`, each with a position of its own."""

    def __init__(self, file: ScratchFile, size: int) -> None:
        self._file = file
        self._size = size
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        content = self._file.read_at(self._position, size)
        self._position += len(content)
        return content

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = max(origins[whence] + offset, 0)
        return self._position

    def seekable(self) -> bool:
        return True
