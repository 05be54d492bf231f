from pydantic import Field

from services.db.conditions import Conditions
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.audit.entries import AuditItem, only_writes, read_entries
from workspaces.billing.tools.balance import CreditOutlook, examine_credits
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import Side
from workspaces.ledger.totals import balances_at
from workspaces.overview.tools.briefing import Matter, get_briefing
from workspaces.overview.tools.summary import MonthEnd, month_ends
from workspaces.reports.tools.ageing import Ages, ages_now
from workspaces.stock.tools.undispatched import UndispatchedCost, undispatched

_RECENT = 5
_USED = """SELECT FROM connections c WHERE (channel = 'oauth' OR channel = 'token' AND
           (SELECT id FROM audit_entries WHERE connection_id = c.id ORDER BY id LIMIT 1) IS NOT NULL)"""
# Each first step, who can take it, and how to tell that it has been taken.
_STEPS = {
    "company": (Permission.WORKSPACE_MANAGE, "SELECT FROM companies WHERE street <> '' AND city <> ''"),
    "contact": (Permission.CONTACTS_WRITE, "SELECT FROM contacts"),
    "invoice": (
        Permission.INVOICES_APPROVE,
        "SELECT FROM number_series WHERE kind = 'sales_invoice' AND last >= first",
    ),
    "agent": (
        Permission.CONNECTIONS_OWN,
        # Those that still work are tried first, as there are few of them.
        f"""{_USED} AND $2 AND revoked_at IS NULL UNION ALL {_USED} AND $2
            UNION ALL {_USED} AND NOT $2 AND person_id = $1""",
    ),
}
_TAKEN = "SELECT " + ", ".join(f"EXISTS ({test}) AS {step}" for step, (_, test) in _STEPS.items())


class Standing(View):
    months: list[MonthEnd] = Field(description="The last twelve, this one up to today.")
    payable: Ages
    undispatched_cost: UndispatchedCost


class Dashboard(View):
    steps: dict[str, bool] = Field(description="The first steps that your role can take, and whether each is done.")
    matters: list[Matter]
    summary: Standing | None
    receivable: Ages | None
    credits: CreditOutlook | None = Field(description="For a role that sees the billing but not the books.")
    recent: list[AuditItem]


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def get_dashboard(ctx: Context, args: NoArgs) -> Dashboard:
    """How things stand, what waits and what was changed last, as far as your role may see.

    Example: getDashboard({})
    """
    may, today = ctx.caller.may, ctx.workspace.today()
    summary = receivable = credits = None
    if may(Permission.REPORTS_READ) or may(Permission.INVOICES_READ):
        ages = await ages_now(ctx.db, today)
        receivable = ages[Side.SALES]
        if may(Permission.REPORTS_READ):
            months = await month_ends(ctx, await load_chart(ctx.db), today, await balances_at(ctx.db, today))
            waiting = await undispatched(ctx, months[0].month, today)
            summary = Standing(months=months, undispatched_cost=waiting.cost, payable=ages[Side.PURCHASE])
    if summary is None and may(Permission.BILLING_READ):
        credits = await examine_credits.run(ctx, args)
    [taken] = await ctx.db.fetch(_TAKEN, ctx.caller.person_id, may(Permission.CONNECTIONS_MANAGE))
    where = Conditions()
    await only_writes(ctx, where)
    # An index of these finds the last change at once, however much agents have read since.
    where.add("e.id IN (SELECT id FROM audit_details WHERE effects <> '[]')")
    return Dashboard(
        steps={step: taken[step] for step, (needed, _) in _STEPS.items() if may(needed)},
        matters=[matter for matter in (await get_briefing.run(ctx, args)).items if matter.yours],
        summary=summary,
        receivable=receivable,
        credits=credits,
        recent=await read_entries(ctx, where, _RECENT, 0),
    )
