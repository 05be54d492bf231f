"""What a person does to their place in a workspace from outside it: revoking their connections, and leaving."""

from uuid import UUID

from marketplace.installing.tools import list_apps, set_background_access
from services.calls.pipeline import run_tool
from services.identity.authenticate import caller_for_person
from services.identity.caller import Channel
from services.identity.members import workspaces_of
from services.identity.permissions import Permission
from services.tools.runtime import Runtime
from workspaces.connections.tools.oversight import revoke_connection, search_connections
from workspaces.team.tools.members import leave_workspace


async def disconnect_everything(runtime: Runtime, person_id: UUID) -> None:
    """Whoever took an account over may have made tokens or given background access, which outlast a password."""
    for workspace in await workspaces_of(runtime.database, person_id):
        where = (runtime.database, runtime.settings, workspace["slug"])
        caller = await caller_for_person(*where, person_id, Channel.BROWSER)
        while own := (await run_tool(runtime, caller, search_connections, {"own": True, "limit": 100})).items:
            for connection in own:
                await run_tool(runtime, caller, revoke_connection, {"connection_id": connection.connection_id})
        if caller.may(Permission.APPS_MANAGE):
            for app in (await run_tool(runtime, caller, list_apps)).items:
                if app.background_given_by == caller.email:
                    await run_tool(runtime, caller, set_background_access, {"app": app.slug, "allowed": False})


async def leave(runtime: Runtime, person_id: UUID, slug: str) -> None:
    caller = await caller_for_person(runtime.database, runtime.settings, slug, person_id, Channel.BROWSER)
    await run_tool(runtime, caller, leave_workspace, {})
