"""Binding a call to the version and the price that its caller was shown. Both travel in the request's `_meta`."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from marketplace.catalogue.releases import Release
from marketplace.catalogue.values import Credits, Version
from marketplace.installing.offers import require_as_shown
from services.base.refusals import Conflict
from services.billing.amounts import show_credits, to_credits, to_millicredits
from services.tools.call import Call
from services.tools.fields import Args
from services.tools.runtime import Runtime
from services.tools.validation import validate

_VERSION, _CREDITS = "tradehall/version", "tradehall/credits"


class ShownTerms(Args):
    app_version: Version | None = Field(None, description="For an app's tool: refuse if this version's terms changed.")
    credits: Credits | None = Field(None, description="For an app's tool: refuse unless this is its price.")


def shown_meta(app_version: object, credits: object) -> dict[str, Any]:
    return {key: value for key, value in ((_VERSION, app_version), (_CREDITS, credits)) if value is not None}


async def require_terms_shown(runtime: Runtime, call: Call, release: Release, millicredits: int) -> None:
    meta: Mapping[str, Any] = call.dialogue.meta or {}
    if _VERSION not in meta and _CREDITS not in meta:
        return
    shown = validate(ShownTerms, {"app_version": meta.get(_VERSION), "credits": meta.get(_CREDITS)})
    if shown.credits is not None and (expected := to_millicredits(shown.credits)) != millicredits:
        raise Conflict(
            f"“{call.tool.title}” {_cost(millicredits)} now, and you were shown that it {_cost(expected)}. "
            "Nothing was done or charged. Run it again if you agree to the new price.",
            details={"version": release.version, "credits": to_credits(millicredits)},
        )
    if shown.app_version not in (None, release.version):
        async with runtime.database.transaction() as db:
            await require_as_shown(db, release, shown.app_version)


def _cost(millicredits: int) -> str:
    return f"costs {show_credits(millicredits)}" if millicredits else "is free"
