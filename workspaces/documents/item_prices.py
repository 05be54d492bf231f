"""The price of an item for one contact: from their price list, their terms as its supplier, or the item itself."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from services.base.refusals import InvalidInput
from services.tools.context import Context
from services.tools.fields import PRICE_DIGITS
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import less_discount, round_price
from workspaces.documents.price_sources import PriceSource, Sourced
from workspaces.items.price_lists.queries import InForce, prices_in_force
from workspaces.items.price_lists.rules import rules_for
from workspaces.items.schemas import ItemView
from workspaces.ledger.terms import Side


@dataclass(frozen=True, slots=True)
class Prices:
    """Those of one document, before tax and in its currency."""

    side: Side
    base: str
    currency: str
    rate: Decimal | None
    contact_id: UUID | None
    listed: InForce | None

    def of(self, item: ItemView, quantity: Decimal, earlier: Sourced | None, field: str) -> Sourced | None:
        """None if the line is to keep `earlier`: it had the item's own price, and no other applies now."""
        agreed = self._listed(item, quantity, field) if self.side is Side.SALES else self._suppliers(item, field)
        if isinstance(agreed, Sourced):
            return agreed
        if earlier and earlier.source == PriceSource.ITEM:
            return None
        return Sourced(self._own(item, field, agreed), PriceSource.ITEM, agreed)

    def _listed(self, item: ItemView, quantity: Decimal, field: str) -> Sourced | str | None:
        """The price, or else why one was passed over."""
        if not (listed := self.listed):
            return None
        passed_over, near = None, [*listed.rules.get(item.item_id, ()), *listed.rules.get(None, ())]
        for rule in rules_for(near, item.item_id, item.category, quantity):
            if rule.price is None:
                price = less_discount(self._own(item, field, passed_over), rule.discount_percent or Decimal(0))
            elif listed.currency in (self.currency, self.base):
                price = self._converted(item, rule.price, listed.currency, field)
            else:
                passed_over = f"its price on {listed.name} is in {listed.currency}"
                continue
            return Sourced(price, PriceSource.PRICE_LIST, ", ".join([listed.name, *rule.terms]))
        return passed_over

    def _suppliers(self, item: ItemView, field: str) -> Sourced | str | None:
        if not (supplier := item.supplied_by(self.contact_id)) or supplier.price is None:
            return None
        if supplier.currency not in (self.currency, self.base):
            return f"the supplier's price is in {supplier.currency}"
        price = self._converted(item, supplier.price, supplier.currency, field)
        return Sourced(price, PriceSource.SUPPLIER, supplier.supplier_code and f"their code {supplier.supplier_code}")

    def _own(self, item: ItemView, field: str, passed_over: str | None) -> Decimal:
        price = item.sales_price if self.side is Side.SALES else item.purchase_price
        if price is None:
            also = f", and {passed_over}" if passed_over else ""
            raise InvalidInput.at(
                field,
                f"{item.sku} has no {self.side} price{also}. Give one here, or set it on the item.",
                next_step="Set it with updateItem.",
            )
        return self._converted(item, price, self.base, field)

    def _converted(self, item: ItemView, price: Decimal, currency: str, field: str) -> Decimal:
        """A document has a rate only for the workspace's currency."""
        if currency == self.currency:
            return price
        if self.rate is None:
            raise InvalidInput.at(
                field,
                f"{item.sku} is priced in {currency}. Give a price in {self.currency}, or an exchange rate.",
                next_step="Give the rate as exchange_rate.",
            )
        return converted_price(price, currency, self.currency, self.rate, field)


async def load_prices(
    ctx: Context,
    side: Side,
    currency: str,
    rate: Decimal | None,
    contact: ContactView | None,
    day: dt.date | None,
    item_ids: Iterable[UUID],
) -> Prices:
    """Only a customer who has a price list costs a query."""
    listed, wanted = None, set(item_ids)
    if side is Side.SALES and contact and contact.price_list_id and wanted:
        listed = await prices_in_force(ctx.db, contact.price_list_id, wanted, day or ctx.workspace.today())
    return Prices(side, ctx.workspace.currency, currency, rate, contact.contact_id if contact else None, listed)


def converted_price(price: Decimal, old: str, new: str, rate: Decimal, field: str) -> Decimal:
    """`rate` is how many of the old currency one of the new is worth."""
    if (converted := price / rate).adjusted() >= PRICE_DIGITS:
        raise InvalidInput.at(field, f"At that exchange rate this price has more than {PRICE_DIGITS} digits. Check it.")
    return round_price(converted, new, like=(price, old))
