"""Inviting someone, and the mail that tells them."""

from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

from services.accounts.links import make_link, show_unsent_link
from services.accounts.people import find_account
from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, FieldError, RateLimited
from services.billing.plans import require_seat
from services.identity.models import Invitation
from services.identity.permissions import Permission
from services.identity.roles import role_label
from services.outbox.mail import Mail
from services.tools.context import Context
from services.tools.fields import Args, NoArgs, Page, View
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.mail.deliveries import Deliveries, deliveries_by_record, deliveries_of, withdraw_mail
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import MailKind, Message, queue_mail
from workspaces.mail.sending import Withdrawn, adopt_job, send_queued
from workspaces.team.authority import take_turn
from workspaces.team.joining import find_offer
from workspaces.team.tools.members import Address, RoleName, member_with

INVITATION_JOB = "invitation"
INVITATION_MAIL = MailKind("invitation", INVITATION_JOB, "/settings/team", Permission.MEMBERS_MANAGE)
# Stands in a queued mail for the link, which is made only as the mail is sent.
_LINK = "[the link to join]"
_WITHDRAWN = "The invitation was withdrawn, answered or replaced before the email went out."
LIFETIME = timedelta(days=7)
MOST_IN_A_DAY = 100


class InviteMember(Args):
    email: Address
    role: RoleName


class WhichInvitation(Args):
    invitation_id: UUID


class InvitationView(View):
    invitation_id: UUID
    email: str
    role: str
    expires_at: datetime
    expired: bool
    deliveries: Deliveries


@tool(
    Permission.MEMBERS_MANAGE,
    Kind.SEND,
    people_only=True,
    page="/settings/team",
    synonyms="add new user colleague employee staff accountant bookkeeper team access",
)
async def invite_member(ctx: Context, args: InviteMember) -> InvitationView:
    """Email someone an invitation that lasts 7 days, in place of any earlier one. You must hold all that the role
    holds.

    Example: inviteMember({"email": "books@acme.example", "role": "bookkeeper"})
    """
    authority = await take_turn(ctx)
    authority.require_role(args.role, f"give the role {args.role}")
    if await member_with(ctx, args.email):
        already = f"{args.email} is a member already."
        raise Conflict(already, fields=[FieldError("email", already)])
    if earlier := await ctx.db.fetchrow(
        "UPDATE invitations SET closed_at = now() WHERE email = $1 AND closed_at IS NULL RETURNING id, role", args.email
    ):
        role = earlier["role"]
        authority.require(authority.roles.get(role, ()), f"replace an invitation to the role {role_label(role)}")
        await withdraw_mail(ctx.db, [earlier["id"]], _WITHDRAWN)
    [[today, still_open]] = await ctx.db.fetch(
        """SELECT count(*) FILTER (WHERE created_at > now() - interval '1 day'),
                  count(*) FILTER (WHERE closed_at IS NULL AND expires_at > now()) FROM invitations"""
    )
    if today >= MOST_IN_A_DAY:
        raise RateLimited(f"A workspace can send {MOST_IN_A_DAY} invitations a day. Send the rest tomorrow.")
    await require_seat(ctx.db, invited=still_open)
    invitation = Invitation(
        workspace_id=ctx.workspace.id,
        email=args.email,
        role=args.role,
        invited_by=ctx.caller.person_id,
        expires_at=clock.now() + LIFETIME,
    )
    await ctx.db.add(invitation)
    message = _message(args.email, ctx.caller.email, ctx.workspace.name, args.role)
    await queue_mail(ctx, INVITATION_MAIL, invitation.id, message)
    ctx.record(Effect("invitation.sent", invitation.id, f"invited {args.email} as {args.role}"))
    return _view(invitation, await deliveries_of(ctx.db, invitation.id))


@tool(Permission.MEMBERS_MANAGE, Kind.READ, synonyms="pending invites users")
async def list_invitations(ctx: Context, args: NoArgs) -> Page[InvitationView]:
    """List the invitations that nobody has answered.

    Example: listInvitations({})
    """
    rows = await ctx.db.fetch("SELECT * FROM invitations WHERE closed_at IS NULL ORDER BY id DESC")
    deliveries = await deliveries_by_record(ctx.db, [row["id"] for row in rows])
    return Page[InvitationView](items=[_view(Invitation(**row), deliveries[row["id"]]) for row in rows])


@tool(Permission.MEMBERS_MANAGE, Kind.DESTROY, people_only=True, page="/settings/team", synonyms="cancel invite")
async def revoke_invitation(ctx: Context, args: WhichInvitation) -> InvitationView:
    """Withdraw an invitation.

    Example: revokeInvitation({"invitation_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    authority = await take_turn(ctx)
    invitation = await ctx.load(Invitation, args.invitation_id, "invitation")
    if invitation.closed_at:
        raise Conflict(f"The invitation to {invitation.email} was already answered or withdrawn.")
    authority.require_role(invitation.role, f"withdraw an invitation to the role {invitation.role}")
    invitation.closed_at = clock.now()
    await withdraw_mail(ctx.db, [invitation.id], _WITHDRAWN)
    ctx.record(Effect("invitation.revoked", invitation.id, f"withdrew the invitation to {invitation.email}"))
    return _view(invitation, await deliveries_of(ctx.db, invitation.id))


async def send_invitation(runtime: Runtime, job: Job) -> None:
    # A job that an earlier release queued names the invitation, and has no mail of its own yet.
    if email := job.payload.get("email"):
        if not (offer := await find_offer(runtime.database, email, UUID(job.payload["invitation_id"]))):
            return
        async with runtime.database.transaction(job.workspace_id) as db:
            message = _message(email, offer.inviter, offer.workspace, offer.role)
            await adopt_job(db, job, INVITATION_MAIL, offer.id, message)

    async def compose(stored: OutgoingMail, mail: Mail) -> Mail:
        [address] = mail.to
        if not await find_offer(runtime.database, address, stored.record_id):
            raise Withdrawn(_WITHDRAWN)
        path = f"/invitations/{stored.record_id}"
        # For a newcomer the same link confirms their address. It is never shown to whoever invited them.
        if await find_account(runtime.database, address):
            link = runtime.settings.url + path
        else:
            # The token stops working once they have an account, and the link then leads by its query.
            link = f"{await make_link(runtime, address, path, LIFETIME)}?invitation={stored.record_id}"
        show_unsent_link(runtime, address, link)
        before, _, after = mail.text.rpartition(_LINK)
        return replace(mail, text=before + link + after)

    await send_queued(runtime, job, INVITATION_MAIL, compose)


def _message(email: str, inviter: str, workspace: str, role: str) -> Message:
    text = (
        f"{inviter} has invited you to join {' '.join(workspace.split())} on Tradehall, with the role {role}.\n\n"
        f"{_LINK}\n\nThe invitation lasts {LIFETIME.days} days. If you did not expect it, ignore it.\n"
    )
    return Message(to=[email], subject=f"Join {workspace} on Tradehall", text=text, reply_to=inviter)


def _view(invitation: Invitation, deliveries: Deliveries) -> InvitationView:
    expired = invitation.expires_at <= clock.now()
    return InvitationView(
        invitation_id=invitation.id, expired=expired, deliveries=deliveries, **invitation.model_dump()
    )
