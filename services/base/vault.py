"""Encryption of stored secrets under the installation's secret key."""

import base64
import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet


class Vault:
    """It writes with the first key, and reads with any."""

    def __init__(self, secret_key: str, *old_keys: str) -> None:
        self._secret_keys = list(dict.fromkeys((secret_key, *old_keys)))
        # Names for the keys that give nothing away.
        self.ids = [key.hex()[:12] for key in self.keys("key id")]

    def key(self, purpose: str) -> bytes:
        """32 bytes that serve one purpose, so nothing made for one use passes for another.

        They change with the secret key. Check against all of `keys`, and keep what must last in a `SealedColumn`.
        """
        return self.keys(purpose)[0]

    def keys(self, purpose: str) -> list[bytes]:
        return [hmac.digest(key.encode(), purpose.encode(), "sha256") for key in self._secret_keys]

    def seal(self, purpose: str, plain: bytes) -> str:
        return self._ciphers(purpose)[0].encrypt(plain).decode()

    def open(self, purpose: str, sealed: str, max_age: int | None = None) -> bytes:
        """Raises `cryptography.fernet.InvalidToken` if it was altered, is too old or had another purpose."""
        return MultiFernet(self._ciphers(purpose)).decrypt(sealed.encode(errors="replace"), max_age)

    def sealed_by(self, purpose: str, sealed: str) -> str | None:
        """The id of the key that opens it, if any does."""
        for key_id, cipher in zip(self.ids, self._ciphers(purpose), strict=True):
            try:
                cipher.decrypt(sealed.encode(errors="replace"))
            except InvalidToken:
                continue
            return key_id
        return None

    def only(self, key_id: str) -> "Vault":
        return Vault(self._secret_keys[self.ids.index(key_id)])

    def _ciphers(self, purpose: str) -> list[Fernet]:
        return [Fernet(base64.urlsafe_b64encode(key)) for key in self.keys(purpose)]


@dataclass(frozen=True, slots=True)
class SealedColumn:
    """Where sealed values are stored. A module lists its own, so that a change of secret key reaches them."""

    table: str
    column: str
    # `{id}` stands for the row's key.
    purpose: str
    key: str = "id"
    in_workspace: bool = True
    # For a secret that is made from the secret key. The first process to start stores any that are missing.
    derive: Callable[[Vault, Mapping[str, Any]], bytes] | None = None

    def seal_derived(self, vault: Vault, row: Mapping[str, Any]) -> str:
        assert self.derive is not None
        return vault.seal(self.purpose.format(id=row[self.key]), self.derive(vault, row))

    def read(self, vault: Vault, row: Mapping[str, Any]) -> bytes:
        return vault.open(self.purpose.format(id=row[self.key]), row[self.column])
