"""Dated far ahead, so that a job worker on the real clock leaves these schedules alone."""

import asyncio
from datetime import timedelta
from decimal import Decimal as D

import pytest

from tests.support.books import approved, customer, line, trial_balance
from tests.support.invoicing import mail_of, set_time, text_of, undo_last
from workspaces.invoicing.module import MODULE
from workspaces.invoicing.recurring.issuing import issue_in

SAVE = "saveRecurringInvoice"


@pytest.fixture
def run_at(monkeypatch):
    async def run(business, moment, workers=1):
        workspace = (await business.owner.caller()).workspace
        with monkeypatch.context() as patch:
            set_time(patch, moment)
            await asyncio.gather(*(issue_in(business.runtime, workspace) for _ in range(workers)))
        return (await business.owner.in_person.call("searchInvoices", oldest_first=True))["items"]

    return run


async def monthly(member, **more):
    details = {"start_date": "2127-01-31", "lines": [line(100, 20, description="Support, {month}")]} | more
    saved = await member.call(SAVE, contact_id=await customer(member), **details)
    return {"recurring_id": saved["recurring_id"]}


async def state(member, key):
    return (await member.call("searchRecurringInvoices", **key))["items"][0]


async def test_monthly_from_31_january_after_a_late_run_by_several_workers(business, owner, run_at):
    key = await monthly(owner.in_person, mode="send", end_date="2127-05-30")
    assert await run_at(business, "2127-01-30T23:59") == []
    made = await run_at(business, "2127-08-01T09:00", workers=4)
    assert [(each["number"], each["invoice_date"]) for each in made] == [
        ("INV-0001", "2127-01-31"),
        ("INV-0002", "2127-02-28"),
        ("INV-0003", "2127-03-31"),
        ("INV-0004", "2127-04-30"),
    ]
    invoice = await owner.call("getInvoice", invoice_id=made[1]["invoice_id"])
    assert (invoice["lines"][0]["description"], invoice["history"][0]["through"]) == (
        "Support, February 2127",
        "schedule",
    )
    assert (len(await mail_of(business)), (await state(owner, key))["next_dates"]) == (4, [])
    assert await business.breaches() == []


async def test_the_day_is_the_workspaces(new_business, run_at):
    for timezone, count in (("Europe/Berlin", 1), ("Europe/London", 0)):
        business = await new_business(timezone=timezone)
        await monthly(business.owner, start_date="2128-01-01")
        assert len(await run_at(business, "2127-12-31T23:30")) == count


async def test_an_agent_cannot_turn_approval_on_and_any_change_by_one_turns_it_off(business, owner, run_at):
    key = await monthly(owner.in_person, mode="send")
    await owner.refused("not_permitted", SAVE, **key, mode="approve")
    await owner.refused("not_permitted", "runPlan", steps=[{"tool": SAVE, "arguments": key | {"mode": "send"}}])
    await owner.refused("not_found", "issueRecurringInvoice", **key, date="2127-01-31")
    changed = await owner.call(SAVE, **key, lines=[line(9000, 20)])
    assert (changed["mode"], "only drafts" in changed["warnings"][0]) == ("draft", True)
    await undo_last(owner, SAVE)
    assert [(await state(owner, key))[name] for name in ("mode", "total")] == ["draft", 120]
    assert [each["status"] for each in await run_at(business, "2127-02-01T09:00")] == ["draft"]


async def test_an_agents_schedule_obeys_the_pause_and_the_hold(business, owner, run_at, as_owner_role):
    key = await monthly(owner)
    change = "UPDATE workspaces SET agents_paused = $2, held_tools = $3 WHERE id = $1"
    for paused, held in ((True, []), (False, ["createInvoice"])):
        await as_owner_role.execute(change, owner.workspace.id, paused, held)
        await run_at(business, "2127-02-01T09:00")
    assert (await owner.call("searchInvoices"))["items"] == []
    await owner.in_person.call(SAVE, **key)
    assert len(await run_at(business, "2127-02-01T09:00")) == 1


async def test_it_runs_with_the_members_rights_as_they_are_then(business, owner, run_at):
    finance = await business.member("finance")
    key = await monthly(finance.in_person, mode="approve")
    await (await business.member("bookkeeper")).in_person.refused("not_permitted", SAVE, **key, mode="approve")
    await business.sql("UPDATE memberships SET role = 'bookkeeper' WHERE role = 'finance'")
    assert [each["status"] for each in await run_at(business, "2127-02-01T09:00")] == ["draft"]
    assert "not approved" in (await state(owner, key))["problem"]
    await business.sql("UPDATE memberships SET removed_at = now() WHERE role = 'bookkeeper'")
    for day in ("01", "01", "02"):
        assert len(await run_at(business, f"2127-03-{day}T09:00")) == 1
    assert ["no longer a member" in text_of(mail) for mail in await mail_of(business)] == [False, True]
    await owner.in_person.call(SAVE, **key)
    assert [each["status"] for each in await run_at(business, "2127-03-02T09:00")] == ["draft", "approved"]


async def test_a_change_repeats_no_date_and_resuming_skips_what_was_missed(business, owner, run_at, monkeypatch):
    key = await monthly(owner)
    await run_at(business, "2127-02-01T09:00")
    assert (await owner.call(SAVE, **key, start_date="2126-12-31"))["next_dates"][0] == "2127-02-28"
    assert (await owner.call(SAVE, **key, active=False))["next_dates"] == []
    assert len(await run_at(business, "2127-05-01T09:00")) == 1
    set_time(monkeypatch, "2127-05-01T09:00")
    assert (await owner.call(SAVE, **key, active=True))["next_dates"] == ["2127-05-31", "2127-06-30", "2127-07-31"]


async def test_one_is_copied_from_an_invoice_refused_when_wrong_and_undone(owner):
    invoice = await approved(owner, line(11.99, 20), prices_include_tax=True, reference="PO-1")
    copy = {"copy_invoice_id": invoice["invoice_id"]}
    for wrong in ({}, {"start_date": "2001-01-01"}, {"start_date": "2127-02-01", "end_date": "2127-01-01"}):
        await owner.refused("invalid_input", SAVE, **copy, **wrong)
    await owner.in_person.refused("conflict", SAVE, **copy, start_date="2127-01-01", currency="EUR", mode="approve")
    saved = await owner.call(SAVE, **copy, start_date="2128-02-29", frequency="yearly")
    assert (saved["total"], saved["reference"], saved["next_dates"][1]) == (D("11.99"), None, "2129-02-28")
    await undo_last(owner, SAVE)
    assert (await owner.call("searchRecurringInvoices"))["items"] == []


async def test_the_workers_schedules_find_the_workspaces_with_work(business, owner, monkeypatch):
    tomorrow = business.workspace.today() + timedelta(days=1)
    await owner.call("updateCompany", payment_days=0)
    await monthly(owner.in_person, start_date=tomorrow, end_date=tomorrow, mode="approve")
    await owner.in_person.call("setReminderSchedule", days=[0])
    set_time(monkeypatch, f"{tomorrow}T12:00")
    for schedule in MODULE.schedules:
        await schedule.run(business.runtime)
    assert [mail["Subject"] for mail in await mail_of(business)] == ["Reminder: invoice INV-0001 from Test Trading Ltd"]


async def test_a_line_keeps_its_account_when_the_chart_is_renumbered(business, owner, run_at):
    key = await monthly(owner.in_person, mode="approve", lines=[line(100, 20, account="4100")])
    await owner.call("saveAccount", code="4100", new_code="4150")
    await owner.call("saveAccount", code="4100", name="Grants", type="income")
    assert (await state(owner, key))["lines"][0]["account"] == "4150"
    await run_at(business, "2127-01-31T09:00")
    assert (await trial_balance(business))["4150"] == -100
