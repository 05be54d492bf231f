"""A stand-in for a shop, built from WooCommerce's REST API v3 documentation. It has not been compared with a real one.

Fields, parameters, defaults, headers and errors are those of the pages on orders, refunds, tax rates, pagination and
authentication. Parameters that those pages do not list are refused.
"""

import base64
import datetime as dt
import html
import math
import secrets
from decimal import ROUND_HALF_UP, Decimal
from itertools import count

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

KEY, SECRET = "ck_reader", "cs_4321x75"
# The site is three hours behind GMT, as in the documentation's examples.
_SITE = dt.timedelta(hours=-3)
_PAGING = {"context", "page", "per_page", "offset", "order", "orderby", "dp"}
_ORDER_FILTERS = {"modified_after", "dates_are_gmt", "status"}
JOHN = {
    "first_name": "John",
    "last_name": "Doe",
    "company": "",
    "address_1": "9 Market Street",
    "address_2": "",
    "city": "Leeds",
    "state": "",
    "postcode": "LS1 6DT",
    "country": "GB",
    "email": "john.doe@example.com",
    "phone": "0113 496 0000",
}


def now():
    return dt.datetime.now(dt.UTC).replace(tzinfo=None, microsecond=0)


def _dated(name, moment):
    return {name: moment and (moment + _SITE).isoformat(), f"{name}_gmt": moment and moment.isoformat()}


def _error(status, code, message):
    return JSONResponse({"code": code, "message": message, "data": {"status": status}}, status)


def as_sent(value, dp=2):
    """Amounts are strings with `dp` decimals."""
    if isinstance(value, dict):
        return {key: as_sent(inner, dp) for key, inner in value.items()}
    if isinstance(value, list):
        return [as_sent(inner, dp) for inner in value]
    return f"{value.quantize(Decimal(1).scaleb(-dp), ROUND_HALF_UP):f}" if isinstance(value, Decimal) else value


class WooCommerce:
    def __init__(self):
        self.asgi = Starlette(
            routes=[
                Route("/wp-json/wc/v3/orders", self._guarded(self._list_orders, _PAGING | _ORDER_FILTERS)),
                Route("/wp-json/wc/v3/orders/{id:int}", self._guarded(self._order, {"dp"})),
                Route("/wp-json/wc/v3/orders/{id:int}/refunds", self._guarded(self._list_refunds, _PAGING)),
                Route("/wp-json/wc/v3/taxes/{id:int}", self._guarded(self._tax_rate, {"dp"})),
            ]
        )
        self.reset()

    def reset(self):
        self.orders, self.refunds, self.rates, self.ids = {}, {}, {}, count(701)
        # Awaited before each answer. It may change the shop, or return a response of its own.
        self.on_request = None

    def add_rate(self, percent, country="GB", name="VAT", compound=False):
        rate = {"id": next(self.ids), "country": country, "state": "", "rate": f"{Decimal(percent):.4f}", "name": name}
        self.rates[rate["id"]] = rate | {"priority": 1, "compound": compound, "shipping": True, "class": "standard"}
        return rate["id"]

    def item(self, name, total, *rates, quantity=1, step="0.01", **more):
        """Its tax is rounded to `step`. A shop that rounds at the subtotal keeps more decimals on its lines."""
        total, taxes = Decimal(total), []
        for rate in map(self.rates.get, rates):
            taxed = total + (sum(tax["total"] for tax in taxes) if rate["compound"] else 0)
            tax = (taxed * Decimal(rate["rate"]) / 100).quantize(Decimal(step), ROUND_HALF_UP)
            taxes.append({"id": rate["id"], "total": tax, "subtotal": tax})
        tax = sum((each["total"] for each in taxes), Decimal(0))
        figures = {"subtotal": total, "subtotal_tax": tax, "total": total, "total_tax": tax, "taxes": taxes}
        described = {"name": html.escape(name), "quantity": quantity, "tax_class": "", "sku": "", "meta_data": []}
        return {"id": next(self.ids), "product_id": 93, "variation_id": 0} | described | figures | more

    def add_order(self, *items, shipping=(), fees=(), coupons=(), paid=True, at=None, unit="0.01", **more):
        order_id, at, every = next(self.ids), at or now(), [*items, *shipping, *fees]

        def summed(amounts):
            return sum(amounts, Decimal(0)).quantize(Decimal(unit), ROUND_HALF_UP)

        def tax_at(rate_id, lines):
            return summed(tax["total"] for line in lines for tax in line["taxes"] if tax["id"] == rate_id)

        used = [self.rates[key] for key in dict.fromkeys(tax["id"] for line in every for tax in line["taxes"])]
        shared = ("id", "total", "total_tax", "taxes", "meta_data")
        self.orders[order_id] = order = {
            "id": order_id,
            "parent_id": 0,
            "number": str(order_id),
            "order_key": f"wc_order_{secrets.token_hex(6)}",
            "status": "processing" if paid else "pending",
            "currency": "GBP",
            **_dated("date_created", at),
            **_dated("date_modified", at),
            **_dated("date_paid", at if paid else None),
            **_dated("date_completed", None),
            "total": summed(line["total"] + line["total_tax"] for line in every),
            "total_tax": summed(line["total_tax"] for line in every),
            "prices_include_tax": False,
            "customer_id": 0,
            "billing": JOHN,
            "shipping": {key: "" for key in JOHN if key not in ("email", "phone")},
            "payment_method": "stripe",
            "payment_method_title": "Card",
            "transaction_id": "",
            "meta_data": [],
            "line_items": list(items),
            "shipping_lines": [{key: s[key] for key in shared} | {"method_title": s["name"]} for s in shipping],
            "fee_lines": [{key: fee[key] for key in (*shared, "name", "tax_class")} for fee in fees],
            "coupon_lines": [{"id": next(self.ids), "code": code, "discount": Decimal(1)} for code in coupons],
            "tax_lines": [
                {
                    "id": next(self.ids),
                    "rate_code": f"{rate['country']}-{rate['name']}-1".upper(),
                    "rate_id": rate["id"],
                    "label": rate["name"],
                    "compound": rate["compound"],
                    "tax_total": tax_at(rate["id"], [*items, *fees]),
                    "shipping_tax_total": tax_at(rate["id"], shipping),
                }
                for rate in used
            ],
            "refunds": [],
        } | more
        self.refunds[order_id] = []
        return order

    def change(self, order, paid=False, **fields):
        order.update(fields | _dated("date_modified", now()) | (_dated("date_paid", now()) if paid else {}))

    def refund(self, order, *parts, amount=None, reason="", at=None, marks_order=True):
        """Each part is an item and the net that goes back. An amount takes precedence over the items."""
        lines = []
        for item, net in parts:
            line = self.item(item["name"], -Decimal(net), *(tax["id"] for tax in item["taxes"]), quantity=-1)
            lines.append(line | {"meta_data": [{"id": 1, "key": "_refunded_item_id", "value": str(item["id"])}]})
        amount = Decimal(amount or -sum(line["total"] + line["total_tax"] for line in lines))
        refund = {"id": next(self.ids), **_dated("date_created", at or now()), "amount": amount, "reason": reason}
        self.refunds[order["id"]].append(refund := refund | {"refunded_payment": True, "line_items": lines})
        order["refunds"].insert(0, {"id": refund["id"], "reason": reason, "total": -amount})
        if marks_order:
            whole = not order["total"] + sum(each["total"] for each in order["refunds"])
            self.change(order, status="refunded" if whole else order["status"])
        return refund

    def _guarded(self, answer, parameters):
        async def endpoint(request):
            if self.on_request and (response := await self.on_request(request)):
                return response
            if request.headers.get("authorization") != f"Basic {base64.b64encode(f'{KEY}:{SECRET}'.encode()).decode()}":
                return _error(401, "woocommerce_rest_cannot_view", "Sorry, you cannot list resources.")
            query = request.query_params
            if query.keys() - parameters or query.get("orderby", "date") not in ("date", "id"):
                return _error(400, "rest_invalid_param", "Invalid parameter(s)")
            found = answer(request.path_params.get("id"), query)
            if found is None:
                return _error(404, "woocommerce_rest_shop_order_invalid_id", "Invalid ID.")
            if isinstance(found, dict):
                return JSONResponse(as_sent(found, int(query.get("dp", 2))))
            return self._page(found, query)

        return endpoint

    def _page(self, found, query):
        by = "id" if query.get("orderby") == "id" else "date_created_gmt"
        found = sorted(found, key=lambda each: each[by], reverse=query.get("order", "desc") == "desc")
        size = int(query.get("per_page", 10))
        start = int(query.get("offset", 0)) or (int(query.get("page", 1)) - 1) * size
        headers = {"X-WP-Total": str(len(found)), "X-WP-TotalPages": str(math.ceil(len(found) / size))}
        return JSONResponse(as_sent(found[start : start + size], int(query.get("dp", 2))), headers=headers)

    def _list_orders(self, _, query):
        stamp = "date_modified_gmt" if query.get("dates_are_gmt") in ("true", "1") else "date_modified"
        after, status = query.get("modified_after", ""), query.get("status", "any")
        return [
            order
            for order in self.orders.values()
            if order[stamp] > after and (order["status"] != "trash" if status == "any" else order["status"] == status)
        ]

    def _order(self, order_id, _):
        return self.orders.get(order_id)

    def _list_refunds(self, order_id, _):
        return self.refunds.get(order_id)

    def _tax_rate(self, rate_id, _):
        return self.rates.get(rate_id)
