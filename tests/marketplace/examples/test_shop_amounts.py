"""The arithmetic and the paging of the app Shop orders, without a workspace."""

import datetime as dt
import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from marketplace.examples.connector.store import Store
from marketplace.examples.shop_orders import woocommerce
from marketplace.examples.shop_orders.amounts import credit_for, lines_of, rates_of, rounded
from marketplace.examples.shop_orders.orders import Order, Problem, Refund
from marketplace.examples.shop_orders.records import Scan
from marketplace.examples.shop_orders.scanning import changed_pages
from tests.support.apps import serving
from tests.support.business import D
from tests.support.woocommerce import KEY, SECRET, WooCommerce, as_sent, now

ITEMS = st.tuples(st.integers(0, 10**6), st.integers(1, 1200), st.sets(st.integers(0, 2), max_size=2))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(ITEMS, min_size=1, max_size=8),
    st.sampled_from([("GBP", "0.01"), ("JPY", "1"), ("KWD", "0.001")]),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_lines_and_refunds_come_to_the_shops_figures(items, money, rounds_each_line, rng):
    (currency, unit), woo = money, WooCommerce()
    rates, step = [woo.add_rate(rate) for rate in ("20", "5.5", "8.375")], unit if rounds_each_line else "0.000001"
    unit = D(unit)
    made = [
        woo.item("Thing", (D(net) * unit / 7).quantize(D(step)), *(rates[i] for i in used), quantity=count, step=step)
        for net, count, used in items
    ]
    fee = woo.item("Discount", -(made[0]["total"] / 10).quantize(unit), rates[0], step=step)
    sent = woo.add_order(*made, fees=[fee], currency=currency, unit=unit)
    lines = lines_of(Order.model_validate(as_sent(sent, 6)))

    assert (sum(line.gross for line in lines), sum(line.tax for line in lines)) == (sent["total"], sent["total_tax"])
    for line in lines:
        quantity, price = line.quantity_and_price
        assert rounded(quantity * price, unit) == line.gross
        assert abs(line.tax - line.item.total_tax) <= 2 * unit
        assert rates_of(line.item) or not line.tax

    left = [line.gross for line in lines]
    assume(sum(left))
    for last in (False, False, True):
        amount = sum(left) if last else unit * rng.randint(0, int(sum(left) / unit))
        if amount:
            named = [(item, item["total"]) for item in rng.sample(made, rng.randint(0, 1)) if not item["taxes"]]
            refund = Refund.model_validate(as_sent(woo.refund(sent, *named, amount=amount), 6))
            amounts = credit_for(refund, lines, left, unit).amounts
            assert sum(amounts) == amount
            assert all(part * whole >= 0 and abs(part) <= abs(whole) for part, whole in zip(amounts, left, strict=True))
            left = [whole - part for part, whole in zip(amounts, left, strict=True)]
    assert not any(left)


def test_a_refund_of_tax_alone_or_of_too_much_is_left_to_a_person():
    woo = WooCommerce()
    sent = woo.add_order(mug := woo.item("Mug", "10.00", woo.add_rate(20)))
    lines = lines_of(Order.model_validate(as_sent(sent)))
    tax_alone = woo.refund(sent, (mug, "10.00"), amount="2.00")
    tax_alone["line_items"][0]["total"] = D(0)
    for refund, words in ((tax_alone, "more tax"), (woo.refund(sent, amount="12.01"), "does not fit")):
        with pytest.raises(Problem, match=words):
            credit_for(Refund.model_validate(as_sent(refund)), lines, [D(12)], D("0.01"))


async def test_no_order_is_missed_while_the_shop_changes_between_pages(runtime, tmp_path, monkeypatch):
    woo, rng, store = WooCommerce(), random.Random(7), Store(tmp_path / "data")
    store.admit("workspace", "installation")
    table, first_day = store.table("installation", Scan), now().date() - dt.timedelta(days=30)
    for _ in range(80):
        woo.add_order(woo.item("Mug", "1"), at=now() - dt.timedelta(days=rng.choice([5, 5, 50])))
    seen = set()

    async def churn(request):
        listed = [order for order in woo.orders.values() if order["status"] != "trash"]
        for order in rng.sample(listed, 2):
            woo.change(order, status=rng.choice(["trash", "trash", "completed"]))
        if rng.random() < 0.3:
            woo.add_order(woo.item("Mug", "1"))

    async def search(stop_after=None):
        async for page in changed_pages(shop, table, first_day, whole=False):
            if len(seen) > (stop_after or 1000):
                return
            seen.update(order["id"] for order in page.orders)

    monkeypatch.setattr(woocommerce, "PAGE", 8)
    async with serving(runtime, woo.asgi) as origin:
        monkeypatch.setenv("APP_PRIVATE_ORIGINS", origin)
        shop = woocommerce.Shop({"shop_url": origin, "consumer_key": KEY, "consumer_secret": SECRET})
        woo.on_request = churn
        await search(stop_after=20)
        await search()
        woo.on_request = None
        await search()
    store.db.close()
    live = [order for order in woo.orders.values() if order["status"] != "trash"]
    wanted = {order["id"] for order in live if order["date_modified_gmt"] > str(first_day)}
    assert (wanted - seen, len(wanted) > 30) == (set(), True)
