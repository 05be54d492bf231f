"""Each workspace's installed apps and their tools, from stored versions and never from a live app."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from uuid import UUID

from marketplace.calling.installed import Installed
from marketplace.calling.tool import AppTool, tools_of
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.installing.grants import own_permissions
from marketplace.installing.settings import open_settings, split_settings
from marketplace.recent import Recent
from services.db.database import Database
from services.db.transaction import Transaction
from services.identity.caller import Caller, Channel, Tenant
from services.tools.runtime import Runtime
from services.tools.tool import Tool

# Each takes about a kilobyte for every app tool, and one that has gone is read again in two statements.
_WORKSPACES_KEPT = 1000
_VERSIONS_KEPT = 500


@dataclass(kw_only=True, eq=False)
class SuspendedTool(Tool):
    """It is never listed. It keeps the tool's name, so that whoever calls it is told what happened."""

    release: Release
    reason: str

    def allows(self, caller: Caller) -> bool:
        return False

    def withheld_from(self, caller: Caller) -> str | None:
        if not caller.may(self.permission):
            return None
        return (
            f"The operator of this service has suspended the app {self.release.manifest.name}, so "
            f"“{self.title}” cannot be used until it is reinstated. "
            f" Nothing was sent or charged. The reason: {self.reason}"
        )


@dataclass(frozen=True, slots=True)
class WorkspaceApps:
    tools_version: int
    # Suspended apps are left out.
    by_slug: dict[str, Installed] = field(default_factory=dict)
    tools: dict[str, Tool] = field(default_factory=dict)


_NONE = WorkspaceApps(0)


class Directory:
    def __init__(self, runtime: Runtime) -> None:
        self._vault = runtime.vault
        # Tools ask for the list while they hold a connection. On the shared pool, enough of them would deadlock.
        self._database = Database(runtime.settings.database_url, 2)
        self._workspaces = Recent[UUID, WorkspaceApps](_WORKSPACES_KEPT)
        self._versions = Recent[UUID, tuple[Release, list[AppTool]]](_VERSIONS_KEPT)

    async def aclose(self) -> None:
        await self._database.close()

    async def apps_of(self, workspace: Tenant) -> WorkspaceApps:
        """No older than the request, whose credential was read together with `tools_version`."""
        apps = self._workspaces.get(workspace.id) or _NONE
        if apps.tools_version < workspace.tools_version:
            async with self._database.transaction(workspace.id, snapshot=True) as db:
                apps = await self._load(db)
            self._workspaces.put(workspace.id, apps)
        return apps

    async def _load(self, db: Transaction) -> WorkspaceApps:
        apps = WorkspaceApps(await db.fetchval("SELECT tools_version FROM workspaces"))
        rows = await db.fetch(
            """SELECT i.*, a.suspended_reason, p.sandbox_id IS NOT DISTINCT FROM i.workspace_id AS free,
                      (SELECT ends_at FROM app_trials t WHERE t.app = i.app) AS trial_ends_at
               FROM installations i JOIN apps a ON a.slug = i.app JOIN publishers p ON p.id = a.publisher_id
               ORDER BY i.id"""
        )
        for row in rows:
            release, tools = await self._version(db, row["version_id"])
            if reason := row["suspended_reason"]:
                apps.tools.update({tool.name: _suspended(tool, release, reason) for tool in tools})
                continue
            values = open_settings(self._vault, row["id"], row["sealed_settings"])
            headers, settings = split_settings(release.manifest, values)
            installed = Installed(
                row["id"],
                release,
                headers,
                settings,
                row["background_connection_id"],
                row["free"],
                row["background_since"],
                trial_ends_at=row["trial_ends_at"],
            )
            apps.by_slug[release.slug] = installed
            for tool in map(copy.copy, tools):  # The copies share their schemas and validators.
                tool.installed = installed
                apps.tools[tool.name] = tool
        return apps

    async def _version(self, db: Transaction, version_id: UUID) -> tuple[Release, list[AppTool]]:
        if (version := self._versions.get(version_id)) is None:
            release = await release_by_id(db, version_id)
            self._versions.put(version_id, version := (release, tools_of(release)))
        return version


def _suspended(tool: Tool, release: Release, reason: str) -> SuspendedTool:
    return SuspendedTool(
        **{each.name: getattr(tool, each.name) for each in fields(Tool)}, release=release, reason=reason
    )


async def app_tools(runtime: Runtime, workspace: Tenant) -> Mapping[str, Tool]:
    return (await runtime.part(Directory).apps_of(workspace)).tools


async def find_installed(runtime: Runtime, workspace: Tenant, slug: str) -> Installed | None:
    return (await runtime.part(Directory).apps_of(workspace)).by_slug.get(slug)


def acting_for(member: Caller, installed: Installed, granted: Iterable[str]) -> Caller:
    """The app acting for this member, with what it was granted earlier and still has."""
    slug, asked = installed.release.slug, frozenset(installed.release.manifest.permissions)
    caller = replace(member, channel=Channel.APP, app=slug, installation_id=installed.id, app_permissions=asked)
    caller.grant = (asked | own_permissions(slug) if caller.is_own_background else asked).intersection(granted)
    return caller


async def app_caller(runtime: Runtime, member: Caller, slug: str, granted: Iterable[str]) -> Caller | None:
    installed = await find_installed(runtime, member.workspace, slug)
    return acting_for(member, installed, granted) if installed else None


async def installed_apps(runtime: Runtime, workspace: Tenant) -> dict[str, str]:
    apps = await runtime.part(Directory).apps_of(workspace)
    return {slug: installed.release.manifest.name for slug, installed in apps.by_slug.items()}
