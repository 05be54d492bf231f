"""The tools with which an app reports usage, and asks how much it may report."""

from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Annotated
from uuid import UUID

from pydantic import Field

from marketplace.calling.directory import find_installed
from marketplace.calling.installed import Installed
from marketplace.calling.turns import Turns
from services.audit.record import write_entry
from services.base.jsonio import dumps
from services.base.refusals import Conflict, InvalidInput, NotPermitted, Overloaded, Refusal
from services.base.suggestions import suggest_or_list
from services.billing.amounts import MAX_CREDITS, to_credits, to_millicredits
from services.billing.budgets import Scope
from services.billing.holds import Payer
from services.billing.ledger import lock_purse, read_purse
from services.billing.meters import Recorded, Report, Room, earlier_report, read_room, record_report
from services.calls.entries import entry_for, refusal_entry
from services.db.transaction import Transaction
from services.identity.caller import Caller
from services.identity.permissions import Permission
from services.tools.call import Call, Outcome
from services.tools.context import Context
from services.tools.fields import Args, NoArgs, Positive, View
from services.tools.outside import OutsideTool
from services.tools.runtime import Runtime
from services.tools.schema import Schema, schema_of
from services.tools.tool import MAX_KEY_LENGTH, Kind, tool
from services.tools.validation import validate

# For one installation on one worker.
MAX_WAITING = 250


class ReportUsage(Args):
    meter: str = Field(max_length=40, description="A key of the manifest's meters.")
    quantity: Annotated[Decimal, Field(le=MAX_CREDITS, decimal_places=3), Positive]
    idempotency_key: str = Field(
        min_length=1,
        max_length=MAX_KEY_LENGTH,
        coerce_numbers_to_str=True,
        description="Names this work, such as order-1042. It is charged once, however late it is repeated.",
    )


class Allowance(View):
    left: Decimal = Field(description="Credits that can be reported now, within the cap, budgets and the balance.")
    cap: Decimal = Field(description="Credits a month.")
    used: Decimal = Field(description="Of the cap, this month.")
    resets_on: date
    free: bool = Field(description="In the sandbox or a trial, usage counts towards the cap and is not charged.")
    trial_ends_at: datetime | None = Field(description="Set during a trial.")


class UsageAllowance(Allowance):
    units_left: dict[str, int] = Field(description="By meter: how many whole units fit.")


class Reported(Allowance):
    charge_id: UUID = Field(description="A refund names this.")
    meter: str
    quantity: Decimal
    credits: Decimal = Field(description="What was charged for this usage, once.")
    repeated: bool = Field(description="The key was used before, so nothing more was charged.")


@tool(Permission.WORKSPACE_READ, Kind.READ, apps_only=True, synonyms="cap meter remaining left credits trial")
async def get_usage_allowance(ctx: Context, args: NoArgs) -> UsageAllowance:
    """See how much usage your app can still report, before it does the work. Nothing is set aside.

    Example: getUsageAllowance({})
    """
    installed = await _installed(ctx.runtime, ctx.caller)
    slug, payer = installed.release.slug, _payer(ctx.caller, installed)
    room = await read_room(ctx.db, await read_purse(ctx.db), slug, payer, free=installed.costs_nothing)
    meters = installed.release.manifest.meters
    units = {key: room.left // to_millicredits(meter.credits) for key, meter in meters.items()}
    return UsageAllowance(units_left=units, **_allowance(room, installed).model_dump())


@dataclass(kw_only=True, eq=False)
class UsageTool(OutsideTool):
    """It has its own transaction and keys, since a report must never wait for approval and its key never expires."""

    @cached_property
    def input_schema(self) -> Schema:
        return schema_of(ReportUsage, "validation")

    @cached_property
    def output_schema(self) -> Schema:
        return schema_of(Reported, "serialization")

    async def invoke(self, runtime: Runtime, call: Call) -> Outcome:
        if call.caller.unprompted:
            raise NotPermitted(
                "A view made this call without asking anyone, so it cannot charge for usage. Nothing was charged.",
                next_step="Report from a tool that writes or has a price, which the person is asked to confirm.",
            )
        installed, turns = await _installed(runtime, call.caller), runtime.part(_report_turns)
        if turns.waiting(installed.id) >= MAX_WAITING:
            raise Overloaded(
                f"This app has {MAX_WAITING} usage reports waiting here. Nothing was charged. Try again in a second.",
                next_step="Keep the same idempotency_key. One report can carry a larger quantity.",
                details={"retry_after": 1},
            )
        async with turns.take(installed.id), runtime.database.transaction(call.caller.workspace.id) as db:
            try:
                result = await _report(db, call, installed)
            except Refusal as refusal:  # Nothing has been written.
                result = refusal
            if isinstance(result, Refusal):
                entry = refusal_entry(call, result)
            else:
                entry = entry_for(call, dumps(result.model_dump()))
                entry.replayed = result.repeated
                entry.millicredits = 0 if result.repeated else to_millicredits(result.credits)
            entry.app = installed.release.slug
            await write_entry(db, entry)
        if isinstance(result, Refusal):
            result.call_id = str(call.id)
            raise result
        meta = {"tradehall/replay_of": result.charge_id} if result.repeated else {}
        return Outcome(call.id, entry.result, result, meta=meta)


report_usage = UsageTool(
    name="reportUsage",
    title="Report usage",
    description=(
        "Charge the workspace for work that your app has done, at a meter's price. Usage that does not fit the monthly "
        "cap or a budget is refused whole, and is never charged later. To ask first, use getUsageAllowance.\n\n"
        'Example: reportUsage({"meter": "order", "quantity": 1, "idempotency_key": "order-1042"})'
    ),
    permission=Permission.WORKSPACE_READ,
    kind=Kind.CREATE,
    apps_only=True,
    while_read_only=True,
    synonyms="meter charge bill metered",
)


def _report_turns(_: Runtime) -> Turns:
    """Each report locks the workspace's account, so two at once would be no quicker than one."""
    return Turns(1)


async def _report(db: Transaction, call: Call, installed: Installed) -> Reported | Refusal:
    args, release = validate(ReportUsage, call.arguments), installed.release
    purse, payer = await lock_purse(db), _payer(call.caller, installed)
    await _require_unchanged(db, installed)
    room = await read_room(db, purse, release.slug, payer, free=installed.costs_nothing)
    # Before the meter is looked up, since an upgrade may have removed it.
    if earlier := await earlier_report(db, release.slug, args.idempotency_key, args.meter, args.quantity):
        return _reported(args, earlier, _allowance(room, installed), repeated=True)
    if (meter := release.manifest.meters.get(args.meter)) is None:
        known = release.manifest.meters and suggest_or_list(args.meter, list(release.manifest.meters), "It declares")
        raise InvalidInput.at("meter", "The installed version of this app has no such meter.", next_step=known or None)
    report = Report(
        id=call.id,
        app=release.slug,
        publisher_id=release.publisher_id,
        meter=args.meter,
        label=meter.label,
        unit_credits=meter.credits,
        quantity=args.quantity,
        key=args.idempotency_key,
    )
    recorded = await record_report(db, call.caller.workspace, purse, report, payer, room)
    if isinstance(recorded, Refusal):
        return recorded
    return _reported(args, recorded, _allowance(room.after(report.millicredits), installed), repeated=False)


async def _installed(runtime: Runtime, caller: Caller) -> Installed:
    installed = await find_installed(runtime, caller.workspace, caller.app or "")
    if installed is None or installed.id != caller.installation_id:
        raise Conflict("This app has been uninstalled or suspended.")
    return installed


async def _require_unchanged(db: Transaction, installed: Installed) -> None:
    """Uninstalling and upgrading lock the account too, so no report is charged on terms that have ended."""
    same = await db.fetchval(
        """SELECT true FROM installations i JOIN apps a ON a.slug = i.app
           WHERE i.id = $1 AND i.version_id = $2 AND a.suspended_reason IS NULL""",
        installed.id,
        installed.release.id,
    )
    if not same:
        raise Conflict(
            "This app was upgraded, uninstalled or suspended while the report waited. Nothing was charged.",
            next_step="Send it again with the same idempotency_key.",
            details={"retry_after": 1},
        )


def _payer(caller: Caller, installed: Installed) -> Payer:
    """What a member or their agent sets off counts against their budgets. Background work is nobody's."""
    subjects = [Scope.WORKSPACE.of(), Scope.APP.of(installed.release.slug)]
    if caller.connection_id:
        subjects.append(Scope.CONNECTION.of(caller.connection_id))
    if not caller.in_background:
        subjects.append(Scope.MEMBER.of(caller.person_id))
    return Payer(caller.person_id, caller.connection_id, subjects)


def _allowance(room: Room, installed: Installed) -> Allowance:
    cap = room.cap
    return Allowance(
        left=to_credits(room.left),
        cap=to_credits(cap.limit),
        used=to_credits(cap.used),
        resets_on=cap.resets_on,
        free=cap.free,
        trial_ends_at=installed.trial_ends_at if cap.free else None,
    )


def _reported(args: ReportUsage, recorded: Recorded, allowance: Allowance, *, repeated: bool) -> Reported:
    return Reported(
        charge_id=recorded.id,
        meter=args.meter,
        quantity=args.quantity,
        credits=to_credits(recorded.charged),
        repeated=repeated,
        **allowance.model_dump(),
    )
