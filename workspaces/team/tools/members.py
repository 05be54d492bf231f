"""Who is in the workspace, and in what role."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from services.audit.effects import Effect
from services.base.refusals import Conflict, NotFound
from services.identity.members import remove_membership, set_membership
from services.identity.permissions import Permission
from services.identity.roles import OWNER
from services.tools.context import Context
from services.tools.fields import Args, Email, NoArgs, Page, View
from services.tools.tool import Kind, tool
from workspaces.team.authority import take_turn

Address = Annotated[Email, AfterValidator(str.lower)]
RoleName = Annotated[str, Field(max_length=40)]
_MEMBERS = """SELECT m.person_id, p.email, p.name, m.role, m.created_at AS joined_at
              FROM memberships m JOIN people p ON p.id = m.person_id WHERE m.removed_at IS NULL"""


class WhichMember(Args):
    member: Address = Field(description="Their email address.")


class ChangeMemberRole(WhichMember):
    role: RoleName


class MemberView(View):
    person_id: UUID
    email: str
    name: str
    role: str
    joined_at: datetime


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="users team staff colleagues employees")
async def list_members(ctx: Context, args: NoArgs) -> Page[MemberView]:
    """List everyone in this workspace with their email address and role, such as to find who can approve something.
    Only a person in a browser can invite people or change roles.

    Example: listMembers({})
    """
    rows = await ctx.db.fetch(f"{_MEMBERS} ORDER BY fold(coalesce(nullif(p.name, ''), p.email))")
    return Page[MemberView](items=[MemberView(**row) for row in rows])


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/team",
    synonyms="user permissions access promote admin",
)
async def change_member_role(ctx: Context, args: ChangeMemberRole) -> MemberView:
    """Give a member another role. It binds their agents too, from the next call. You must hold all that both the
    old role and the new one hold.

    Example: changeMemberRole({"member": "books@acme.example", "role": "finance"})
    """
    authority = await take_turn(ctx)
    member = await _find(ctx, args.member)
    authority.require_role(member.role, f"change the role of {member.email}")
    authority.require_role(args.role, f"give the role {args.role}")
    return await _move(ctx, member, args.role)


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/settings/team",
    while_suspended=True,
    synonyms="delete user employee staff access",
)
async def remove_member(ctx: Context, args: WhichMember) -> MemberView:
    """Remove someone from the workspace, and revoke all their connections and tokens. What they did stays in the
    audit trail.

    Example: removeMember({"member": "books@acme.example"})
    """
    authority = await take_turn(ctx)
    member = await _find(ctx, args.member)
    authority.require_role(member.role, f"remove {member.email}")
    return await _remove(ctx, member, f"removed {member.email} from the workspace")


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    people_only=True,
    page="/settings/team",
    while_suspended=True,
    synonyms="quit",
)
async def leave_workspace(ctx: Context, args: NoArgs) -> MemberView:
    """Leave this workspace, which revokes your connections and tokens. Its last owner cannot leave.

    Example: leaveWorkspace({})
    """
    await take_turn(ctx)
    return await _remove(ctx, await _find(ctx, ctx.caller.email), "left the workspace")


@tool(Permission.WORKSPACE_OWN, Kind.FINALISE, people_only=True, page="/settings/team", synonyms="new owner")
async def transfer_ownership(ctx: Context, args: WhichMember) -> MemberView:
    """Make another member the owner, and become an admin. To share ownership instead, use changeMemberRole.

    Example: transferOwnership({"member": "director@acme.example"})
    """
    await take_turn(ctx)
    member = await _find(ctx, args.member)
    if member.person_id == ctx.caller.person_id:
        raise Conflict("You are an owner already. Choose another member.")
    owner = await _move(ctx, member, OWNER)
    await _move(ctx, await _find(ctx, ctx.caller.email), "admin")
    return owner


async def member_with(ctx: Context, email: str) -> MemberView | None:
    row = await ctx.db.fetchrow(f"{_MEMBERS} AND p.email = $1", email)
    return MemberView(**row) if row else None


async def _find(ctx: Context, email: str) -> MemberView:
    if member := await member_with(ctx, email):
        return member
    raise NotFound(f"{email} is not a member of this workspace.")


async def _move(ctx: Context, member: MemberView, role: str) -> MemberView:
    if role != member.role:
        await set_membership(ctx.db, member.person_id, role)
        summary = f"changed the role of {member.email} from {member.role} to {role}"
        ctx.record(Effect("member.role_changed", member.person_id, summary))
    return member.model_copy(update={"role": role})


async def _remove(ctx: Context, member: MemberView, summary: str) -> MemberView:
    await remove_membership(ctx.db, member.person_id)
    # Or someone could invite another address of their own, and walk back in.
    await ctx.db.execute(
        "UPDATE invitations SET closed_at = now() WHERE closed_at IS NULL AND (invited_by = $1 OR email = $2)",
        member.person_id,
        member.email,
    )
    ctx.record(Effect("member.removed", member.person_id, summary))
    return member
