"""The operator's decisions. Transactions here belong to no workspace, and the caller has checked who is asking."""

from marketplace.catalogue.changes import needs_consent
from marketplace.catalogue.listings import installs_by_version
from marketplace.catalogue.releases import HIGHEST_FIRST, ORDER, Release, load_release, select_releases
from marketplace.publishing.notices import Decision, announce
from services.apps.models import Review
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.db.transaction import Transaction

# Stops or restarts the app's monthly price in one workspace.
SUSPENSION_JOB = "app_suspension"


async def review_queue(db: Transaction, limit: int = 200) -> list[Release]:
    """Oldest first."""
    return await select_releases(db, "v.review = $1 ORDER BY v.created_at LIMIT $2", Review.PENDING, limit)


async def last_approved_before(db: Transaction, release: Release) -> Release | None:
    """What a reviewer compares it with."""
    older = await select_releases(
        db,
        f"v.app = $1 AND v.review = $2 AND {ORDER} < $3 ORDER BY {HIGHEST_FIRST} LIMIT 1",
        release.slug,
        Review.APPROVED,
        release.manifest.order,
    )
    return next(iter(older), None)


async def approve(db: Transaction, slug: str, version: str, reviewer: str) -> Release:
    """List it, and move to it every installation for which it changes nothing that needs consent."""
    release = await _decide(db, slug, version, Review.APPROVED, reviewer, "")
    await db.execute(
        f"""UPDATE apps SET listed_version_id = (
                SELECT id FROM app_versions v WHERE app = $1 AND review = $2 ORDER BY {HIGHEST_FIRST} LIMIT 1
            ) WHERE slug = $1""",
        slug,
        Review.APPROVED,
    )
    in_use = list(await installs_by_version(db, slug))
    older = await select_releases(db, f"v.id = ANY ($1) AND {ORDER} < $2", in_use, release.manifest.order)
    if alike := [other.id for other in older if not needs_consent(other, release)]:
        # Workspaces are locked before their installations, as everywhere else.
        await db.execute("SELECT refresh_installations($1)", slug)
        await db.execute("SELECT follow_version($1, $2)", release.id, alike)
    return release


async def reject(db: Transaction, slug: str, version: str, reviewer: str, reason: str) -> Release:
    return await _decide(db, slug, version, Review.REJECTED, reviewer, _required(reason))


async def suspend(db: Transaction, slug: str, reason: str) -> None:
    """From the next request on, in every workspace, its tools, tokens and events stop."""
    await _set_suspension(db, slug, _required(reason))


async def reinstate(db: Transaction, slug: str) -> None:
    await _set_suspension(db, slug, None)


async def _decide(db: Transaction, slug: str, version: str, review: Review, reviewer: str, note: str) -> Release:
    await db.execute("SELECT FROM apps WHERE slug = $1 FOR NO KEY UPDATE", slug)
    release = await load_release(db, slug, version)
    if release.review is Review.BUILD:
        raise Conflict(
            f"{slug} {version} is a build for its publisher's sandbox. Only a published version is reviewed."
        )
    if release.review is Review.APPROVED:
        if review is Review.APPROVED:
            return release
        raise Conflict(f"{slug} {version} is approved and may be in use. Suspend the app instead.")
    await db.execute(
        "UPDATE app_versions SET review = $2, review_note = $3, reviewed_by = $4, reviewed_at = now() WHERE id = $1",
        release.id,
        review,
        note,
        reviewer,
    )
    if (release.review, release.review_note) != (review, note):
        await announce(db, Decision(review), slug, version, note)
    return await load_release(db, slug, version)


async def _set_suspension(db: Transaction, slug: str, reason: str | None) -> None:
    if (app := await db.fetchrow("SELECT suspended_reason FROM apps WHERE slug = $1 FOR NO KEY UPDATE", slug)) is None:
        raise NotFound(f"There is no app {slug!r}.")
    if app["suspended_reason"] == reason:
        return
    await db.execute("UPDATE apps SET suspended_reason = $2 WHERE slug = $1", slug, reason)
    await db.execute("SELECT refresh_installations($1), enqueue_where_installed($1, $2)", slug, SUSPENSION_JOB)
    await announce(db, Decision.SUSPENDED if reason else Decision.REINSTATED, slug, None, reason or "")


def _required(reason: str) -> str:
    if not 0 < len(reason := reason.strip()) <= 2000 or "\0" in reason:
        raise InvalidInput.at("reason", "Say why, in at most 2,000 characters. The developer will read it.")
    return reason
