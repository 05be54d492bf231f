"""`listChanges`: everything once, and then every change, whatever order transactions commit in."""

import asyncio
import random
from contextlib import AsyncExitStack
from datetime import timedelta
from uuid import UUID

import asyncpg

from services.db.database import plain_url
from services.db.paging import read_cursor
from tests.support.agent_controls import undo
from tests.support.books import approved, customer, line
from tests.support.races import interleave
from tests.support.sync import as_app
from tests.workspaces.exports.test_archive import archive_of, restored
from workspaces.records.changes.cursors import Cursor
from workspaces.records.changes.positions import END, Snapshot, Span, ended, from_now, left_after


class Reader:
    def __init__(self, member, **first):
        self.member, self.arguments = member, first

    async def page(self, **arguments):
        page = await self.member.call("listChanges", **self.arguments | arguments)
        self.arguments = {"cursor": page["cursor"]}
        assert len(page["items"]) <= arguments.get("limit", 100)
        return page

    async def read(self, **arguments):
        items = []
        while True:
            items += (page := await self.page(**arguments))["items"]
            if not page["more"]:
                return items

    async def told(self, *names, **arguments):
        return {each["record_id"]: tuple(each[name] for name in names) for each in await self.read(**arguments)}


async def test_a_reader_gets_everything_and_then_what_changed(business, owner):
    shop, person = as_app(owner), owner.in_person
    invoice = await approved(owner, line(100, 20))
    sale, acme = invoice["invoice_id"], invoice["contact_id"]
    await owner.call(
        "recordBankTransaction", direction="out", amount=5, parts=[{"account": "6600", "tax_type": "exempt"}]
    )
    # As for records from before there was a log.
    await business.sql("DELETE FROM record_changes")
    reader, script = Reader(shop), Reader(owner, record_types=["contact"])
    assert [each["record_type"] for each in await reader.read(limit=1)] == [
        "contact",
        "invoice",
        "journal",
        "bank_transaction",
    ]
    assert (await reader.read(), list(await script.told())) == ([], [acme])

    ann, bob = [
        (await shop.call("createContact", name=name, external_id=name))["contact_id"] for name in ("Ann", "Bob")
    ]
    await person.call("updateContact", contact_id=bob, phone="1")
    await shop.call("updateContact", contact_id=bob, phone="2")
    await owner.call("setRecordFields", record_id=acme, add_tags=["wine"])
    payment = (await person.call("recordPayment", invoice_id=sale, amount=5))["payment_id"]
    told = await reader.told("external_id", "own", "version")
    assert [told[each] for each in (ann, bob, acme)] == [("Ann", True, 1), ("Bob", False, 3), (None, False, 2)]
    assert {sale, payment} <= told.keys()
    assert await script.told("external_id", "own") == {ann: (None, False), bob: (None, False), acme: (None, True)}

    deleted, undone = [
        (await shop.call("createInvoice", type="sales_invoice", external_id=n))["invoice_id"] for n in "12"
    ]
    await undo(person, "createInvoice")
    await person.call("deleteInvoice", invoice_id=deleted)
    await person.call("mergeContacts", contact_id=acme, duplicate_id=bob, confirm=True)
    assert await reader.told("change", "external_id", "merged_into", limit=2) == {
        deleted: ("deleted", "1", None),
        undone: ("deleted", "2", None),
        bob: ("merged", "Bob", acme),
        acme: ("changed", "Bob", None),
    }
    await undo(person, "deleteInvoice")
    await person.call("eraseContact", contact_id=ann)
    assert await reader.told("change", "external_id") == {deleted: ("changed", "1"), ann: ("erased", None)}
    assert await business.sql("SELECT FROM record_changes WHERE former_ids IS NOT NULL") == []
    assert (await script.told("change")).keys() == {ann, bob, acme}

    # A note on an invoice is no record of its own, though it is in the same table.
    notes = [await person.call("addNote", text="Away", **on) for on in ({"contact_id": acme}, {"record_id": sale})]
    for note in notes:
        await person.call("deleteNote", note_id=note["note_id"])
    assert await reader.told("record_type", "change") == {notes[0]["note_id"]: ("note", "deleted")}


async def test_a_reader_sees_only_what_it_may_and_a_new_type_whole(owner):
    invoice = await approved(owner, line(100, 20))
    limited = as_app(owner, grant=["contacts.read"])
    await limited.refused("not_permitted", "listChanges", record_types=["invoice"])
    await limited.refused("invalid_input", "listChanges", record_types=["invoices"])
    reader = Reader(limited)
    assert list(await reader.told()) == [invoice["contact_id"]]
    gone = await owner.call("createInvoice", type="sales_invoice")
    await owner.call("deleteInvoice", invoice_id=gone["invoice_id"])
    assert await reader.read() == []
    reader.member = as_app(owner, grant=["contacts.read", "invoices.read"])
    assert list(await reader.told()) == [invoice["invoice_id"]]


async def test_a_cursor_that_cannot_be_followed_says_what_to_do(business, owner):
    await customer(owner)
    text = (await owner.call("listChanges"))["cursor"]
    cursor, copy = read_cursor(text, Cursor), await restored(business.runtime, await archive_of(owner))
    too_old = cursor.model_copy(update={"since": cursor.since - timedelta(days=90, minutes=1)})
    ahead = cursor.model_copy(update={"unread": [Span(END - 1, END)]})
    for member, given in ((copy.owner, text), (owner, too_old.text), (owner, ahead.text)):
        refusal = await member.refused("conflict", "listChanges", cursor=given)
        assert (refusal.details, "without a cursor" in refusal.message) == ({"start_again": True}, True)
    for given in ("nonsense", text[:-8], cursor.model_copy(update={"unread": [Span(0, END)] * 2}).text):
        await owner.refused("invalid_input", "listChanges", cursor=given)
    assert len(await Reader(copy.owner).read()) == 1
    operator = await asyncpg.connect(plain_url(business.runtime.settings.database_owner_url))
    await operator.execute("TRUNCATE record_changes")
    await operator.close()
    assert (await owner.refused("conflict", "listChanges", cursor=text)).details == {"start_again": True}


async def test_a_late_commit_is_not_skipped_and_holds_nothing_up(owner, new_business):
    reader, seen, elsewhere = Reader(owner), [], await new_business()
    await reader.read()

    async def overtake():
        seen.extend([await customer(owner, "Quick Ltd"), await reader.told()])

    async with elsewhere.transaction() as long:
        await long.execute("SELECT pg_current_xact_id()")
        slow, _ = await interleave(customer(owner, "Slow Ltd"), overtake(), after="INSERT INTO audit_entries")
        assert seen[1] == {seen[0]: ()}
        assert list(await reader.told()) == [slow]
    assert await reader.read() == []


async def test_a_copy_kept_by_random_reads_among_open_transactions_ends_up_right(runtime, business, owner):
    chance, reader, copy, writers = random.Random(19), Reader(owner, record_types=["contact"]), {}, []
    ids = [await customer(owner, f"Customer {number}") for number in range(12)]

    def apply(items):
        for each in items:
            copy[each["record_id"]] = each["version"]
        for gone in [key for key, version in copy.items() if version is None]:
            del copy[gone]

    async with AsyncExitStack() as stack:
        for number in range(4):
            connection = await asyncpg.connect(plain_url(runtime.settings.database_owner_url))
            stack.push_async_callback(connection.close)
            await connection.execute(f"SET tradehall.workspace = '{business.workspace.id}'")
            # Each has contacts of its own, so that none waits for another.
            writers.append((connection, ids[number::4]))
        for step in range(400):
            (connection, own), dice = chance.choice(writers), chance.random()
            if dice < 0.25:
                apply((await reader.page(limit=chance.randint(1, 3)))["items"])
            elif not connection.is_in_transaction():
                await connection.execute("BEGIN")
            elif dice < 0.5:
                await connection.execute("COMMIT" if dice < 0.45 else "ROLLBACK")
            elif dice < 0.6:
                own.append(str(UUID(int=chance.getrandbits(128))))
                add = "INSERT INTO contacts (workspace_id, id, name, archived) VALUES ($1, $2, 'New', false)"
                await connection.execute(add, business.workspace.id, own[-1])
            elif dice < 0.65:
                await connection.execute("DELETE FROM contacts WHERE id = $1", chance.choice(own))
            else:
                await connection.execute("UPDATE contacts SET phone = $2 WHERE id = $1", chance.choice(own), str(step))
            if step % 40 == 39:
                apply(await reader.read(limit=2))
                truth = (
                    "SELECT id::text, coalesce(version, 1) FROM contacts LEFT JOIN record_versions ON record_id = id"
                )
                assert copy == dict(map(tuple, await business.sql(truth)))


async def test_a_reader_beside_real_calls_misses_none(owner):
    reader, seen = Reader(owner), set()
    writing = asyncio.gather(*(customer(owner, f"Customer {number}") for number in range(40)))
    while not writing.done():
        seen |= {each["record_id"] for each in (await reader.page(limit=3))["items"]}
    assert seen | (await reader.told()).keys() == set(await writing)


def test_each_committed_row_is_read_exactly_once():
    for seed in range(200):
        chance, next_id, running, log, read = random.Random(seed), 3, {1: [], 2: []}, [], []
        unread = from_now(Snapshot(next_id, [1, 2]))
        for step in range(120):
            dice, snapshot = chance.random(), Snapshot(next_id, sorted(running))
            if dice < 0.3 or step == 119:
                spans = [((s.first, s.after_record or UUID(int=0)), s.before) for s in ended(unread, snapshot)]
                rows = sorted(row for row in log if any(start < row and row[0] < end for start, end in spans))
                read += (taken := rows[: None if step == 119 else chance.randint(1, 3)])
                unread = left_after(unread, snapshot, *(taken[-1] if taken != rows else (next_id,)))
            elif dice < 0.5 or not running:
                running[next_id], next_id = [], next_id + 1
            elif dice < 0.8:
                running[each := chance.choice(list(running))].append((each, UUID(int=chance.getrandbits(128))))
            else:
                log += running.pop(chance.choice(list(running)))
        assert sorted(read) == sorted(log), seed
        assert len(unread) == len(running) + 1
