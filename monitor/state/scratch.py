"""A temporary file for state on its way into or out of a checkpoint, which leaves nothing readable on the disk."""

import io
import os
import tempfile
from typing import Any

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_IN_MEMORY_BYTES = 8 << 20
_BLOCK_BYTES = 16  # of AES


class ScratchFile(io.RawIOBase):
    """Encrypted under a key that only this object has. Counter mode allows a read anywhere. Write each place once."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (it closes with this object)
        self._key = algorithms.AES(os.urandom(16))

    def write(self, content: Any) -> int:
        return self._file.write(self._cipher_at(self._file.tell()).update(content))

    def read(self, size: int = -1) -> bytes:
        cipher = self._cipher_at(self._file.tell())
        return bytes(cipher.update(self._file.read(size)))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        super().close()
        self._file.close()

    def _cipher_at(self, position: int) -> Any:
        """It both encrypts and decrypts."""
        block, offset = divmod(position, _BLOCK_BYTES)
        cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK_BYTES))).encryptor()
        cipher.update(bytes(offset))
        return cipher
