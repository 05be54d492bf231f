"""What anyone may see of an app. These work in any transaction, with or without a workspace."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from urllib.parse import urlsplit
from uuid import UUID

from marketplace.catalogue.fields import AppField
from marketplace.catalogue.manifest import Tenancy, describe_permission, workspace_name
from marketplace.catalogue.meters import Meter
from marketplace.catalogue.oauth import AccountTerms
from marketplace.catalogue.releases import HIGHEST_FIRST, Release, select_releases
from marketplace.catalogue.schedules import Schedule
from marketplace.catalogue.views import FrozenView, Placement
from services.apps.models import Review
from services.base.refusals import NotFound
from services.db.conditions import Conditions
from services.db.transaction import Transaction
from services.tools.fields import View

_LISTED = "v.id = a.listed_version_id AND a.suspended_reason IS NULL"


class ListedTool(View):
    # As a workspace knows it.
    name: str
    title: str
    description: str
    access: str
    credits: Decimal
    job_minutes: int
    view: FrozenView | None


class ListedPermission(View):
    permission: str
    label: str


class ListedSetting(View):
    name: str
    label: str
    description: str
    required: bool
    secret: bool
    type: str


class Listing(View):
    """All that a business agrees to by installing one version."""

    slug: str
    name: str
    version: str
    review: str
    published_at: datetime
    publisher: str
    summary: str
    # Markdown from the publisher, as are the release notes: sanitise it before showing it.
    description: str
    release_notes: str
    category: str
    icon: str
    website: str
    privacy_url: str
    support_email: str
    data_use: str
    tenancy: Tenancy | None
    # The hosts that calls and events are sent to.
    data_goes_to: list[str]
    permissions: list[ListedPermission]
    tools: list[ListedTool]
    monthly_credits: Decimal
    settings: list[ListedSetting]
    events: list[str]
    background: str
    # These three are by record type.
    fields: dict[str, dict[str, AppField]]
    actions: dict[str, list[Placement]]
    panels: dict[str, list[Placement]]
    oauth: AccountTerms | None
    schedules: dict[str, Schedule]
    # What one run of each schedule costs.
    schedule_credits: dict[str, Decimal]
    meters: dict[str, Meter]
    trial_days: int


def listing_of(release: Release) -> Listing:
    manifest = release.manifest
    hosts = (urlsplit(url).netloc for url in (manifest.url, manifest.events_url) if url)
    described = {
        "review": release.review,
        "published_at": release.published_at,
        "publisher": release.publisher_name,
        "data_goes_to": list(dict.fromkeys(hosts)),
        "permissions": [{"permission": name, "label": describe_permission(name)} for name in manifest.permissions],
        "tools": [
            dict(tool) | dict(manifest.tools[tool.name]) | {"name": workspace_name(manifest.slug, tool.name)}
            for tool in release.tools
        ],
        "oauth": manifest.oauth and manifest.oauth.summary,
        "schedule_credits": {key: manifest.tools[each.tool].credits for key, each in manifest.schedules.items()},
        "settings": [dict(setting) | {"name": name} for name, setting in manifest.settings.items()],
    }
    return Listing.model_validate(dict(manifest) | described)


async def search_catalogue(
    db: Transaction, query: str = "", category: str | None = None, *, after: str | None = None, limit: int = 48
) -> list[Listing]:
    """Listed apps that have every word of the query, by slug. `after` is the last slug of the page before."""
    where = Conditions(limit)
    where.add(_LISTED)
    where.add("v.category = {}", category or None)
    where.add("a.slug > {}", after or None)
    for word in query.replace("\0", " ").split()[:8]:
        where.add("strpos(v.search_text || ' ' || fold(p.name), fold({})) > 0", word)
    return list(map(listing_of, await select_releases(db, f"{where} ORDER BY a.slug LIMIT $1", *where.values)))


async def count_by_category(db: Transaction) -> dict[str, int]:
    rows = await db.fetch(
        f"SELECT category, count(*) FROM app_versions v JOIN apps a ON {_LISTED} GROUP BY 1 ORDER BY 1"
    )
    return {row["category"]: row["count"] for row in rows}


async def listed_release(db: Transaction, slug: str) -> Release:
    for release in await select_releases(db, f"{_LISTED} AND a.slug = $1", slug):
        return release
    raise NotFound(f"There is no app {slug!r} in the catalogue.")


async def latest_releases(db: Transaction, publisher_id: UUID | None = None) -> list[Release]:
    """Each app's highest version, reviewed or not, or else its build: one publisher's, or everyone's."""
    highest = f"""SELECT DISTINCT ON (v.app) v.id FROM app_versions v
                  ORDER BY v.app, v.review = '{Review.BUILD}', {HIGHEST_FIRST}"""
    where = Conditions()
    where.add("a.publisher_id = {}", publisher_id)
    return await select_releases(db, f"{where} AND v.id IN ({highest}) ORDER BY a.slug", *where.values)


async def count_installs(db: Transaction, slugs: Sequence[str]) -> Counter[str]:
    rows = await db.fetch("SELECT app, sum(installs)::int FROM count_installations($1) GROUP BY 1", slugs)
    return Counter({row["app"]: row["sum"] for row in rows})


async def installs_by_version(db: Transaction, slug: str) -> Counter[UUID]:
    rows = await db.fetch("SELECT * FROM count_installations($1)", [slug])
    return Counter({row["version_id"]: row["installs"] for row in rows})
