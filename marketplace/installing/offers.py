"""Which versions a workspace may have."""

from marketplace.catalogue.changes import needs_consent
from marketplace.catalogue.releases import HIGHEST_FIRST, ORDER, Release, select_releases
from services.apps.models import Review
from services.base.refusals import Conflict, NotFound
from services.db.transaction import Transaction
from services.identity.roles import OWNER

_OFFERED = f"""v.app = $1 AND CASE v.review
    WHEN '{Review.APPROVED}' THEN true
    WHEN '{Review.BUILD}' THEN p.sandbox_id = current_workspace()
    ELSE EXISTS (
        SELECT FROM memberships m WHERE m.person_id = p.person_id AND m.role = '{OWNER}' AND m.removed_at IS NULL)
    END"""


async def highest_offered(db: Transaction, slug: str, above: Release | None = None) -> Release | None:
    """Where the publisher is an owner, that may be a version that awaits review."""
    condition = f"{_OFFERED} AND v.review <> $2 AND {ORDER} > $3 ORDER BY {HIGHEST_FIRST} LIMIT 1"
    found = await select_releases(db, condition, slug, Review.REJECTED, above.manifest.order if above else ())
    return next(iter(found), None)


async def offered_release(db: Transaction, slug: str, version: str | None) -> Release:
    if version is None:
        release = await highest_offered(db, slug)
    else:
        release = next(iter(await select_releases(db, f"{_OFFERED} AND v.version = $2", slug, version)), None)
    if release is None:
        raise NotFound(
            f"There is no such {'version of that ' if version else ''}app that this workspace can install. Until it "
            "is approved, a version installs only where its publisher is an owner.",
            next_step=f"You asked for {slug!r}{(version and ' in version ' + version) or ''}.",
        )
    return release


def require_not_suspended(release: Release) -> None:
    if release.suspended_reason:
        raise Conflict(f"The operator has suspended {release.manifest.name}: {release.suspended_reason}")


async def is_free_here(db: Transaction, release: Release) -> bool:
    return bool(
        await db.fetchval("SELECT sandbox_id = $2 FROM publishers WHERE id = $1", release.publisher_id, db.workspace_id)
    )


async def require_as_shown(db: Transaction, release: Release, shown: str | None) -> None:
    """Refuses unless the installed version has the terms of the one that a page showed."""
    if shown in (None, release.version):
        return
    seen = await select_releases(db, "v.app = $1 AND v.version = $2", release.slug, shown)
    if not seen or needs_consent(seen[0], release):
        raise Conflict(
            f"{release.manifest.name} is now on version {release.version}, and you were shown version {shown}. "
            "Nothing was done. Check what it does and costs now, then try again.",
            details={"version": release.version},
        )
