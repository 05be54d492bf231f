"""An account's tokens, as they are stored."""

from uuid import UUID

from marketplace.connected_accounts.provider import Tokens
from services.base.vault import SealedColumn, Vault
from services.db.transaction import Row

ACCOUNT_TOKENS = SealedColumn("connected_accounts", "sealed_tokens", "connected account/{id}")


def seal_tokens(vault: Vault, account_id: UUID, tokens: Tokens) -> str:
    return vault.seal(ACCOUNT_TOKENS.purpose.format(id=account_id), tokens.model_dump_json().encode())


def tokens_of(vault: Vault, account: Row) -> Tokens:
    return Tokens.model_validate_json(ACCOUNT_TOKENS.read(vault, dict(account)))
