"""The app Bank feed, installed in a workspace, against a stand-in for a SimpleFIN server."""

import asyncio
import base64
import datetime as dt
import random
import re
from collections import Counter
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from mcp_types import ElicitResult

from marketplace.examples.bank_feed.matching import FeedLine, StoredLine, day_of, match
from tests.support.agent_controls import approve
from tests.support.browser import signed_in, submit
from tests.support.business import D
from tests.support.connectors import ATTENTION, Installed, running_connector
from tests.support.simplefin import SimpleFin, days_ago, noon_of

CURRENT = {"“Current” at My Bank": "Bank (1000)"}


class Feed(Installed):
    async def install(self, token, **settings):
        await self.owner.call("installApp", app=self.slug, settings={"setup_token": token} | settings, background=True)

    async def configure(self, **settings):
        await self.owner.call("configureApp", app=self.slug, settings=settings)

    async def connect(self, answers=CURRENT):
        await self.call("connect")
        await self.answer(answers)

    async def lines(self):
        rows = await self.business.sql("SELECT date, amount FROM statement_lines ORDER BY date, amount")
        return [((days_ago(0) - day).days, f"{amount:.2f}") for day, amount in rows]

    async def refusal(self):
        return (await self.owner.refused("app_failed", self.tool("connect"))).message


@pytest.fixture(scope="module")
async def served(runtime, server, tmp_path_factory):
    bank = SimpleFin()
    async with running_connector(runtime, "bank-feed", bank, tmp_path_factory.mktemp("feed")) as running:
        yield running, bank


@pytest.fixture
def bank(served, monkeypatch):
    running, bank = served
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    bank.reset()
    bank.current = bank.add_account("Current")
    return bank


@pytest.fixture
async def feed(business, bank):
    feed = Feed(business, "bank-feed", "fetchTransactions")
    await feed.install(bank.setup_token(), first_day=str(days_ago(100)))
    return feed


async def test_it_connects_by_a_form_and_keeps_twins_through_reissued_ids(feed, bank, served):
    bank.add_account("Dollars", "USD")
    bank.add_account("Miles", "https://www.example.com/flight-miles")
    bank.current["balance"], bank.always_sends_pending = "1234.56", True
    for days, amount, words in ((101, "-9", "Too old"), (90, "500", "ACME"), (2, "-3.20", "CAFE"), (2, "0", "Check")):
        bank.post(bank.current, days, amount, words)
    pending = bank.post(bank.current, 1, "-40.00", "HOTEL", pending=True)
    offered = []

    async def choose(context, params):
        fields = params.requested_schema["properties"]
        offered.extend(field["enum"] for field in fields.values())
        return ElicitResult(action="accept", content={name: field["enum"][0] for name, field in fields.items()})

    await asyncio.gather(feed.call("connect"), feed.call("connect"))
    mismatch = [{"question": (await feed.open_questions())[1]["question"], "answer": "Bank (1000)"}]
    refusal = await feed.owner.refused("app_failed", feed.tool("answerQuestions"), answers=mismatch)
    assert "only a USD account fits" in refusal.message
    async with feed.business.owner.mcp(elicitation_callback=choose) as client:
        assert (await client.call_tool(feed.tool("connect"))).structured_content["open_questions"] == []
    assert (offered, bank.claims) == ([["Bank (1000)", "Do not fetch it"], ["Do not fetch it"]], 1)
    [password] = bank.passwords
    assert password.encode() not in Path(served[0].environment["APP_DATA"]).read_bytes()  # noqa: ASYNC240

    assert (await feed.run_on_schedule())["message"] == "Added 2 statement lines."
    assert await feed.business.sql("SELECT date, amount FROM closing_balances") == [(days_ago(0), D("1234.56"))]
    async with signed_in(feed.business.owner) as browser:
        path = f"/apps/{feed.slug}/tools/{feed.tool('getStatus')}"
        shown = (await submit(browser, await browser.get(path), path)).text
    assert re.search(r"Last fetched at</dt><dd>\s*<p>\d+ \w+ \d{4}, \d\d:\d\d</p>", shown)
    # A true twin, at the moment when every id changes.
    bank.post(bank.current, 2, "-3.20", "CAFE")
    bank.reissue_ids(bank.current)
    pending.update(pending=False, amount="-44.00")
    assert await feed.run() == "Added 2 statement lines."
    bank.reissue_ids(bank.current)
    pending.update(posted=noon_of(days_ago(0)))
    bank.current["transactions"][2]["description"] = "Coffee House Ltd"
    assert await feed.run() == "Added 0 statement lines."
    assert await feed.lines() == [(90, "500.00"), (2, "-3.20"), (2, "-3.20"), (1, "-44.00")]

    [(removed,)] = await feed.business.sql("SELECT id FROM statement_lines WHERE amount = -44")
    await feed.owner.call("removeStatementLines", line_ids=[str(removed)])
    bank.reissue_ids(bank.current)
    assert await feed.run() == "Added 0 statement lines."

    await feed.owner.call("uninstallApp", app=feed.slug)
    await feed.business.run_jobs()
    assert served[0].rows_of(feed.business) == []
    await feed.install(bank.setup_token(), first_day=str(days_ago(100)))
    await feed.connect(CURRENT | {"Dollars": "Do not fetch it"})
    # Only the line that was removed, which the app has now forgotten.
    assert await feed.run() == "Added 1 statement line."
    await feed.configure(first_day=str(days_ago(400)))
    assert "Added 1 statement line. The app reads at most a year back" in await feed.run(ATTENTION)


async def test_it_sits_with_a_file_and_asks_when_it_cannot_tell(feed, bank):
    async def import_file(*rows):
        text = "Date,Description,Amount\n" + "".join(f"{days_ago(days)},{words},{sum_}\n" for days, words, sum_ in rows)
        content = base64.b64encode(text.encode()).decode()
        await feed.owner.call("importBankStatement", filename="bank.csv", content_base64=content, confirm=True)

    await import_file((12, "RENT", "-800.00"), (11, "FUEL STOP", "-50.00"), (9, "DD 4471", "-25.00"), (8, "X", "-7.00"))
    bank.post(bank.current, 12, "-800.00", "Standing order to Mill Estates")
    bank.post(bank.current, 9, "-50.00", "Fuel Stop 0042", transacted_at=noon_of(days_ago(11)))
    bank.post(bank.current, 7, "-25.00", "Gym")
    bank.post(bank.current, 6, "-7.00", "Parking")
    bank.post(bank.current, 3, "120.00", "ACME INV-0007")
    await feed.connect()
    assert "Added 1 statement line. The app has 2 questions" in await feed.run(ATTENTION)
    await feed.answer({"Gym": "The same: do not add it", "Parking": "Separate: add it"})
    assert await feed.run() == "Added 1 statement line."
    await import_file((3, "ACME INV-0007", "120.00"), (1, "SHOP", "-1.00"))
    bank.reissue_ids(bank.current)
    bank.post(bank.current, 1, "-1.00", "The Shop")
    assert await feed.run() == "Added 0 statement lines."
    assert [days for days, _ in await feed.lines()] == [12, 11, 9, 8, 6, 3, 1]


async def test_held_lines_are_not_sent_twice_and_errors_are_shown(feed, bank, monkeypatch):
    bank.post(bank.current, 2, "-3.20", "CAFE")
    await feed.connect()
    await feed.owner.call("setHeldTools", tools=["addStatementLines"])
    for days in (1, 0):
        assert "wait for approval" in await feed.run()
        bank.post(bank.current, days, "-3.20", "CAFE")
    [(held,)] = await feed.business.sql("SELECT id FROM held_calls")
    await approve(feed.business, held)
    await feed.owner.call("setHeldTools", tools=[])
    bank.errors = ["You must\x00 <b>reauthenticate</b>.\u202e"]
    assert (
        await feed.run(ATTENTION) == "Added 2 statement lines. The bank's server says: You must <b>reauthenticate</b>."
    )
    assert len((await feed.call("getStatus"))["problems"]) == 1

    bank.errors, bank.current["currency"] = [], "EUR"
    bank.post(bank.current, 0, "-1.00", "In euros")
    await feed.run(ATTENTION)
    assert ("only a EUR account fits" in (await feed.open_questions())[0]["prompt"], len(await feed.lines())) == (
        True,
        3,
    )

    bank.unpaid = True
    assert "wants to be paid" in await feed.run(ATTENTION)
    bank.passwords.clear()
    assert "new setup token" in await feed.run(ATTENTION)
    token = bank.setup_token()
    bank.unclaimed.clear()
    await feed.configure(setup_token=token)
    assert "someone else may be reading" in await feed.refusal()
    await feed.configure(setup_token="not a token!")
    assert "not a SimpleFIN setup token" in await feed.refusal()

    monkeypatch.delenv("APP_PRIVATE_ORIGINS")
    claims = bank.claims
    for scheme, words in (("http", "https://"), ("https", "not a public address")):
        address = f"{bank.origin.replace('http', scheme)}/simplefin/claim/1"
        await feed.configure(setup_token=base64.b64encode(address.encode()).decode())
        assert words in await feed.refusal()
    assert bank.claims == claims


def test_whatever_becomes_of_ids_and_words_the_statement_ends_as_the_feed():
    rng, start = random.Random(3), dt.date(2027, 1, 1)
    for _ in range(200):
        happened, stored = [], []
        for today in range(8):
            for _ in range(rng.randint(0, 3)):
                happened.append((start + dt.timedelta(days=today - rng.choice([0, 0, 1, 5])), D(rng.randint(1, 3))))
            # Ids are kept, or are new, or are even handed to other lines.
            ids = rng.choice([range(99), range(100 * today, 999), rng.sample(range(99), 99)])
            words = rng.choice(["CAFE", "Coffee"])
            feed = [FeedLine(str(ids[n]), day, amount, words) for n, (day, amount) in enumerate(happened)]
            matches = match(feed, stored)
            assert not matches.doubtful
            kept = [(old.date, line) for line, old in matches.known.items()] + [
                (line.date, line) for line in matches.new
            ]
            stored = [StoredLine("", day, line.amount, line.description, line.id) for day, line in kept]
            assert Counter((old.date, old.amount) for old in stored) == Counter(happened)


def test_a_day_without_a_time_is_that_day_in_every_zone():
    midnight = noon_of(dt.date(2027, 1, 5)) - 43_200
    days = [day_of(moment, ZoneInfo("America/Denver")).day for moment in (midnight, midnight + 60)]
    assert (days, day_of(midnight + 43_200, ZoneInfo("Pacific/Auckland")).day) == ([5, 4], 5)
