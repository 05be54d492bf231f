"""The server's side of `tradehall app dev`: put the app, as it is now, into its publisher's sandbox."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from marketplace.catalogue.app_secrets import AppSecrets, secrets_of
from marketplace.catalogue.changes import changes_between
from marketplace.catalogue.manifest import read_manifest
from marketplace.catalogue.releases import Release, load_release, release_by_id
from marketplace.installing import tools
from marketplace.installing.lifecycle import find_installation
from marketplace.publishing.publish import Report, publish
from marketplace.publishing.publishers import own_app
from services.apps.models import Publisher, Review
from services.base.refusals import Conflict
from services.calls.pipeline import run_tool
from services.identity.authenticate import caller_for_person, find_workspace
from services.identity.caller import Caller, Channel
from services.tools.runtime import Runtime


@dataclass(frozen=True, slots=True)
class Build:
    report: Report
    # The version that the sandbox now has. It stays on its last build if only the app's code has changed.
    installed: str
    page: str
    secrets: AppSecrets


async def sandbox_owner(runtime: Runtime, publisher: Publisher) -> Caller:
    if publisher.sandbox_id is None:
        raise Conflict(f"You have no sandbox yet. Press Open your sandbox at {runtime.settings.url}/developers.")
    sandbox = await find_workspace(runtime.database, runtime.settings, publisher.sandbox_id)
    return await caller_for_person(
        runtime.database, runtime.settings, sandbox.slug, publisher.person_id, Channel.OPERATOR
    )


async def install_build(
    runtime: Runtime,
    publisher: Publisher,
    given: Any,
    headers: Mapping[str, str] | None,
    may_run: Collection[str],
    settings: Mapping[str, str],
) -> Build:
    owner, slug = await sandbox_owner(runtime, publisher), read_manifest(given).slug
    [(number,)] = await runtime.database.fetch(
        """SELECT coalesce(max(split_part(version, '.', 4)::int), 0) + 1 FROM app_versions
           WHERE (app, review) = ($1, $2)""",
        slug,
        Review.BUILD,
    )
    report = await publish(runtime, publisher, given, headers, may_run=may_run, build=number)
    async with runtime.database.transaction(owner.workspace.id) as db:
        app, build = await own_app(db, publisher.id, slug), await load_release(db, slug, report.version)
        installation = await find_installation(db, slug)
        current = await release_by_id(db, installation.version_id) if installation else None
    installed = build.version
    try:
        if current and _is_same_build(current, build):
            installed = current.version
            if settings:
                await run_tool(runtime, owner, tools.configure_app, {"app": slug, "settings": settings})
        else:
            await _move_to(runtime, owner, build, current, settings)
    finally:
        async with runtime.database.transaction() as db:
            # Or a version that is being published could lose a view that it shares with a build.
            await db.lock("publishing")
            await db.execute("SELECT discard_builds($1)", slug)
    page = f"{owner.workspace.address}/apps/{slug}"
    return Build(report, installed, page, secrets_of(runtime.vault, app, for_builds=True))


def _is_same_build(current: Release, build: Release) -> bool:
    return current.manifest.is_build and not changes_between(current, build)


async def _move_to(
    runtime: Runtime, owner: Caller, build: Release, current: Release | None, settings: Mapping[str, str]
) -> None:
    arguments = {"app": build.slug, "version": build.version, "settings": settings}
    await run_tool(runtime, owner, tools.upgrade_app if current else tools.install_app, arguments)
    # Only when the app first asks for it, so that a developer who switches it off to see what happens is not overruled.
    if build.manifest.background and not (current and current.manifest.background):
        await run_tool(runtime, owner, tools.set_background_access, {"app": build.slug, "allowed": True})
