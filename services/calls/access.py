"""Whether a caller may make a call, and if not, why."""

from contextlib import nullcontext
from dataclasses import replace

from services.base.refusals import InsufficientScope, InvalidInput, NotPermitted, Refusal, TooLarge
from services.db.transaction import Transaction
from services.identity.app_refusals import why_app_lacks
from services.identity.caller import Caller
from services.identity.permissions import WRITE_PERMISSIONS, permission_labels
from services.identity.roles import load_roles, role_label
from services.tools.runtime import Runtime
from services.tools.tool import Tool


def may_call(caller: Caller, tool: Tool) -> bool:
    return tool.allows(caller) and _standstill(caller, tool) is None


def lacks_only_scope(caller: Caller, tool: Tool) -> bool:
    return caller.read_only and tool.writes and tool.allows(replace(caller, read_only=False))


async def explain_refusal(runtime: Runtime, caller: Caller, tool: Tool, db: Transaction | None = None) -> NotPermitted:
    """It reads the roles that would do, so pass the transaction if one is open."""
    if reason := tool.withheld_from(caller):
        return NotPermitted(reason)
    if tool.allows(caller):
        return NotPermitted(_standstill(caller, tool) or f"“{tool.title}” cannot be used now.")
    if tool.people_only and not caller.is_person:
        return people_only(caller, tool)
    granted = tool.is_granted_to(caller)
    if not granted and (cause := why_app_lacks(caller, tool.permission)):
        return _lacks(cause, tool)
    if not granted and tool.permission not in caller.role_permissions:
        async with nullcontext(db) if db else runtime.database.transaction(caller.workspace.id) as reading:
            roles = [name for name, held in (await load_roles(reading)).items() if tool.permission in held]
        return NotPermitted(
            f"The role {role_label(caller.role)} may not use “{tool.title}”, which needs the permission "
            f"{permission_labels([tool.permission])}. Roles that may: {', '.join(map(role_label, roles)) or 'none'}. "
            "Ask someone with one of them.",
            next_step=f"{tool.name} needs the permission {tool.permission}.",
            details={"permission": tool.permission, "roles": roles},
        )
    if lacks_only_scope(caller, tool) and caller.app:
        return InsufficientScope(
            f"This app is serving a call that only reads, and “{tool.title}” makes changes.",
            next_step=f'To call {tool.name}, use the token of a tool whose access is "write".',
        )
    if lacks_only_scope(caller, tool):
        return InsufficientScope(
            f"This connection is read-only, and “{tool.title}” makes changes.",
            next_step=f"To call {tool.name}, connect again with write access.",
        )
    if (
        tool.borrows_permission
        and caller.app
        and (caller.in_background or not caller.app_permissions & WRITE_PERMISSIONS)
    ):
        return NotPermitted(f"“{tool.title}” changes records, and this app was given no permission to change any.")
    if tool.borrows_permission:
        return NotPermitted(f"“{tool.title}” changes records, and your role may change none.")
    return _lacks(f"This connection was not given the permission {permission_labels([tool.permission])}", tool)


def _lacks(cause: str, tool: Tool) -> NotPermitted:
    return NotPermitted(
        f"{cause}.",
        next_step=f"{tool.name} needs the permission {tool.permission}.",
        details={"permission": tool.permission},
    )


def people_only(caller: Caller, tool: Tool) -> NotPermitted:
    return NotPermitted(
        f"“{tool.title}” is for people only.",
        next_step=f"Do not call {tool.name}. Ask the user to do it in a browser, at {page_of(caller, tool)}.",
    )


def require_read(tool: Tool) -> None:
    """Clients let readTool run without asking their user, so nothing may be changed through it."""
    if tool.writes:
        raise InvalidInput.at("name", f"“{tool.title}” makes changes.", next_step="Call it with runTool, not readTool.")


def attach_schema(refusal: Refusal, tool: Tool) -> None:
    """Whoever reached a tool through an executor has not been shown its schema."""
    if isinstance(refusal, InvalidInput) and not isinstance(refusal, TooLarge):
        refusal.input_schema = tool.input_schema


def page_of(caller: Caller, tool: Tool) -> str:
    return caller.workspace.address + tool.page


def _standstill(caller: Caller, tool: Tool) -> str | None:
    # A suspended business can still read and take away its own books, and shut out whoever should not.
    if caller.workspace.suspended and (tool.writes or tool.app) and not tool.while_suspended:
        return "This workspace is suspended: it can be read but not changed. Contact the operator of this service."
    if caller.workspace.agents_paused and caller.is_agent:
        return "Agents and apps are paused in this workspace. Ask an owner or admin to resume them."
    return None
