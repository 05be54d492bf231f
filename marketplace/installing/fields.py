"""Keeping a workspace's records in step with the `fields` of an app's installed version."""

from marketplace.catalogue.manifest import Manifest
from services.apps.fields import AppFieldHooks, DeclaredField
from services.tools.context import Context
from services.tools.module import hooks_of


async def declare_fields(ctx: Context, manifest: Manifest) -> None:
    declared = [
        DeclaredField(record_type, key, field.label, field.type, field.choices)
        for record_type, fields in manifest.fields.items()
        for key, field in fields.items()
    ]
    await hooks_of(ctx.runtime, AppFieldHooks).declare(ctx.db, manifest.slug, manifest.name, declared)


async def retire_fields(ctx: Context, manifest: Manifest) -> None:
    await hooks_of(ctx.runtime, AppFieldHooks).declare(ctx.db, manifest.slug, manifest.name, ())
