"""Listing the apps that come with Tradehall, for the operator and for the demo."""

import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from marketplace.catalogue.app_secrets import secrets_of
from marketplace.catalogue.releases import load_release
from marketplace.publishing.publish import publish
from marketplace.publishing.publishers import ensure_publisher, own_app
from marketplace.publishing.review import approve
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.tools.runtime import Runtime
from tradehall.problems import SetupProblem

EXAMPLES = ("timesheets", "checker", "shop-orders", "bank-feed")


def module_of(slug: str) -> str:
    return f"marketplace.examples.{slug.replace('-', '_')}"


def manifest_at(slug: str, origin: str) -> dict[str, Any]:
    if slug not in EXAMPLES:
        raise InvalidInput(f"Tradehall comes with no app {slug!r}. Choose from: {', '.join(EXAMPLES)}.")
    manifest: dict[str, Any] = json.loads(files(module_of(slug)).joinpath("tradehall-app.json").read_bytes())
    root = origin.rstrip("/").removesuffix("/mcp")
    return manifest | {"url": f"{root}/mcp"} | ({"events_url": f"{root}/events"} if "events_url" in manifest else {})


async def add_example(
    runtime: Runtime, slug: str, origin: str, email: str, reviewer: str = "the operator's command line"
) -> dict[str, Any]:
    """Publish and approve the version that this release has. A second attempt only gives the result again."""
    manifest, earlier = manifest_at(slug, origin), None
    async with runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, email)
        with suppress(NotFound):
            await own_app(db, publisher.id, slug)
            earlier = (await load_release(db, slug, manifest["version"])).manifest
    if earlier is None:
        await publish(runtime, publisher, manifest)
    elif earlier.url != manifest["url"]:
        raise Conflict(
            f"{slug} {earlier.version} is published at {earlier.url}, and a version's address cannot change. To move "
            "it, publish a copy of its manifest with the new address and a higher version."
        )
    async with runtime.database.transaction() as db:
        await approve(db, slug, manifest["version"], reviewer)
        secret = secrets_of(runtime.vault, await own_app(db, publisher.id, slug)).events_secret
    return {"slug": slug, "version": manifest["version"], "review": "approved", "events_secret": secret}


def write_secret(path: Path, secret: str) -> None:
    try:
        path.touch(mode=0o600)
        path.write_text(f"{secret}\n", encoding="utf-8")
    except OSError as error:
        raise SetupProblem(f"{path} cannot be written: {error.strerror}.") from None
