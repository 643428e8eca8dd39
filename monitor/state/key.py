"""The key that keeps a copy of `state.dir` from giving up card numbers."""

import hashlib
import hmac
import os
from functools import cache
from typing import Any

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from detectors.arrays import Array
from monitor.config.connections import State
from monitor.errors import InputError
from monitor.state.format import Damaged
from monitor.state.key_file import key_file
from monitor.state.secret_file import read_or_make

SALT_BYTES = TAG_BYTES = 16
_ID_BYTES = 8
_NONCE = bytes(12)  # each message has a key of its own
_SCRYPT = {"salt": b"anomaly-monitor state", "n": 2**14, "r": 8, "p": 1, "dklen": 32}


class WrongKey(InputError):
    """What is stored is whole, but another key encrypted it."""


class StateKey:
    """Encrypts by AES-256-GCM and hashes by HMAC-SHA256. Each use has a subkey of its own."""

    def __init__(self, material: bytes, origin: str) -> None:
        self._keyed = hmac.new(material, digestmod="sha256")
        self.origin = origin
        self.id = self._subkey(b"id").hex()[: 2 * _ID_BYTES]
        """Stored beside what is encrypted, to tell a wrong key from damage."""

    @classmethod
    def temporary(cls) -> "StateKey":
        """For files that need not outlive the process."""
        return cls(os.urandom(32), "this process")

    def encrypt(self, content: bytes) -> bytes:
        salt = os.urandom(SALT_BYTES)
        encrypted_and_tag = AESGCM(self._message_key(salt)).encrypt(_NONCE, content, None)
        return b"".join((bytes.fromhex(self.id), salt, encrypted_and_tag))

    def decrypt(self, message: bytes, name: str = "the state") -> bytes:
        start = _ID_BYTES + SALT_BYTES
        if len(message) < start + TAG_BYTES:
            raise Damaged("it is cut off")
        self.check(message[:_ID_BYTES].hex(), name)
        decryptor = self.cipher(message[_ID_BYTES:start]).decryptor()
        content = decryptor.update(message[start:-TAG_BYTES])
        authenticate(decryptor, message[-TAG_BYTES:])
        return bytes(content)

    def cipher(self, salt: bytes) -> Cipher[modes.GCM]:
        """For one message. A subkey for each lifts GCM's limit of 2^32 messages with random nonces."""
        return Cipher(algorithms.AES(self._message_key(salt)), modes.GCM(_NONCE))

    def check(self, key_id: str, name: str) -> None:
        if key_id != self.id:
            raise WrongKey(
                f"{name} was encrypted with another key than the one in {self.origin}. Set state.secret to that of "
                "the worker which wrote it, or to the content of that worker's state.key file. If the key is lost, "
                "so is the state: learn anew with --reset-state"
            )

    def hash(self, content: bytes) -> str:
        """For a name or a look-up that must not give its content away."""
        return hmac.digest(self._subkey(b"hash"), content, "sha256").hex()

    def hash_digests(self, digests: Array) -> Array:
        """Likewise, for a column of 64-bit numbers: each fills half an AES block, and half of the result is kept."""
        blocks = np.zeros((len(digests), 2), "<u8")
        blocks[:, 0] = digests
        encryptor = Cipher(algorithms.AES(self._subkey(b"digests")), modes.ECB()).encryptor()
        return np.frombuffer(encryptor.update(blocks.tobytes()), "<u8")[::2].copy()

    def _message_key(self, salt: bytes) -> bytes:
        return self._subkey(b"message" + salt)

    def _subkey(self, use: bytes) -> bytes:
        keyed = self._keyed.copy()
        keyed.update(use)
        return keyed.digest()


def authenticate(decryptor: Any, tag: bytes) -> None:
    try:
        decryptor.finalize_with_tag(tag)
    except InvalidTag:
        raise Damaged("it fails authentication") from None


def state_key(settings: State, location: str | None) -> StateKey:
    """The key of the state at `location`: `state.secret`, or else a key file, which is made if need be."""
    if not location:
        return StateKey.temporary()
    if settings.secret:
        return _derived(settings.secret.get_secret_value(), "state.secret")
    path = key_file(location)
    secret = read_or_make(path, "state.secret", advice="The state cannot be read without that key, so keep a copy")
    return _derived(secret, str(path))


@cache
def _derived(secret: str, origin: str) -> StateKey:
    """By scrypt, since a person may have chosen the secret. A line end may have come with it from a file."""
    return StateKey(hashlib.scrypt(secret.strip().encode(), **_SCRYPT), origin)  # type: ignore[arg-type]
