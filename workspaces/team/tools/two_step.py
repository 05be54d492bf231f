"""A workspace's rule that its members use two-step sign-in. The pages' entry enforces it, in web/pages/kit/entry.py."""

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.outbox.mail import Mail, enqueue_mail
from services.tools.context import Context
from services.tools.fields import Args, NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.team.authority import take_turn


class SetTwoStepRule(Args):
    required: bool


class TwoStepRule(View):
    required: bool
    members_without: list[str] = Field(description="The addresses of members who have two-step sign-in off.")


@tool(Permission.MEMBERS_MANAGE, Kind.READ, synonyms="2FA MFA two-factor authentication")
async def get_two_step_rule(ctx: Context, args: NoArgs) -> TwoStepRule:
    """See whether this workspace requires two-step sign-in, and which members have not turned it on.

    Example: getTwoStepRule({})
    """
    return await _rule(ctx)


@tool(
    Permission.WORKSPACE_OWN,
    Kind.UPDATE,
    people_only=True,
    page="/settings/team",
    while_suspended=True,
    synonyms="2FA MFA two-factor authentication enforce security",
)
async def set_two_step_rule(ctx: Context, args: SetTwoStepRule) -> TwoStepRule:
    """Require two-step sign-in of every member, or stop requiring it. Members who have it off are mailed, and must turn
    it on before they can open the workspace or connect an agent. Their existing tokens keep working.

    Example: setTwoStepRule({"required": true})
    """
    await take_turn(ctx)
    rule = await _rule(ctx)
    if rule.required == args.required:
        return rule
    if args.required and ctx.caller.email in rule.members_without:
        raise Conflict(
            "Turn on two-step sign-in for your own account first, under Profile and security. Otherwise this rule "
            "would shut you out."
        )
    await ctx.db.execute("UPDATE workspaces SET requires_two_step = $1", args.required)
    summary = "required two-step sign-in of all members" if args.required else "stopped requiring two-step sign-in"
    ctx.record(Effect("workspace.two_step_rule_set", ctx.workspace.id, summary))
    for email in rule.members_without if args.required else []:
        await enqueue_mail(ctx.db, _notice(ctx, email))
    return rule.model_copy(update={"required": args.required})


async def _rule(ctx: Context) -> TwoStepRule:
    [(required, without)] = await ctx.db.fetch(
        "SELECT requires_two_step, ARRAY(SELECT members_without_two_step()) FROM workspaces"
    )
    return TwoStepRule(required=required, members_without=without)


def _notice(ctx: Context, email: str) -> Mail:
    text = (
        f"{ctx.caller.email} now requires two-step sign-in in this workspace. The next time that you open it, you will "
        f"be asked to set up an authenticator app. Your agents and tokens keep working.\n\n{ctx.workspace.address}\n"
    )
    return Mail([email], f"{ctx.workspace.name}: turn on two-step sign-in", text)
