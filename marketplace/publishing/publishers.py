"""A developer's profile, tokens and sandbox. Transactions here are bound to no workspace."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from uuid import UUID, uuid5

from sqlmodel import col, select

from marketplace.catalogue.values import Title, UrlOrBlank
from marketplace.models import PublisherToken
from services.apps.models import App, Publisher
from services.base.ids import hash_secret, new_id, new_secret
from services.base.refusals import Conflict, FieldError, NotFound, Unauthorised
from services.calls.provisioning import NewWorkspace, create_workspace
from services.db.transaction import Transaction
from services.identity.authenticate import find_workspace
from services.identity.caller import Tenant
from services.identity.members import ensure_person
from services.identity.models import Person
from services.tools.fields import Args, EmailOrBlank
from services.tools.module import Module, modules_of
from services.tools.runtime import Runtime

MAX_TOKENS = 20
_PROFILES = "publishers"


class _MadeMeanwhile(Exception):
    pass


class Profile(Args):
    name: Title
    website: UrlOrBlank = ""
    support_email: EmailOrBlank = ""


async def publisher_of(db: Transaction, person_id: UUID) -> Publisher | None:
    return await db.first(select(Publisher).where(Publisher.person_id == person_id))


async def save_publisher(db: Transaction, person_id: UUID, profile: Profile) -> Publisher:
    """Make a person a publisher, or change their profile."""
    await db.lock(_PROFILES)
    publisher = await publisher_of(db, person_id)
    # Two who had one name before names were unique may each keep it.
    if not (publisher and publisher.name == profile.name) and await is_name_taken(db, profile.name, person_id):
        taken = f"Another publisher is called {profile.name}, or something very like it. Choose another name."
        raise Conflict(taken, fields=[FieldError("name", taken)])
    publisher = publisher or Publisher(person_id=person_id, name=profile.name)
    publisher.sqlmodel_update(profile.model_dump())
    await db.add(publisher)
    return publisher


async def is_name_taken(db: Transaction, name: str, person_id: UUID) -> bool:
    """By anyone but this person. Case, accents, spaces and punctuation do not make a name different."""
    others = "SELECT true FROM publishers WHERE publisher_name_key(name) = publisher_name_key($1) AND person_id <> $2"
    return bool(await db.fetchval(f"{others} LIMIT 1", name, person_id))


async def account_of_publisher(db: Transaction, publisher_id: UUID) -> str:
    """A publisher's name is whatever they typed. Their address was verified."""
    publisher = await db.session.get_one(Publisher, publisher_id)
    return (await db.session.get_one(Person, publisher.person_id)).email


async def has_namesake(db: Transaction, publisher_id: UUID) -> bool:
    publisher = await db.session.get_one(Publisher, publisher_id)
    return await is_name_taken(db, publisher.name, publisher.person_id)


async def ensure_publisher(db: Transaction, email: str, name: str | None = None) -> Publisher:
    """For the operator, who publishes in someone's name. A new publisher is named after their address's domain."""
    person_id = await ensure_person(db, email)
    await db.lock(_PROFILES)
    if publisher := await publisher_of(db, person_id):
        return publisher
    name = stem = name or email.strip().rpartition("@")[2].lower()[:50]
    numbers = count(2)
    while await is_name_taken(db, name, person_id):
        name = f"{stem} ({next(numbers)})"
    return await save_publisher(db, person_id, Profile(name=name))


async def close_publisher(db: Transaction, person_id: UUID) -> None:
    """For someone who is deleting their account. The profile stays, since apps and earnings point to it."""
    if publisher := await publisher_of(db, person_id):
        live = await db.fetch(
            "SELECT slug FROM apps WHERE publisher_id = $1 AND suspended_reason IS NULL", publisher.id
        )
        if live:
            slugs = ", ".join(row[0] for row in live)
            raise Conflict(f"You publish {slugs}, which workspaces may rely on. Ask the operator to suspend it first.")
        await db.execute("DELETE FROM publisher_tokens WHERE publisher_id = $1", publisher.id)
        await db.execute("UPDATE publishers SET website = '', support_email = '' WHERE id = $1", publisher.id)


async def create_publisher_token(db: Transaction, publisher_id: UUID, name: str, key: str = "") -> str | None:
    """None for a repeat with the same key, as a token is shown only once."""
    await db.lock(f"publisher tokens {publisher_id}")
    token_id = uuid5(publisher_id, key) if key else new_id()
    if await db.session.get(PublisherToken, token_id):
        return None
    if len(await publisher_tokens(db, publisher_id)) >= MAX_TOKENS:
        raise Conflict(f"A publisher may have {MAX_TOKENS} tokens. Revoke one first.")
    token = new_secret("d")
    await db.add(PublisherToken(id=token_id, publisher_id=publisher_id, hash=hash_secret(token), name=name))
    return token


async def publisher_tokens(db: Transaction, publisher_id: UUID) -> Sequence[PublisherToken]:
    own = select(PublisherToken).where(PublisherToken.publisher_id == publisher_id)
    return await db.all(own.order_by(col(PublisherToken.created_at).desc()))


async def revoke_publisher_token(db: Transaction, publisher_id: UUID, token_id: UUID) -> None:
    await db.execute("DELETE FROM publisher_tokens WHERE publisher_id = $1 AND id = $2", publisher_id, token_id)


async def publisher_for_token(db: Transaction, token: str) -> Publisher:
    publisher_id = await db.fetchval(
        "UPDATE publisher_tokens SET last_used_at = now() WHERE hash = $1 RETURNING publisher_id", hash_secret(token)
    )
    if publisher := publisher_id and await db.session.get(Publisher, publisher_id):
        return publisher  # type: ignore[no-any-return]
    raise Unauthorised("This is not a publisher token, or it was revoked. Make one in the developer portal.")


async def own_app(db: Transaction, publisher_id: UUID, slug: str) -> App:
    if app := await db.first(select(App).where(App.slug == slug, App.publisher_id == publisher_id)):
        return app
    raise NotFound(f"You have no app {slug!r}.")


async def open_sandbox(runtime: Runtime, publisher: Publisher) -> Tenant:
    """The publisher's workspace for trying apps, made on first use. Their own apps cost nothing there."""

    async def claim(db: Transaction, made: Tenant) -> None:
        take = "UPDATE publishers SET sandbox_id = $2 WHERE id = $1 AND sandbox_id IS NULL RETURNING true"
        if not await db.fetchval(take, publisher.id, made.id):
            raise _MadeMeanwhile

    if publisher.sandbox_id is None:
        new = NewWorkspace(slug=f"sandbox-{secrets.token_hex(4)}", name=f"{publisher.name} sandbox")
        # Claimed in the transaction that makes it, so that a second click leaves no second workspace.
        modules = [Module(title="Sandbox", setup=claim), *modules_of(runtime)]
        with suppress(_MadeMeanwhile):
            return await create_workspace(runtime, new, publisher.person_id, modules)
    [(sandbox_id,)] = await runtime.database.fetch("SELECT sandbox_id FROM publishers WHERE id = $1", publisher.id)
    return await find_workspace(runtime.database, runtime.settings, sandbox_id)
