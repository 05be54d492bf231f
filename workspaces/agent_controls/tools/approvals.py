"""The inbox of held calls, and deciding them."""

import math
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field
from sqlalchemy import literal_column
from sqlmodel import col, func, not_, select
from sqlmodel.sql.expression import SelectOfScalar

from services.audit.effects import Effect
from services.audit.record import OK
from services.base import clock
from services.base.ids import hide_secrets
from services.base.jsonio import loads
from services.base.refusals import Conflict, InvalidInput, NotPermitted
from services.billing.app_names import app_names
from services.calls.approved import RUN_JOB, asker_of
from services.calls.binding import Difference
from services.calls.entries import HIDDEN
from services.calls.models import WITHOUT_TEXTS, HeldCall
from services.calls.statuses import APPROVED, PENDING, REJECTED, approval_url, outcome_of, rejected_until, status_of
from services.db.paging import cut_page, read_cursor
from services.identity.caller import app_person_id
from services.identity.narrowing import last_narrowed
from services.identity.permissions import Permission, module_of, permission_labels
from services.outbox.queue import enqueue
from services.tools.context import Context, not_found
from services.tools.fields import Args, Line, Notice, Page, Paging, View
from services.tools.inspection import Proposal
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.audit.entries import EffectView

PART_SIZE = 200
# For an app that now acts with less than the call needed, such as for another person.
_ONLY_ITS_FATE: dict[str, Any] = {
    "person": "",
    "reasons": [],
    "effects": [],
    **dict.fromkeys(("decided_by", "lifted_by", "note", "outcome_message")),
}


class ApprovalId(Args):
    approval_id: UUID


class GetApproval(ApprovalId):
    part: int = Field(1, ge=1, description="A long call's effects and records come in parts. See `parts`.")


class Decide(ApprovalId):
    decision: Literal["approve", "reject"]
    note: Annotated[Line | None, renamed("note", to="notes")] = Field(None, description="Passed on to the agent.")


class SearchApprovals(Paging):
    decided: bool = Field(False, description="True lists those that no longer wait.")


class Conversion(View):
    currency: str
    amount: Decimal
    rate: Decimal | None


class HeldEffect(EffectView):
    foreign: Conversion | None = Field(None, description="What the amount was converted from.")
    terms: str | None = Field(description="What else is being agreed to, such as the bank account paid.")


class ApprovalView(View):
    approval_id: UUID
    url: str
    tool: str
    title: str
    app: str | None = Field(description="The app that the tool belongs to.")
    person: str
    through: str | None
    held_at: datetime
    expires_at: datetime
    reasons: list[str]
    effects: list[HeldEffect]
    status: Literal["pending", "approved", "rejected", "expired", "withdrawn"]
    decided_by: str | None
    decided_at: datetime | None
    note: str | None
    rejected_until: datetime | None = Field(description="Until then, no call with the same effect runs unasked.")
    lifted_by: str | None = Field(description="Who ended the rejection early.")
    outcome: str | None = Field(description='Once run or withdrawn: "ok", or the code of the refusal.')
    outcome_message: Notice | None
    run_call_id: UUID | None


class ApprovalInFull(ApprovalView):
    part: int = 1
    parts: int = Field(1, description="How many parts its effects and records come in.")
    effect_count: int = 0
    record_count: int = Field(0, description="For a person: the records in all parts of the proposal.")
    arguments: dict[str, Any] | None
    result: dict[str, Any] | None = Field(description="The tool's own result, once it has run.")
    cannot_run: str | None = Field(None, description="Why a call that waits cannot be approved at present.")
    proposal: Proposal | None = Field(None, description="For a person: all that it would write, or has written.")
    differences: list[Difference] = Field(default_factory=list, description="For a person: why it was not run.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    varies_by_role=True,
    for_every_app=True,
    synonyms="pending held waiting request status approved rejected",
)
async def get_approval(ctx: Context, args: GetApproval) -> ApprovalInFull:
    """See where a call that was refused with approval_required stands: waiting, rejected, or approved and run, with
    its result. Only a person can approve it, at its url. Ask the user before you look again. For a long plan, ask
    only for the fields status, outcome and result.

    Example: getApproval({"approval_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    held = await ctx.db.get(HeldCall, args.approval_id)
    if held is None or not (_may_see(ctx, held) or _may_learn_fate(ctx, held)):
        raise not_found("approval", args.approval_id)
    [view] = await _views(ctx, [held])
    if not _may_see(ctx, held):
        return ApprovalInFull(**dict(view) | (_ONLY_ITS_FATE if ctx.caller.app else {}), arguments=None, result=None)
    # What the call was given and gave back is in the trail, without its secrets and files.
    rows = await ctx.db.fetch(
        "SELECT id, arguments, result FROM audit_details WHERE id IN ($1, $2)", held.id, held.run_call_id
    )
    arguments = next((loads(row["arguments"]) for row in rows if row["id"] == held.id), None)
    result = next((loads(row["result"]) for row in rows if row["id"] != held.id), None)
    if view.app and held.request:  # They are all that its approver is shown, and the trail does not keep long ones.
        arguments = loads(hide_secrets(held.request.encode()))["arguments"]
    if isinstance(arguments, str):  # A client may send them as a string of JSON. Those with a secret are not kept.
        arguments = None if arguments == HIDDEN else loads(arguments)
    shown = held.outcome == OK and await _may_see_result(ctx, held)
    full = ApprovalInFull(**dict(view), arguments=arguments, result=result if shown else None)
    full.cannot_run = await _why_it_cannot_run(ctx, held) if view.status == PENDING else None
    # The rows that a call touches can hold more than its agent may read.
    if ctx.caller.is_person:
        full.proposal = Proposal.model_validate(loads(held.proposal)) if held.proposal else None
        full.differences = [Difference(**each) for each in loads(held.differences or "[]")]
    return _part_of(full, args.part)


def _part_of(full: ApprovalInFull, part: int) -> ApprovalInFull:
    records = full.proposal.records if full.proposal else []
    full.effect_count, full.record_count = len(full.effects), len(records)
    full.parts = max(1, math.ceil(max(full.effect_count, full.record_count) / PART_SIZE))
    if part > full.parts:
        raise InvalidInput.at("part", f"This has only {full.parts} part{'s' * (full.parts > 1)}.")
    wanted = slice((part - 1) * PART_SIZE, part * PART_SIZE)
    full.part, full.effects = part, full.effects[wanted]
    if full.proposal:
        full.proposal.records = records[wanted]
    return full


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    people_only=True,
    page="/approvals",
    synonyms="pending held waiting requests inbox",
)
async def search_approvals(ctx: Context, args: SearchApprovals) -> Page[ApprovalView]:
    """List the held calls that your role may decide, newest first.

    Example: searchApprovals({})
    """
    query = _inbox(ctx, decided=args.decided).options(*WITHOUT_TEXTS)
    if after := read_cursor(args.cursor, UUID):
        query = query.where(HeldCall.id < after)
    found = await ctx.db.all(query.order_by(col(HeldCall.id).desc()).limit(args.limit + 1))
    page, cursor = cut_page(found, args.limit, lambda held: held.id)
    return Page[ApprovalView](items=await _views(ctx, list(page)), next_cursor=cursor)


@tool(
    Permission.WORKSPACE_READ,
    Kind.FINALISE,
    people_only=True,
    page="/approvals",
    synonyms="approve reject allow deny pending held agent request",
)
async def decide_approval(ctx: Context, args: Decide) -> ApprovalView:
    """Approve or reject a held call. You MUST hold every permission that it uses. Once approved it runs as its own
    caller, unless anything differs from what was shown. For 30 days after a rejection, no agent's call with the same
    effect runs unasked.

    Example: decideApproval({"approval_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "decision": "approve"})
    """
    held = await _to_decide(ctx, args.approval_id)
    if (status := status_of(held)) != PENDING:
        raise Conflict(f"This no longer waits: it is {status}.")
    if args.decision == "approve" and (reason := await _why_it_cannot_run(ctx, held)):
        raise Conflict(f"This cannot run now, so it was not approved and still waits. {reason}")
    held.status = APPROVED if args.decision == "approve" else REJECTED
    held.decided_by, held.decided_at, held.note = ctx.caller.person_id, clock.now(), args.note or None
    if held.status == APPROVED:
        # The page runs it at once. The job is for when that does not happen.
        await enqueue(ctx.db, RUN_JOB, {"approval_id": held.id}, timedelta(seconds=2))
    [view] = await _views(ctx, [held])
    ctx.record(Effect(f"approval.{held.status}", held.id, f"{held.status} a held call: {view.title.lower()}"))
    return view


@tool(Permission.WORKSPACE_READ, Kind.UPDATE, people_only=True, page="/approvals", synonyms="unblock rejected request")
async def lift_rejection(ctx: Context, args: ApprovalId) -> ApprovalView:
    """End a rejection early, so that agents may ask for the same thing again, or do it within their limits. The
    rejected call itself does not run. You MUST hold every permission that it used.

    Example: liftRejection({"approval_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    held = await _to_decide(ctx, args.approval_id)
    if rejected_until(held) is None:
        raise Conflict("There is no rejection in force on this call.")
    held.lifted_by, held.lifted_at = ctx.caller.person_id, clock.now()
    [view] = await _views(ctx, [held])
    ctx.record(Effect("approval.lifted", held.id, f"lifted the rejection of a held call: {view.title.lower()}"))
    return view


async def _to_decide(ctx: Context, approval_id: UUID) -> HeldCall:
    held = await ctx.load(HeldCall, approval_id, "approval", lock=True)
    if lacking := [permission for permission in held.permissions if not ctx.caller.may(permission)]:
        raise NotPermitted(
            f"Deciding this needs the permission {permission_labels(lacking[:1])}. Ask someone who has it.",
            next_step=f"That permission is {lacking[0]}.",
        )
    return held


async def _why_it_cannot_run(ctx: Context, held: HeldCall) -> str | None:
    asker = await asker_of(ctx.db, ctx.runtime, ctx.workspace, held)
    return asker if isinstance(asker, str) else None


async def count_waiting(ctx: Context) -> int:
    """How many held calls the caller's role may decide."""
    return await ctx.db.first(select(func.count()).select_from(_inbox(ctx, decided=False).subquery())) or 0


def _inbox(ctx: Context, *, decided: bool) -> SelectOfScalar[HeldCall]:
    # In the statement's text, so that its one plan is made knowing how few are pending.
    waits = (col(HeldCall.status) == literal_column(f"'{PENDING}'")) & (col(HeldCall.expires_at) > clock.now())
    allowed = col(HeldCall.permissions).op("<@")([str(permission) for permission in ctx.caller.role_permissions])
    return select(HeldCall).where(not_(waits) if decided else waits, allowed)


def _may_see(ctx: Context, held: HeldCall) -> bool:
    return (ctx.caller.is_person or _is_own(ctx, held)) and all(map(ctx.caller.may, held.permissions))


def _may_learn_fate(ctx: Context, held: HeldCall) -> bool:
    """Uninstalling takes an app's permissions from everyone, but why a call to it was never sent is no secret."""
    if ctx.caller.app:
        return _is_own(ctx, held)
    never_sent = held.outcome is not None and held.run_call_id is None
    concerned = _is_own(ctx, held) or (ctx.caller.is_person and ctx.caller.may(Permission.APPS_MANAGE))
    return never_sent and concerned and all(module_of(permission) == "app" for permission in held.permissions)


def _is_own(ctx: Context, held: HeldCall) -> bool:
    return held.app == ctx.caller.app if ctx.caller.app else held.person_id == ctx.caller.person_id


async def _may_see_result(ctx: Context, held: HeldCall) -> bool:
    """It holds whatever its own connection may see, which can be more than the permissions that the call needed."""
    caller = ctx.caller
    is_theirs = held.person_id == caller.person_id or caller.is_own_background
    # For an app, the grant that the call had says how wide it was.
    is_as_wide = caller.app or caller.connection_id == held.connection_id or caller.modules is None
    if not (is_theirs and is_as_wide and all(map(caller.may, held.app_grant or ()))):
        return False
    return (held.decided_at or held.created_at) > await last_narrowed(ctx.db, caller)


def _through(ctx: Context, held: HeldCall, apps: dict[str, str], names: dict[UUID | None, str]) -> str | None:
    if held.app is None:
        return names.get(held.connection_id)
    return "its background access" if held.person_id == app_person_id(ctx.workspace.id, held.app) else apps[held.app]


async def _views(ctx: Context, calls: list[HeldCall]) -> list[ApprovalView]:
    rows = await ctx.db.fetch(
        """SELECT id, email FROM known_people WHERE id = ANY ($1)
           UNION ALL SELECT id, name FROM connections WHERE id = ANY ($2)""",
        [person for held in calls for person in (held.person_id, held.decided_by, held.lifted_by)],
        [held.connection_id for held in calls],
    )
    names = {row[0]: row[1] for row in rows}
    apps = await app_names(ctx.db, {held.app for held in calls if held.app})
    tools = {held.tool: await ctx.runtime.find_tool(ctx.workspace, held.tool) for held in calls}
    return [
        ApprovalView(
            **held.model_dump(exclude={"status", "effects", "decided_by", "lifted_by", "app", "outcome_message"}),
            outcome_message=outcome_of(held),
            approval_id=held.id,
            url=approval_url(ctx.workspace, held.id),
            title=found.title if (found := tools[held.tool]) else held.tool,
            app=found.app if found else None,
            person=names[held.person_id],
            through=_through(ctx, held, apps, names),
            held_at=held.created_at,
            effects=loads(held.effects or "[]"),
            status=status_of(held),
            decided_by=names.get(held.decided_by),
            rejected_until=rejected_until(held),
            lifted_by=names.get(held.lifted_by),
        )
        for held in calls
    ]
