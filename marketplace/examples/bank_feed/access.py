"""The access URL, which reads a customer's bank accounts. It is kept encrypted, and is never shown."""

import asyncio
import base64
import hashlib
import hmac
from weakref import WeakValueDictionary

from cryptography.fernet import Fernet, InvalidToken
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

from ..connector.store import Store
from ..link import Call
from .simplefin import claim

MIN_KEY_LENGTH = 32


class Access(BaseModel):
    # Of the setup token that was claimed, to tell when the settings have a new one.
    token_digest: str
    sealed_url: str


class AccessUrls:
    def __init__(self, store: Store, secret_key: str) -> None:
        if len(secret_key) < MIN_KEY_LENGTH:
            raise SystemExit(
                f"Set APP_SECRET_KEY to at least {MIN_KEY_LENGTH} random characters, and keep it. It encrypts the "
                "access to customers' banks. `openssl rand -hex 32` makes one."
            )
        self._store, self._key = store, secret_key.encode()
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def of(self, call: Call) -> str:
        # Shielded, since a call that times out after the server has answered would lose the token's only use.
        return await asyncio.shield(self._claimed(call))

    async def _claimed(self, call: Call) -> str:
        token, table = call.settings.get("setup_token", "").strip(), self._store.table(call.installation_id, Access)
        token_digest = hashlib.sha256(token.encode()).hexdigest()
        # A key for each installation, so that a row is of no use under another's name.
        cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(self._key, call.installation_id.encode(), "sha256")))
        async with self._turns.setdefault(call.installation_id, asyncio.Lock()):
            if (access := table.get()) is None or access.token_digest != token_digest:
                sealed = cipher.encrypt((await claim(token)).encode()).decode()
                table.put(access := Access(token_digest=token_digest, sealed_url=sealed))
        try:
            return cipher.decrypt(access.sealed_url).decode()
        except InvalidToken:
            raise ToolError("The app can no longer read its access. Put a new setup token in its settings.") from None
