"""Several calls as one: all of them or none, or a preview that really runs them and rolls back."""

from services.base.messages import sentence_of
from services.base.refusals import Conflict, InvalidInput
from services.calls.guard import reasons_to_wait
from services.calls.steps import tentatively
from services.db.changes import start_watching, take_changes
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind, tool
from workspaces.agent_controls.digest import describe
from workspaces.agent_controls.plans.running import PlanRun
from workspaces.agent_controls.plans.schemas import PlanResult, Reviewed, RunPlan


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    undo="undoCalls",
    borrows_permission=True,
    reports_progress=True,
    varies_by_role=True,
    everyday=6,
    synonyms="bulk batch many multiple mass several at once atomic dry run simulate raise all prices",
)
async def run_plan(ctx: Context, args: RunPlan) -> PlanResult:
    """Change many records at once, or run several tools as one action: all succeed or none, with one approval and one
    undo. "{{2.contact_id}}" stands for that field of step 2's result. for_each repeats a step for up to 1,000 rows and
    returns counts and a sample. A formula does multiply, divide, add, subtract, then round_to, exactly. preview
    shows what would happen and keeps nothing. Set ids_only unless you need whole results: it returns only new ids,
    numbers and warnings. Apps' tools cannot be steps.

    Example: runPlan({"steps": [{"for_each": {"query": {"dataset": "items", "fields": ["item_id", "sales_price"]}},
    "tool": "updateItem", "arguments": {"item_id": "{{row.item_id}}", "sales_price": {"from": "row.sales_price",
    "multiply": 1.04, "round_to": 0.01}}}]})
    """
    if args.review and ctx.caller.is_agent:
        # A review takes the written rows, which an agent's limits are counted from.
        raise InvalidInput.at("review", "Only a page can ask for this.", next_step="Use preview.")
    plan = PlanRun(ctx, args)
    async with tentatively(ctx, keep=not args.preview):
        if args.review:
            await start_watching(ctx.db)
        steps = await plan.run()
        reviewed = await _review(plan, args.review.digest) if args.review else None
        needs_approval = await reasons_to_wait(ctx) if args.preview else []
    ctx.previewed = args.preview
    return PlanResult(
        committed=not args.preview,
        call_id=None if args.preview else ctx.call.id,
        steps=steps,
        needs_approval=needs_approval,
        review=reviewed if args.preview else None,
    )


async def _review(plan: PlanRun, seen: str) -> Reviewed:
    """Binds a person's own plan to its preview, as an approval binds an agent's."""
    description = await describe(plan.ctx, await take_changes(plan.ctx.db))
    if not plan.args.preview and description.digest.hex() != seen:
        raise Conflict("Some of these records have changed since the preview, so nothing was done. Check it again.")
    warned = {sentence_of(warning): places for warning, places in plan.rows_warned.items()}
    return Reviewed(proposal=description.proposed, digest=description.digest.hex(), rows_warned=warned)
