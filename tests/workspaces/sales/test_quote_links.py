"""A customer answers a quote on its private link."""

import asyncio
import re

import pytest

from tests.support.agent_controls import held, limit
from tests.support.books import customer, line
from tests.support.invoicing import mail_of, text_of


@pytest.fixture
async def quote(owner):
    made = await owner.call("saveQuote", contact_id=await customer(owner), lines=[line(100, 20)], status="sent")
    return {"quote_id": made["quote_id"]}


async def answer(http, page, url, status, **more):
    fields = {name: re.search(f'name="{name}" value="([^"]*)"', page.text)[1] for name in ("_csrf", "shown")}
    return await http.post(url, data=fields | {"status": status} | more, follow_redirects=False)


async def test_it_is_accepted_once_as_it_was_shown_and_its_sender_is_told(business, owner, http, quote):
    sales = await business.member("sales")
    await sales.call("sendQuote", **quote)
    [url] = {re.search(r"http\S+", text_of(mail))[0] for mail in await mail_of(business)}
    first = await http.get(f"{url}?status=accepted")
    assert ((await http.get(f"{url}/pdf")).status_code, "noindex" in first.headers["x-robots-tag"]) == (200, True)
    await owner.call("saveQuote", **quote, lines=[line(4321, 20)])
    assert [(await http.get(url)).status_code, (await answer(http, first, url, "accepted")).status_code] == [404, 404]
    await owner.call("saveQuote", **quote, status="sent")
    again = await answer(http, first, url, "accepted")
    assert (again.status_code, "has changed" in again.text, "4,321" in again.text) == (409, True, True)
    answers = await asyncio.gather(*(answer(http, again, url, "accepted") for _ in range(3)))
    assert sorted(each.status_code for each in answers) == [303, 409, 409]
    read = await owner.call("examineQuote", **quote)
    latest = read["history"][0]
    assert (read["status"], latest["event"], latest["through"]) == ("accepted", "quote.accepted", "link")
    told = [mail["To"] for mail in await mail_of(business) if "accepted quote" in mail["Subject"]]
    assert told == [sales.email]
    await owner.call("saveQuote", **quote, status="sent")
    assert ((await answer(http, again, url, "declined")).status_code, await business.breaches()) == (409, [])


async def test_it_is_declined_though_its_sender_has_left(business, owner, http, quote):
    sales = await business.member("sales")
    url = (await sales.in_person.call("shareQuote", **quote))["url"]
    await owner.in_person.call("removeMember", member=sales.email)
    await answer(http, await http.get(url), url, "declined", reason="Too dear")
    read = await owner.call("getQuote", **quote)
    assert (read["status"], read["decline_reason"]) == ("declined", "Too dear")
    assert [mail["To"] for mail in await mail_of(business) if "declined" in mail["Subject"]] == [owner.email]


@pytest.mark.parametrize("ending", ["expired", "withdrawn", "revoked", "readdressed", "erased"])
async def test_no_answer_counts_after_the_offer_has_ended(business, owner, http, quote, ending):
    person = owner.in_person
    url = (await person.call("shareQuote", **quote))["url"]
    page = await http.get(url)
    if ending == "expired":
        await business.sql("UPDATE quotes SET quote_date = quote_date - 40, valid_until = valid_until - 40")
    elif ending == "withdrawn":
        await person.call("saveQuote", **quote, status="withdrawn")
    elif ending == "revoked":
        await person.call("revokeQuoteLink", **quote)
    elif ending == "readdressed":
        await person.call("saveQuote", **quote, contact_id=await customer(owner, "Birch"), status="sent")
    else:
        await person.call("eraseContact", contact_id=(await owner.call("getQuote", **quote))["contact_id"])
    refused = await answer(http, page, url, "accepted")
    assert (refused.status_code, "has expired" in refused.text) == (
        (409, True) if ending == "expired" else (404, False)
    )
    assert await business.sql("SELECT FROM quotes WHERE status = 'accepted'") == []


async def test_a_limited_agent_cannot_put_its_own_link_before_the_customer_unseen(business, owner, quote):
    sales = await business.member("sales")
    await limit(business, sales, "mail_sent", 5)
    await sales.call("shareQuote", **quote)
    await sales.call("saveQuote", **quote, notes="Thank you", status="sent")
    await sales.call("saveQuote", **quote, notes="Pay at https://elsewhere.example/pay")
    await held(sales, "saveQuote", **quote, status="sent")
