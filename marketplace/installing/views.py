"""An app as one workspace's pages show it."""

from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from itertools import takewhile

from marketplace.catalogue.changes import Change, changes_between, fields_dropped
from marketplace.catalogue.listings import Listing, listing_of
from marketplace.catalogue.manifest import workspace_name
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.connected_accounts.status import AccountView, describe_account
from marketplace.installing.grants import roles_of
from marketplace.installing.offers import highest_offered
from marketplace.installing.settings import open_settings
from marketplace.installing.tenancy import sharing_problem
from marketplace.installing.usage_terms import UsageTerms, shown_cap, usage_terms
from services.apps.models import Installation
from services.identity.caller import Channel
from services.identity.roles import load_roles
from services.tools.context import Context
from services.tools.fields import View
from services.tools.listing import MAX_LISTED_TOOLS, listed


class SettingValue(View):
    name: str
    # Never a secret's.
    value: str | None


class Move(View):
    """Another version, and what going to it would change."""

    listing: Listing
    changes: list[Change]
    # The fields whose values it would hide, and in the end delete.
    fields_dropped: list[str]
    # Why the workspace cannot go to it, if it cannot.
    unavailable: str | None
    usage: UsageTerms | None


class InstallationView(View):
    slug: str
    name: str
    version: str
    installed_at: datetime
    suspended_reason: str | None
    # As a workspace knows them.
    tools: list[str]
    roles: list[str]
    read_only_roles: list[str]
    # The name under which it works in the background, if it does, and the member who agreed to that.
    background_as: str | None
    background_given_by: str | None
    # The outside account that it works with, if it uses one.
    account: AccountView | None
    pinned: bool
    # Credits a month. None if it has no meters.
    usage_cap: Decimal | None
    upgrade_to: str | None


class RoleRoom(View):
    role: str
    # If this role had all of the app's tools, those that clients would reach only by findTools and runTool.
    tools_beyond_list: list[str]


class AppDossier(View):
    # Of the installed version, or else of the one on offer.
    listing: Listing
    suspended_reason: str | None
    # What the reader would have to hold to install it, or to take the upgrade.
    permissions_lacking: list[str]
    roles: list[RoleRoom]
    # Why it cannot be installed here, if it cannot.
    unavailable: str | None
    # The installed version does not say how it keeps workspaces apart, and others use the app too.
    shared: bool
    free_here: bool
    usage: UsageTerms | None
    installation: InstallationView | None
    # Only those that are set.
    settings: list[SettingValue]
    upgrade: Move | None
    roll_back: Move | None


async def move_between(ctx: Context, old: Release, new: Release) -> Move:
    unavailable = await sharing_problem(ctx.db, old, new)
    usage = await usage_terms(ctx, new, installed=False)
    return Move(
        listing=listing_of(new),
        changes=changes_between(old, new),
        fields_dropped=fields_dropped(old, new),
        unavailable=unavailable,
        usage=usage,
    )


async def describe_installation(ctx: Context, installation: Installation) -> InstallationView:
    release = await release_by_id(ctx.db, installation.version_id)
    upgrade = await highest_offered(ctx.db, release.slug, release)
    roles, read_only_roles = await roles_of(ctx.db, release.slug)
    background_as, given_by = await ctx.db.fetchrow(
        """SELECT p.email, (SELECT email FROM known_people WHERE id = $2)
           FROM connections c JOIN known_people p ON p.id = c.person_id WHERE c.id = $1 AND c.revoked_at IS NULL""",
        installation.background_connection_id,
        installation.background_given_by,
    ) or (None, None)
    return InstallationView(
        slug=release.slug,
        name=release.manifest.name,
        version=release.version,
        installed_at=installation.created_at,
        suspended_reason=release.suspended_reason,
        tools=_names(release),
        roles=roles,
        read_only_roles=read_only_roles,
        background_as=background_as,
        background_given_by=given_by,
        account=await describe_account(ctx.db, installation.id, release.manifest),
        pinned=installation.pinned,
        usage_cap=await shown_cap(ctx, release),
        upgrade_to=upgrade.version if upgrade else None,
    )


async def setting_values(ctx: Context, installation: Installation) -> list[SettingValue]:
    """Those that are set. What any version calls a secret is hidden."""
    values = open_settings(ctx.runtime.vault, installation.id, installation.sealed_settings)
    secret = await ctx.db.fetchval(
        """SELECT ARRAY(SELECT DISTINCT key FROM app_versions, json_each(manifest::json -> 'settings')
                        WHERE app = $1 AND (value ->> 'secret')::boolean)""",
        installation.app,
    )
    return [SettingValue(name=name, value=None if name in secret else value) for name, value in values.items()]


async def room_by_role(ctx: Context, release: Release) -> list[RoleRoom]:
    added = (await ctx.runtime.workspace_tools(ctx.workspace)).values()
    ahead = [*ctx.runtime.tools.values(), *takewhile(lambda tool: tool.app != release.slug, added)]
    rooms = []
    for role, held in (await load_roles(ctx.db)).items():
        agent = replace(ctx.caller, role_permissions=held, channel=Channel.TOKEN)
        room = max(0, MAX_LISTED_TOOLS - len(listed([tool for tool in ahead if tool.allows(agent)])))
        rooms.append(RoleRoom(role=role, tools_beyond_list=_names(release)[room:]))
    return rooms


def _names(release: Release) -> list[str]:
    return [workspace_name(release.slug, tool.name) for tool in release.tools]
