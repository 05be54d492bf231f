"""Keeping an account's access token fresh.

A refresh token may work only once, so one worker refreshes while the others wait. It holds a lease in the account's
row and not a lock, so no database connection waits on the provider.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog

from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.oauth import OAuth
from marketplace.connected_accounts import provider
from marketplace.connected_accounts.clients import named_client
from marketplace.connected_accounts.provider import ClientRefused, GrantRefused, Provider, ProviderError, Tokens
from marketplace.connected_accounts.sealing import seal_tokens, tokens_of
from marketplace.connected_accounts.status import require_connected
from services.base.outages import persist
from services.base.refusals import AppFailed
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.identity.roles import emails_of_those_who_may
from services.outbox.mail import Mail, enqueue_mail
from services.tools.runtime import Runtime

log = structlog.get_logger()
# How long a call waits for a refresh, which goes on without it.
PATIENCE_SECONDS = 10
RETRY_SECONDS = 10
_LEASE = timedelta(seconds=provider.SECONDS + 15)
_POLL_SECONDS = 0.2
# A token with less left than this would expire on its way.
_SECONDS_TO_ARRIVE = 2
_UNCHANGED = "id = $1 AND generation = $2"
_IN_USE = f"{_UNCHANGED} AND installation_id IS NOT NULL AND lapsed_at IS NULL"


class _Renewals:
    """Those that this worker is making or waiting for. Calls that overlap share one."""

    def __init__(self, _: Runtime) -> None:
        self.tasks: dict[tuple[UUID, int], asyncio.Task[None]] = {}


@dataclass(frozen=True, slots=True)
class Stored:
    id: UUID
    generation: int
    tokens: Tokens
    # Why the last refresh failed, until it is time for the next.
    problem: str | None


@dataclass(frozen=True, slots=True)
class TokenSource:
    runtime: Runtime
    workspace: Tenant
    installation_id: UUID
    manifest: Manifest
    oauth: OAuth

    async def fresh(self, seconds: float, refused: str | None = None) -> Stored:
        """With an access token that lasts this long, if the provider gives such, and is not the `refused` one."""

        def is_usable(tokens: Tokens) -> bool:
            return tokens.lasts(_SECONDS_TO_ARRIVE) and tokens.access_token != refused

        found = await self._read()
        tokens = found.tokens
        if is_usable(tokens) and not (tokens.refresh_token and tokens.is_due(seconds)):
            return found
        if not tokens.refresh_token:
            await self._lapse(found)
        elif not found.problem:
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.shield(self._renewal(found)), PATIENCE_SECONDS)
        now = await self._read()
        if now.tokens != tokens or is_usable(tokens):
            return now
        raise AppFailed(
            f"The app {self.manifest.name} could not renew its sign-in, because {self.oauth.provider} "
            f"{now.problem or 'did not answer in time'}. The account is still connected, and nothing was charged. "
            f"Try again in {RETRY_SECONDS} seconds. If it goes on, tell the app's publisher.",
            details={"app": self.manifest.slug, "retry_after": RETRY_SECONDS},
        )

    async def _read(self) -> Stored:
        async with self.runtime.database.transaction(self.workspace.id) as db:
            row = await require_connected(db, self.workspace, self.installation_id, self.manifest)
        return Stored(row["id"], row["generation"], tokens_of(self.runtime.vault, row), row["problem"])

    def _renewal(self, found: Stored) -> asyncio.Task[None]:
        """In a task of its own, which a shutdown waits for: new tokens that were not stored would be lost for good."""
        tasks, key = self.runtime.part(_Renewals).tasks, (found.id, found.generation)
        if key not in tasks:
            tasks[key] = task = asyncio.create_task(self._renew(found))
            self.runtime.running.add(task)
            task.add_done_callback(self.runtime.running.discard)
            task.add_done_callback(lambda _: tasks.pop(key))
        return tasks[key]

    async def _renew(self, found: Stored) -> None:
        """Ends when this worker or another has had the provider's answer."""
        wanted = f"{_IN_USE} AND (retry_at IS NULL OR retry_at <= now())"
        while True:
            async with self.runtime.database.transaction(self.workspace.id) as db:
                if await db.fetchval(
                    f"""UPDATE connected_accounts SET refreshing_until = now() + $3
                        WHERE {wanted} AND (refreshing_until IS NULL OR refreshing_until <= now()) RETURNING true""",
                    found.id,
                    found.generation,
                    _LEASE,
                ):
                    vault, slug = self.runtime.vault, self.manifest.slug
                    client = found.tokens.own_client or await named_client(db, vault, slug, self.oauth)
                    break
                if not await db.fetchval(
                    f"SELECT true FROM connected_accounts WHERE {wanted}", found.id, found.generation
                ):
                    return
            await asyncio.sleep(_POLL_SECONDS)
        try:
            tokens = await Provider(self.runtime.settings, self.oauth, client).refresh(found.tokens)
        except ProviderError as error:
            log.warning("An account was not refreshed", app=slug, workspace=self.workspace.slug, provider=str(error))
            # Only its developer can mend a client that the manifest names, and the accounts then work again.
            ended = isinstance(error, GrantRefused) or (isinstance(error, ClientRefused) and not self.oauth.client_id)
            record = partial(self._lapse, found) if ended else partial(self._put_off, found, str(error))
        else:
            record = partial(self._store, found, tokens)
        await persist(record, _LEASE.total_seconds())

    async def _store(self, found: Stored, tokens: Tokens) -> None:
        """Also in an account that was disconnected meanwhile, so that these are the tokens that get revoked."""
        sealed = seal_tokens(self.runtime.vault, found.id, tokens)
        changes = "sealed_tokens = $3, generation = generation + 1, retry_at = NULL, problem = NULL, lapsed_at = NULL"
        await self._end_lease(found, changes, sealed)

    async def _put_off(self, found: Stored, problem: str) -> None:
        await self._end_lease(found, "retry_at = now() + $3, problem = $4", timedelta(seconds=RETRY_SECONDS), problem)

    async def _end_lease(self, found: Stored, changes: str, *values: object) -> None:
        async with self.runtime.database.transaction(self.workspace.id) as db:
            await db.execute(
                f"UPDATE connected_accounts SET refreshing_until = NULL, {changes} WHERE {_UNCHANGED}",
                found.id,
                found.generation,
                *values,
            )

    async def _lapse(self, found: Stored) -> None:
        """The mail commits with the change, so it is sent once however many calls find the lapse."""
        async with self.runtime.database.transaction(self.workspace.id) as db:
            if await db.fetchval(
                f"""UPDATE connected_accounts SET lapsed_at = now(), refreshing_until = NULL
                    WHERE {_UNCHANGED} AND lapsed_at IS NULL RETURNING installation_id""",
                found.id,
                found.generation,
            ):
                name, workspace = self.manifest.name, self.workspace
                text = (
                    f"The app {name} has lost its access to your {self.oauth.provider} account. The sign-in has "
                    "expired, or someone has withdrawn it. The app's tools are refused, at no charge, until you "
                    f"reconnect it:\n\n{workspace.address}/apps/{self.manifest.slug}\n"
                )
                if managers := await emails_of_those_who_may(db, [Permission.APPS_MANAGE]):
                    await enqueue_mail(db, Mail(managers, f"{workspace.name}: reconnect {name}", text))
