"""Freezing a version."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from limits import RateLimitItemPerMinute
from pydantic import Field

from marketplace.calling.signing import Signer
from marketplace.catalogue.app_secrets import new_secrets
from marketplace.catalogue.manifest import HeaderName, Manifest, read_manifest, workspace_name
from marketplace.catalogue.releases import FROZEN_TOOLS
from marketplace.event_names import require_granted
from marketplace.publishing.inspection import Inspection, inspect_app
from marketplace.publishing.views import store_views
from services.apps.models import AppVersion, Publisher, Review
from services.base.refusals import Conflict, InvalidInput
from services.base.suggestions import suggest_or_list
from services.base.vault import Vault
from services.db.transaction import Transaction
from services.tools.fields import Args
from services.tools.runtime import Runtime
from services.tools.validation import validate

MAX_APPS = 100
MAX_UNREVIEWED = 200
_ATTEMPTS = RateLimitItemPerMinute(60)


class _Sent(Args):
    headers: dict[HeaderName, Annotated[str, Field(pattern=r"^[ -~]{1,4000}$")]] = Field({}, max_length=10)


@dataclass(frozen=True, slots=True)
class Report:
    slug: str
    version: str
    # As a workspace will know them.
    tools: list[str]
    protocol: str
    notes: list[str]

    @classmethod
    def of(cls, manifest: Manifest, inspection: Inspection) -> "Report":
        names = [workspace_name(manifest.slug, tool.name) for tool in inspection.tools]
        return cls(manifest.slug, manifest.version, names, inspection.protocol, inspection.notes)


def read_headers(given: Any) -> dict[str, str]:
    return {name.lower(): value for name, value in validate(_Sent, {"headers": given}).headers.items()}


async def publish(
    runtime: Runtime,
    publisher: Publisher,
    given: Any,
    headers: Mapping[str, str] | None = None,
    *,
    keep: bool = True,
    may_run: Collection[str] = (),
    build: int | None = None,
) -> Report:
    """Check a manifest against its live server and, with `keep`, store it for review.

    `headers` go to the server this once, for one that wants a key even to list its tools. `may_run` names the
    tools that write which the publisher agrees to have called by the check of `tenancy`. A `build` is numbered
    after the manifest's version, and is not sent for review.
    """
    manifest, extra = read_manifest(given), read_headers(headers)
    if build:
        manifest = manifest.model_copy(update={"version": f"{manifest.version}.{build}"})
    require_granted(runtime, manifest.events, manifest.permissions)
    _require_record_types(runtime, manifest)
    await runtime.limiter.hit(_ATTEMPTS, "publish", publisher.id.hex, what="attempts to publish")
    async with runtime.database.transaction() as db:
        await _require_free(db, publisher, manifest)
    assertion = await runtime.part(Signer).sign(manifest.slug, {"purpose": "publish"}, 60)
    inspection = await inspect_app(runtime.settings, manifest, extra, assertion, may_run)
    if keep:
        async with runtime.database.transaction() as db:
            await db.lock("publishing")
            await _require_free(db, publisher, manifest)
            await _store(db, runtime.vault, publisher, manifest, inspection)
    return Report.of(manifest, inspection)


def _require_record_types(runtime: Runtime, manifest: Manifest) -> None:
    for key, named in (("fields", manifest.fields), ("actions", manifest.actions), ("panels", manifest.panels)):
        for name in named.keys() - runtime.record_types.keys():
            known = suggest_or_list(name, sorted(runtime.record_types), "The types are")
            raise InvalidInput.at(f"{key}.{name}", f"There is no record type {name!r}. {known}")
        for name in () if key == "fields" else named:
            if "{}" not in (runtime.record_types[name].page or ""):
                raise InvalidInput.at(f"{key}.{name}", f"A record of the type {name!r} has no page of its own.")


def _names(manifest: Manifest) -> list[str]:
    return [workspace_name(manifest.slug, name) for name in manifest.tools]


async def _require_free(db: Transaction, publisher: Publisher, manifest: Manifest) -> None:
    slug = manifest.slug
    if await db.fetchval("SELECT true FROM apps WHERE slug = $1 AND publisher_id <> $2", slug, publisher.id):
        raise _taken("slug", f"Another publisher has the app {slug!r}. Choose another slug.")
    if await db.fetchval("SELECT true FROM app_versions WHERE app = $1 AND version = $2", slug, manifest.version):
        raise _taken("version", f"{slug} {manifest.version} is published and cannot change. Raise the version.")
    [(others, waiting)] = await db.fetch(
        """SELECT count(DISTINCT slug) FILTER (WHERE slug <> $2), count(*) FILTER (WHERE review = $3)
           FROM apps a JOIN app_versions v ON v.app = a.slug WHERE publisher_id = $1""",
        publisher.id,
        slug,
        Review.PENDING,
    )
    if others >= MAX_APPS or waiting >= MAX_UNREVIEWED:
        raise Conflict(
            f"A publisher may have {MAX_APPS} apps, and {MAX_UNREVIEWED} versions that await review. Ask the operator."
        )
    clash = await db.fetchval(
        "SELECT name FROM app_tool_names WHERE name = ANY ($1) AND app <> $2", _names(manifest), slug
    )
    if clash:
        raise _taken("tools", f"Another app has a tool called {clash}. Rename the tool, or choose another slug.")


def _taken(field: str, message: str) -> Conflict:
    return Conflict.at(field, message)


async def _store(
    db: Transaction, vault: Vault, publisher: Publisher, manifest: Manifest, inspection: Inspection
) -> None:
    await db.execute(
        """INSERT INTO apps (slug, publisher_id, secret_salt, sealed_secrets) VALUES ($1, $2, $3, $4)
           ON CONFLICT DO NOTHING""",
        manifest.slug,
        publisher.id,
        *new_secrets(vault, manifest.slug),
    )
    await db.execute(
        "INSERT INTO app_tool_names (name, app) SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING",
        _names(manifest),
        manifest.slug,
    )
    await store_views(db, inspection.views)
    words = [manifest.name, manifest.slug, manifest.summary, manifest.description, *manifest.tools]
    await db.add(
        AppVersion(
            app=manifest.slug,
            version=manifest.version,
            manifest=manifest.model_copy(update={"oauth": inspection.oauth}).model_dump_json(
                exclude_defaults=True, exclude={"tenancy"}
            ),
            tools=FROZEN_TOOLS.dump_json(inspection.tools).decode(),
            protocol=inspection.protocol,
            tenancy=manifest.tenancy,
            tenancy_check=inspection.tenancy_check.model_dump_json() if inspection.tenancy_check else None,
            review=Review.BUILD if manifest.is_build else Review.PENDING,
            category=manifest.category,
            search_text=await db.fetchval("SELECT fold($1)", " ".join(words)),
        )
    )
