"""An app's charges as its developer sees and refunds them."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from limits import RateLimitItemPerMinute
from pydantic import Field

from marketplace.calling.callbacks import require_app_key
from marketplace.catalogue.app_secrets import APP_KEY_PREFIX
from marketplace.catalogue.values import Slug
from marketplace.publishing.publishers import own_app, publisher_for_token
from services.base.refusals import NotFound
from services.billing.amounts import MAX_CREDITS, to_credits, to_millicredits
from services.billing.meters import METER
from services.billing.monthly import MONTHLY_PRICE
from services.billing.refunds import RefundOrder, refund
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Row
from services.identity.authenticate import tenant_of
from services.tools.fields import Args, Page, Paging, Positive, View
from services.tools.runtime import Runtime
from services.tools.tool import MAX_KEY_LENGTH

_REFUNDS = RateLimitItemPerMinute(120)
_FIRST_ID, _LAST_ID = UUID(int=0), UUID(int=2**128 - 1)


class SearchAppCharges(Paging):
    app: Slug
    workspace_id: UUID | None = None
    charge_id: UUID | None = None


class RefundCharge(Args):
    charge_id: UUID
    credits: Annotated[Decimal, Field(le=MAX_CREDITS, decimal_places=3), Positive] | None = None
    reason: str = Field("", max_length=200, pattern=r"^[^\x00-\x1f]*$")
    idempotency_key: str = Field(min_length=1, max_length=MAX_KEY_LENGTH, coerce_numbers_to_str=True)


class RefundAppCharge(RefundCharge):
    app: Slug


class AppCharge(View):
    charge_id: UUID
    workspace_id: UUID
    workspace: str
    at: datetime
    kind: Literal["call", "usage", "monthly"]
    # The tool's name in a workspace, or the meter's key.
    name: str | None
    quantity: Decimal | None
    credits: Decimal
    refunded: Decimal
    # After refunds.
    earned: Decimal


class Refund(View):
    refund_id: UUID
    charge_id: UUID
    credits: Decimal
    share_reversed: Decimal
    refundable: Decimal
    repeated: bool


async def require_developer(runtime: Runtime, app: str, credential: str) -> None:
    """Before anything below. The app's key will do, so that its server needs no token that could publish."""
    if credential.startswith(APP_KEY_PREFIX):
        await require_app_key(runtime, app, credential)
        return
    async with runtime.database.transaction() as db:
        await own_app(db, (await publisher_for_token(db, credential)).id, app)


async def search_app_charges(runtime: Runtime, args: SearchAppCharges) -> Page[AppCharge]:
    first, last = args.charge_id or _FIRST_ID, args.charge_id or read_cursor(args.cursor, UUID) or _LAST_ID
    found = await runtime.database.fetch(
        "SELECT * FROM charges_of_app($1, $2, $3, $4, $5)",
        *(args.app, args.workspace_id, first, last, args.limit + 1),
        line=args.app,
    )
    # The range includes its ends, so a cursor names the first charge of the next page.
    rows, cursor = cut_page(found, args.limit, lambda _: found[-1]["charge_id"])
    return Page[AppCharge](items=[_charge(row) for row in rows], next_cursor=cursor)


async def refund_charge(runtime: Runtime, app: str, args: RefundCharge) -> Refund:
    await runtime.limiter.hit(_REFUNDS, "refunds", app, what="refunds")
    found = (await search_app_charges(runtime, SearchAppCharges(app=app, charge_id=args.charge_id))).items
    if not found:
        raise NotFound("This app has made no such charge. What was free cannot be refunded.")
    async with runtime.database.transaction(found[0].workspace_id) as db:
        publisher_id = await db.fetchval("SELECT publisher_id FROM apps WHERE slug = $1", app)
        amount = None if args.credits is None else to_millicredits(args.credits)
        order = RefundOrder(args.charge_id, publisher_id, amount, args.reason, args.idempotency_key)
        done = await refund(db, await tenant_of(db, runtime.settings), order)
    return Refund(
        refund_id=done.id,
        charge_id=args.charge_id,
        credits=to_credits(done.millicredits),
        share_reversed=to_credits(done.earned),
        refundable=to_credits(done.left),
        repeated=done.repeated,
    )


def _charge(row: Row) -> AppCharge:
    tool, monthly = row["tool"], row["tool"].endswith(MONTHLY_PRICE)
    amounts = {name: to_credits(row[name]) for name in ("earned", "refunded")}
    return AppCharge(
        kind="monthly" if monthly else "usage" if METER in tool else "call",
        name=None if monthly else tool.rpartition(METER)[2],
        credits=to_credits(row["millicredits"]),
        **dict(row) | amounts,
    )
