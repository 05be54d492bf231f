"""What a person does to their place in a workspace from outside it: revoking their connections, and leaving."""

from uuid import UUID

from marketplace.installing.tools import list_apps, set_background_access
from services.billing.people import mail_app_managers
from services.calls.pipeline import run_tool
from services.identity.authenticate import caller_for_person
from services.identity.caller import Caller, Channel
from services.identity.members import workspaces_of
from services.identity.permissions import Permission
from services.tools.runtime import Runtime
from workspaces.connections.tools.oversight import revoke_connection, search_connections
from workspaces.team.tools.members import leave_workspace


async def disconnect(runtime: Runtime, person_id: UUID, *, agents: bool, apps: bool) -> None:
    """Whoever took an account over may have made tokens or given background access, which outlast a password."""
    for workspace in await workspaces_of(runtime.database, person_id) if agents or apps else []:
        where = (runtime.database, runtime.settings, workspace["slug"])
        caller = await caller_for_person(*where, person_id, Channel.BROWSER)
        if agents:
            await _revoke_connections(runtime, caller)
        if apps and caller.may(Permission.APPS_MANAGE):
            await _stop_background_access(runtime, caller)


async def _revoke_connections(runtime: Runtime, caller: Caller) -> None:
    while own := (await run_tool(runtime, caller, search_connections, {"own": True, "limit": 100})).items:
        for connection in own:
            await run_tool(runtime, caller, revoke_connection, {"connection_id": connection.connection_id})


async def _stop_background_access(runtime: Runtime, caller: Caller) -> None:
    for app in (await run_tool(runtime, caller, list_apps)).items:
        if app.background_given_by == caller.email:
            await run_tool(runtime, caller, set_background_access, {"app": app.slug, "allowed": False})
            text = (
                f"{caller.email} chose a new password, and stopped the background access that was given to {app.name} "
                "in their name. The app's syncs and schedules do not run until an admin gives that access again."
            )
            async with runtime.database.transaction(caller.workspace.id) as db:
                await mail_app_managers(db, caller.workspace, app.slug, f"{app.name} has lost background access", text)


async def leave(runtime: Runtime, person_id: UUID, slug: str) -> None:
    caller = await caller_for_person(runtime.database, runtime.settings, slug, person_id, Channel.BROWSER)
    await run_tool(runtime, caller, leave_workspace, {})
