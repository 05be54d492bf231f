"""An app's charges in the developer portal, and refunding them."""

from contextlib import suppress
from uuid import UUID

from fastapi import APIRouter, Response

from marketplace.catalogue.releases import releases_of
from marketplace.publishing.publishers import own_app, publisher_of
from marketplace.usage.charges import RefundCharge, SearchAppCharges, refund_charge, search_app_charges
from services.base.refusals import NotFound
from services.billing.amounts import show_credits, to_millicredits
from services.tools.validation import validate
from web.pages.kit import PersonalPage

router = APIRouter(prefix="/developers/charges")


@router.get("/{app}")
async def charges(page: PersonalPage, app: str) -> Response:
    name = await _name_of_own_app(page, app)
    wanted = {"app": app, "cursor": page.text("cursor") or None}
    found = None
    with suppress(ValueError):  # Text that is not an id finds nothing.
        sought = UUID(query) if (query := page.text("query").strip()) else None
        for argument in ("workspace_id", "charge_id") if sought else ("workspace_id",):
            found = await search_app_charges(page.runtime, validate(SearchAppCharges, wanted | {argument: sought}))
            if found.items:
                break
    return page.render("apps/developer_charges.html", app=app, name=name, found=found)


@router.post("/{app}")
async def refund(page: PersonalPage, app: str) -> Response:
    await _name_of_own_app(page, app)

    async def work() -> Response:
        done = await refund_charge(page.runtime, app, page.read(RefundCharge))
        amount = show_credits(to_millicredits(done.credits))
        return page.redirect(page.next_path or f"/developers/charges/{app}", f"You refunded {amount}.")

    return await page.attempt(work(), lambda: charges(page, app))


async def _name_of_own_app(page: PersonalPage, app: str) -> str:
    async with page.runtime.database.transaction() as db:
        if (publisher := await publisher_of(db, page.person.id)) is None:
            raise NotFound("You have no publisher profile yet.")
        await own_app(db, publisher.id, app)
        return (await releases_of(db, app))[0].manifest.name
