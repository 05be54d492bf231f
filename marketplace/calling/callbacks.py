"""From an app's token to a caller, and tokens for work in the background."""

import hmac
import time
from contextlib import suppress
from uuid import UUID

from marketplace.calling.directory import acting_for, find_installed
from marketplace.calling.installed import Installed
from marketplace.calling.tokens import Pass, open_pass, seal_pass
from marketplace.calling.turns import Turns
from marketplace.catalogue.app_secrets import secrets_of
from marketplace.runs.lifecycle import require_under_way
from services.apps.models import App
from services.base.ids import hash_secret
from services.base.refusals import NotFound, NotPermitted, Unauthorised
from services.calls.callers import caller_for_connection
from services.identity.authenticate import caller_for_person, find_workspace
from services.identity.caller import Caller, Channel, Tenant
from services.tools.runtime import Runtime

BACKGROUND_TOKEN_SECONDS = 600


def _token_checks(_: Runtime) -> Turns:
    """Even a request that will be refused costs statements here, so an app's flood must queue behind itself."""
    return Turns(2)


async def caller_for_app(runtime: Runtime, slug: str, token: str) -> Caller:
    allowed = open_pass(runtime.vault, slug, token)
    async with runtime.part(_token_checks).take(allowed.installation_id):
        return await _caller_for_pass(runtime, slug, allowed)


async def _caller_for_pass(runtime: Runtime, slug: str, allowed: Pass) -> Caller:
    caller = await _member(runtime, slug, allowed)
    installed = await find_installed(runtime, caller.workspace, allowed.app)
    if installed is None or installed.id != allowed.installation_id:
        raise Unauthorised("This app has been uninstalled or suspended.")
    caller = acting_for(caller, installed, allowed.grant)
    if allowed.parent_call_id is None or caller.is_own_background:
        access = (installed.background_connection_id, installed.background_since)
        if access != (allowed.connection_id, allowed.background_since):
            raise Unauthorised("This app's background access has been withdrawn.")
    if allowed.parent_call_id and allowed.for_run:
        await require_under_way(runtime, caller.workspace.id, allowed.parent_call_id)
    elif allowed.parent_call_id and await _has_ended(runtime, caller.workspace.id, allowed.parent_call_id):
        raise Unauthorised("The call that this token was for has ended.")
    caller.read_only = caller.read_only or allowed.read_only
    caller.parent_call_id, caller.depth = allowed.parent_call_id, allowed.depth
    caller.unprompted = allowed.unprompted
    return caller


async def _has_ended(runtime: Runtime, workspace_id: UUID, call_id: UUID) -> bool:
    """Every call ends with its audit entry, so that is what ends the token, on every worker."""
    [(ended,)] = await runtime.database.fetch("SELECT call_has_ended($1, $2)", workspace_id, call_id)
    return bool(ended)


async def _member(runtime: Runtime, slug: str, allowed: Pass) -> Caller:
    if allowed.connection_id:
        return await caller_for_connection(runtime.database, runtime.settings, slug, allowed.connection_id)
    assert allowed.person_id
    try:
        return await caller_for_person(runtime.database, runtime.settings, slug, allowed.person_id, Channel.APP)
    except NotFound:
        raise Unauthorised("The person that this token acts for is no longer a member.") from None


async def installation_caller(runtime: Runtime, workspace: Tenant, installed: Installed) -> Caller:
    """The installation itself, which may use its permissions and its own tools. Refused without background access."""
    if installed.background_connection_id:
        with suppress(Unauthorised):
            itself = await caller_for_connection(
                runtime.database, runtime.settings, workspace.slug, installed.background_connection_id
            )
            return acting_for(itself, installed, itself.role_permissions)
    raise NotPermitted(f"The app {installed.release.manifest.name} has no background access in this workspace.")


async def require_app_key(runtime: Runtime, slug: str, app_key: str) -> App:
    app, for_builds = await _read_app_key(runtime, slug, app_key)
    if for_builds:
        raise NotPermitted("The key for builds only gets background tokens. Use the app's key from the portal.")
    return app


async def _read_app_key(runtime: Runtime, slug: str, app_key: str) -> tuple[App, bool]:
    """The app, and whether this is the key for its builds."""
    async with runtime.database.transaction() as db:
        app = await db.session.get(App, slug)
    if app:
        for for_builds in (False, True):
            known = secrets_of(runtime.vault, app, for_builds=for_builds).app_key
            if hmac.compare_digest(hash_secret(app_key), hash_secret(known)):
                return app, for_builds
    raise Unauthorised("This is not the app's key. It is shown in the developer portal.")


async def background_token(runtime: Runtime, slug: str, app_key: str, workspace_id: UUID) -> dict[str, object]:
    _, for_builds = await _read_app_key(runtime, slug, app_key)
    # One answer for every reason, so that it says nothing about a workspace that did not agree.
    refused = NotPermitted("That workspace has not given this app background access.")
    try:
        workspace = await find_workspace(runtime.database, runtime.settings, workspace_id)
        installed = await find_installed(runtime, workspace, slug)
        if installed is None or (for_builds and not installed.release.manifest.is_build):
            raise refused
        caller = await installation_caller(runtime, workspace, installed)
    except (NotFound, NotPermitted):
        raise refused from None
    allowed = Pass(
        app=slug,
        installation_id=installed.id,
        connection_id=caller.connection_id,
        grant=caller.app_permissions,
        background_since=installed.background_since,
        expires_at=time.time() + BACKGROUND_TOKEN_SECONDS,
    )
    return {
        "access_token": seal_pass(runtime.vault, workspace.slug, allowed),
        "token_type": "Bearer",
        "expires_in": BACKGROUND_TOKEN_SECONDS,
        "address": workspace.address,
    }
