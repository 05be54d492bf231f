"""Apps' usage as a billing admin sees and caps it. Whoever manages apps has examineApp and configureApp."""

from marketplace.catalogue.releases import release_by_id
from marketplace.installing.lifecycle import change_installation
from marketplace.installing.tools import AppSlug
from marketplace.installing.usage_terms import UsageCap, UsageTerms, change_cap, usage_terms
from services.base.refusals import Conflict
from services.billing.amounts import to_millicredits
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import NoArgs, Page
from services.tools.tool import Kind, tool


class SetUsageCap(AppSlug):
    usage_cap: UsageCap


@tool(Permission.BILLING_READ, Kind.READ, synonyms="metered apps credits limit free trial")
async def list_usage_caps(ctx: Context, args: NoArgs) -> Page[UsageTerms]:
    """List the installed apps that charge for usage or have a free trial, with each one's monthly cap and what it has
    used this month.

    Example: listUsageCaps({})
    """
    installed = await ctx.db.fetch(
        """SELECT version_id FROM installations
           WHERE app IN (SELECT app FROM usage_caps UNION SELECT app FROM app_trials) ORDER BY id"""
    )
    terms = [await usage_terms(ctx, await release_by_id(ctx.db, row[0]), installed=True) for row in installed]
    return Page[UsageTerms](items=[each for each in terms if each and (each.meters or each.trial_ends_at)])


@tool(
    Permission.BILLING_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/billing/apps",
    synonyms="raise lower app metered credits limit",
)
async def set_usage_cap(ctx: Context, args: SetUsageCap) -> UsageTerms:
    """Set the most that an app may charge for usage, in credits a month. What it has used this month counts.

    Example: setUsageCap({"app": "shop-orders", "usage_cap": 2000})
    """
    installation, release = await change_installation(ctx.db, args.slug)
    await change_cap(ctx, installation, release, to_millicredits(args.usage_cap))
    terms = await usage_terms(ctx, release, installed=True)
    if terms is None or not terms.meters:
        raise Conflict(f"The app {release.manifest.name} does not charge for usage, so it has no cap.")
    return terms
