"""Reading a shop through WooCommerce's REST API v3. Nothing is ever written to it."""

import datetime as dt
import json
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime
from itertools import count, pairwise
from typing import Any, TypeVar

import httpx2
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, ValidationError

from ..connector.outbound import Unreachable, read_url, request
from .orders import Order, Problem, Refund, TaxRate

Model = TypeVar("Model", bound=BaseModel)
PAGE = 100
_MOST_PAGES_OF_REFUNDS = 10
# With the default of 2, each line would be rounded by itself, and a currency with 3 decimals would lose one.
_DECIMALS = 6


@dataclass(frozen=True)
class Page:
    # Unread, so that one malformed order does not spoil its page. Each has an id.
    orders: list[dict[str, Any]]
    total: int | None
    # By the shop's clock, which is the one that stamps its orders.
    read_at: dt.datetime


class Shop:
    def __init__(self, settings: Mapping[str, str]) -> None:
        url = read_url(settings.get("shop_url", ""), "The shop's address in the app's settings")
        self.url = url.copy_with(userinfo=b"", query=None, fragment=None, path=url.path.rstrip("/") + "/")
        self._auth = settings.get("consumer_key", "").strip(), settings.get("consumer_secret", "").strip()
        self._rates: dict[int, TaxRate | None] = {}

    def admin_url(self, order_id: int) -> str:
        return f"{self.url}wp-admin/post.php?post={order_id}&action=edit"

    async def changed_orders(self, since: dt.datetime, offset: int) -> Page:
        """By id, which no edit changes."""
        after = f"{since.astimezone(dt.UTC):%Y-%m-%dT%H:%M:%S}"
        query = {"modified_after": after, "dates_are_gmt": "true", "orderby": "id", "order": "asc"}
        orders, headers = await self._get("orders", **query, per_page=PAGE, offset=offset)
        if not isinstance(orders, list) or not all(isinstance(o, dict) and type(o.get("id")) is int for o in orders):
            raise ToolError(
                f"{self.url.host} did not answer with a list of orders. Check the shop's address, and that its "
                "permalinks are not set to Plain."
            )
        if any(later["id"] <= earlier["id"] for earlier, later in pairwise(orders)):
            raise ToolError(f"{self.url.host} did not sort its orders as it was asked to, so some could be missed.")
        total = headers.get("x-wp-total", "")
        return Page(orders, int(total) if total.isdecimal() else None, _sent_at(headers))

    async def order(self, order_id: int) -> Order | None:
        found, _ = await self._get(f"orders/{order_id}")
        return None if found is None else read(Order, found)

    async def refunds(self, order: Order) -> list[Refund]:
        """Oldest first."""
        refunds: dict[int, Refund] = {}
        for page in count(1):
            found, _ = await self._get(f"orders/{order.id}/refunds", per_page=PAGE, page=page)
            if not isinstance(found, list) or page > _MOST_PAGES_OF_REFUNDS:
                raise Problem("The shop did not list its refunds.")
            refunds |= {refund.id: refund for refund in (read(Refund, each) for each in found)}
            if len(found) < PAGE:
                break
        if any(summary.id not in refunds for summary in order.refunds):
            raise Problem("Its refunds changed while they were being read. The next sync reads them again.")
        return [refunds[key] for key in sorted(summary.id for summary in order.refunds)]

    async def tax_rate(self, rate_id: int) -> TaxRate | None:
        if rate_id not in self._rates:
            found, _ = await self._get(f"taxes/{rate_id}")
            self._rates[rate_id] = None if found is None else read(TaxRate, found)
        return self._rates[rate_id]

    async def _get(self, path: str, **query: str | int) -> tuple[Any, httpx2.Headers]:
        """None if the shop has no such thing."""
        url = self.url.join(f"wp-json/wc/v3/{path}").copy_merge_params(query | {"dp": _DECIMALS})
        response = await request("GET", url, auth=self._auth)
        host, status = self.url.host, response.status_code
        if status in (401, 403):
            raise ToolError(f"{host} refused the consumer key and secret. Check them, and that the key may read.")
        if response.is_redirect:
            raise ToolError(f"{host} redirects elsewhere. In the app's settings, give the address that it leads to.")
        try:
            body = json.loads(response.content, parse_float=Decimal)
        except (ValueError, RecursionError):
            body = None
        # A page from a proxy, or a shop whose WooCommerce is switched off, does not say that an order is gone.
        gone = isinstance(body, dict) and str(body.get("code")).startswith("woocommerce_")
        if status == 404 and (gone or path == "orders"):
            return None, response.headers
        if status != 200 or body is None:
            raise Unreachable(f"{host} did not answer as WooCommerce does (HTTP {status}).")
        return body, response.headers


def read(model: type[Model], given: Any) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        place = " ".join(str(part) for part in error.errors()[0]["loc"]).replace("_", " ")
        raise Problem(f"The shop sent something that the app cannot read ({place or 'all of it'}).") from None


def _sent_at(headers: httpx2.Headers) -> dt.datetime:
    now = dt.datetime.now(dt.UTC)
    try:
        return min(now, parsedate_to_datetime(headers.get("date", "")).astimezone(dt.UTC))
    except ValueError:
        return now
