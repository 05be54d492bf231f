"""A workspace's own roles, and which apps the built-in ones may use."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from services.audit.effects import Effect
from services.base.refusals import Conflict, FieldError, InvalidInput, NotFound
from services.identity.models import Role
from services.identity.narrowing import note_loss
from services.identity.permissions import Permission
from services.identity.roles import BUILT_IN_ROLES, EVERY_MEMBER, permissions_of, role_label
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, Page, View
from services.tools.tool import Kind, tool
from workspaces.team.authority import authority_of, is_for_an_app, take_turn
from workspaces.team.tools.members import RoleName

MOST_CUSTOM_ROLES = 50
_DESCRIPTIONS = {
    "owner": "Everything, including handing the workspace over",
    "admin": "Everything but handing the workspace over",
    "finance": "Drafts, approves, sends and pays; keeps the ledger",
    "bookkeeper": "Drafts and reconciles, but does not approve or pay",
    "sales": "Contacts, deals, quotes and draft invoices",
    "warehouse": "Items, stock and purchase orders",
    "billing_admin": "Plan, credits and usage, and no business data",
    "viewer": "Reads the business's records and changes nothing",
}


def _role_name(text: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name := "_".join(text.lower().replace("-", " ").split())):
        raise ValueError("Use the letters a to z, digits and spaces, starting with a letter.")
    if name == "new":
        raise ValueError("Choose another name.")
    return name


def _grantable(permission: str) -> str:
    if permission == Permission.WORKSPACE_OWN:
        raise ValueError("Only the owner role holds this. Make the person an owner instead.")
    if permission not in frozenset(Permission) and not re.fullmatch(r"app\.[\w-]{1,60}\.(read|write)", permission):
        raise ValueError(f"There is no permission {permission[:60]!r}.")
    return permission


Permissions = Annotated[list[Annotated[str, AfterValidator(_grantable)]], Field(max_length=500)]


class CreateRole(Args):
    name: Annotated[RoleName, AfterValidator(_role_name)]
    description: Line = ""
    permissions: Permissions


class WhichRole(Args):
    name: RoleName


class UpdateRole(WhichRole):
    description: Line | None = None
    permissions: Permissions | None = Field(None, description="All of them. For a built-in role, only those of apps.")


class RoleView(View):
    name: str
    description: str
    built_in: bool
    permissions: list[str]
    members: int
    # Whether the caller may give this role, change it, and manage those who have it.
    within_reach: bool


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="user permissions access rights")
async def list_roles(ctx: Context, args: NoArgs) -> Page[RoleView]:
    """List the roles with their permissions.

    Example: listRoles({})
    """
    return Page[RoleView](items=list((await _views(ctx)).values()))


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.CREATE,
    people_only=True,
    page="/settings/roles",
    synonyms="custom user permissions access rights",
)
async def create_role(ctx: Context, args: CreateRole) -> RoleView:
    """Add a role, out of permissions that you hold.

    Example: createRole({"name": "credit_control", "permissions": ["contacts.read", "invoices.read", "invoices.send"]})
    """
    authority = await take_turn(ctx)
    if args.name in authority.roles:
        taken = f"There is a role {role_label(args.name)} already."
        raise Conflict(taken, fields=[FieldError("name", taken)])
    if len(authority.roles) - len(BUILT_IN_ROLES) >= MOST_CUSTOM_ROLES:
        raise Conflict(f"A workspace can have {MOST_CUSTOM_ROLES} roles of its own. Delete one first.")
    authority.require(args.permissions, "make this role")
    stored = sorted(set(args.permissions) - EVERY_MEMBER)
    await ctx.db.add(
        Role(workspace_id=ctx.workspace.id, name=args.name, description=args.description, permissions=stored)
    )
    ctx.record(Effect("role.created", ctx.workspace.id, f"added the role {args.name} with {_listed(stored)}"))
    return (await _views(ctx))[args.name]


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/roles",
    synonyms="edit user permissions access rights",
)
async def update_role(ctx: Context, args: UpdateRole) -> RoleView:
    """Change a role. It binds its members and their agents from the next call. Of a built-in role, only the apps
    that it may use can be changed.

    Example: updateRole({"name": "credit_control", "permissions": ["contacts.read", "invoices.read"]})
    """
    authority = await take_turn(ctx)
    role = await _load(ctx, args.name)
    authority.require_role(role.name, f"change the role {role.name}")
    if role.name in BUILT_IN_ROLES and (args.description or not all(map(is_for_an_app, args.permissions or ()))):
        raise InvalidInput(
            f"The role {role_label(role.name)} is built in, so only its apps can be changed. Make a role of your own "
            "instead."
        )
    if args.description is not None and args.description != role.description:
        role.description = args.description
        ctx.record(Effect("role.described", ctx.workspace.id, f"changed the description of the role {role.name}"))
    if args.permissions is not None:
        authority.require(args.permissions, f"widen the role {role_label(role.name)}")
        before, after = authority.roles[role.name], permissions_of(role.name, args.permissions)
        if before != after:
            await note_loss(ctx.db, before - after, role=role.name)
            role.permissions = sorted(set(args.permissions) - EVERY_MEMBER)
            change = f"gave it {_listed(sorted(after - before))} and took away {_listed(sorted(before - after))}"
            ctx.record(Effect("role.updated", ctx.workspace.id, f"changed the role {role.name}: {change}"))
    return (await _views(ctx))[role.name]


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/settings/roles",
    synonyms="remove user permissions",
)
async def delete_role(ctx: Context, args: WhichRole) -> RoleView:
    """Delete a role that nobody has or is invited to.

    Example: deleteRole({"name": "credit_control"})
    """
    authority = await take_turn(ctx)
    role = await _load(ctx, args.name)
    view = (await _views(ctx))[role.name]
    if view.built_in:
        raise Conflict(f"The role {role_label(role.name)} is built in and cannot be deleted.")
    authority.require_role(role.name, f"delete the role {role.name}")
    invited = await ctx.db.fetchval("SELECT true FROM invitations WHERE role = $1 AND closed_at IS NULL", role.name)
    if view.members or invited:
        raise Conflict(f"Someone has the role {role_label(role.name)} or is invited to it. Give them another first.")
    # Former members' rows stay for the trail, and must name some role.
    await ctx.db.execute("UPDATE memberships SET role = 'viewer' WHERE role = $1", role.name)
    await ctx.db.execute("DELETE FROM roles WHERE name = $1", role.name)
    ctx.record(Effect("role.deleted", ctx.workspace.id, f"deleted the role {role.name}"))
    return view


async def _load(ctx: Context, name: str) -> Role:
    if role := await ctx.db.get(Role, name, lock=True):
        return role
    raise NotFound(f"There is no role {name!r} in this workspace.")


async def _views(ctx: Context) -> dict[str, RoleView]:
    authority = await authority_of(ctx.db, ctx.caller.person_id)
    rows = await ctx.db.fetch(
        """SELECT r.name, r.description, count(m.person_id) AS members FROM roles r
           LEFT JOIN memberships m ON m.role = r.name AND m.removed_at IS NULL GROUP BY r.name, r.description"""
    )
    stored = {row["name"]: row for row in rows}
    return {
        name: RoleView(
            name=name,
            description=_DESCRIPTIONS.get(name) or stored[name]["description"],
            built_in=name in BUILT_IN_ROLES,
            permissions=sorted(permissions),
            members=stored[name]["members"],
            within_reach=authority.covers(name),
        )
        for name, permissions in authority.roles.items()
    }


def _listed(permissions: list[str]) -> str:
    return ", ".join(permissions) or "nothing"
