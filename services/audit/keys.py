"""The keys that sign checkpoints and exports. A retired one keeps its public half, so what it signed still verifies."""

from cryptography.fernet import InvalidToken
from joserfc.jwk import OKPKey

from services.base.jsonio import dumps, loads
from services.base.refusals import Unavailable
from services.base.vault import SealedColumn, Vault
from services.db.transaction import Transaction

# Public halves are sealed too, so that someone who can only write to the database cannot add a key of their own.
AUDIT_KEYS = SealedColumn("audit_keys", "sealed_private", "audit signing key", in_workspace=False)


async def audit_keys(db: Transaction, vault: Vault) -> list[OKPKey]:
    """The one to sign with, which is made on first use, and then the retired ones."""
    while not (rows := await db.fetch("SELECT sealed_private FROM audit_keys ORDER BY id DESC")):
        await db.execute("INSERT INTO audit_keys VALUES (1, $1) ON CONFLICT DO NOTHING", _new_key(vault))
    try:
        return [OKPKey.import_key(loads(vault.open(AUDIT_KEYS.purpose, row[0]))) for row in rows]
    except InvalidToken:
        raise Unavailable("TRADEHALL_SECRET_KEY is not the key that this database was set up with.") from None


async def rotate_audit_key(db: Transaction, vault: Vault) -> OKPKey:
    await db.lock(AUDIT_KEYS.purpose)
    retiring, *_ = await audit_keys(db, vault)
    public_half = vault.seal(AUDIT_KEYS.purpose, dumps(retiring.as_dict(private=False)))
    last = await db.fetchval("SELECT max(id) FROM audit_keys")
    await db.execute("UPDATE audit_keys SET sealed_private = $2 WHERE id = $1", last, public_half)
    await db.execute("INSERT INTO audit_keys VALUES ($1, $2)", last + 1, _new_key(vault))
    return (await audit_keys(db, vault))[0]


def _new_key(vault: Vault) -> str:
    return vault.seal(AUDIT_KEYS.purpose, dumps(OKPKey.generate_key("Ed25519").as_dict(private=True)))
