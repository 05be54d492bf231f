"""What must be true of a workspace afterwards. Each check yields a sentence for each breach."""

import email
from collections import Counter

from tests.chaos.partner import PRICE
from tests.chaos.shops import CREDITS

_MOVES = "SELECT i.sku FROM stock_moves m JOIN items i ON i.id = m.item_id WHERE m.quantity"
_CONTACTS, _APPROVED = "SELECT name FROM contacts", "SELECT reference FROM invoices WHERE sequence IS NOT NULL"
# For each tool, queries that give a write's mark once for each time that it was done.
_TRACES = {
    "createContact": [_CONTACTS],
    "createInvoice": ["SELECT reference FROM invoices"],
    "approveInvoice": [_APPROVED],
    "sendInvoice": ["SELECT reference FROM invoices WHERE sent_at IS NOT NULL"],
    "recordPayment": ["SELECT reference FROM payments"],
    "createItem": ["SELECT sku FROM items"],
    "receiveStock": [f"{_MOVES} > 0"],
    "reserveStock": ["SELECT i.sku FROM reservation_lines r JOIN items i ON i.id = r.item_id"],
    "dispatchStock": [f"{_MOVES} < 0"],
    "runPlan": [_CONTACTS, _APPROVED],
}
_CHARGES = "SELECT d.arguments::json ->> 'reference' FROM credit_charges c JOIN audit_details d ON d.id = c.id"
_ENTRIES = """SELECT d.arguments::json ->> 'idempotency_key' FROM audit_entries e JOIN audit_details d ON d.id = e.id
              WHERE e.outcome = 'ok' AND NOT e.replayed"""


async def _count(shop, query):
    return Counter(row[0] for row in await shop.business.sql(query))


async def writes_happened_once(shop):
    traces = {query: await _count(shop, query) for query in {_CHARGES}.union(*_TRACES.values())}
    entries = await _count(shop, _ENTRIES)
    for write in shop.writes:
        done = [traces[query][write.mark] for query in _TRACES.get(write.tool, [_CHARGES])]
        if max(done) > 1:
            yield f"{write.tool} {write.key} was done {max(done)} times."
        elif write.acknowledged and not min(done):
            yield f"{write.tool} {write.key} was acknowledged, and is lost."
        elif set(done) != {entries[write.key]}:
            yield f"{write.tool} {write.key} left {done} records, and {entries[write.key]} audit entries."


async def numbers_have_no_gap(shop):
    numbers = await _count(shop, "SELECT sequence FROM invoices WHERE sequence IS NOT NULL")
    if missing := sorted(set(range(1, numbers.total() + 1)) - set(numbers)):
        yield f"The invoice numbers {missing} are missing."


async def credits_add_up(shop):
    funds, charges = await shop.business.owner.call("getCreditBalance"), (await _count(shop, _CHARGES)).total()
    if funds["available"] + funds["held"] != CREDITS - PRICE * charges:
        yield f"{funds['available']} credits are left of {CREDITS}, after {charges} calls at {PRICE}."
    if holds := await shop.business.sql("SELECT id FROM credit_holds"):
        yield f"{len(holds)} holds on credits are left."


async def jobs_are_done(shop, mailed, heard):
    for kind, count in (await _count(shop, "SELECT kind FROM outbox")).items():
        yield f"{count} jobs of the kind {kind} are left."
    if await shop.business.sql("SELECT id FROM audit_backlog LIMIT 1"):
        yield "Audit entries are left unsealed."
    for invoice in await shop.business.sql("SELECT id, reference, sent_at FROM invoices WHERE sequence IS NOT NULL"):
        mark = invoice["reference"]
        if (mails := mailed[f"{mark}@buyers.example"]) != (sent := int(invoice["sent_at"] is not None)):
            yield f"The invoice {mark} was mailed {mails} times, and not {sent}."
        if str(invoice["id"]) not in heard:
            yield f"The event for the invoice {mark} never arrived."


def mail_by_address(home):
    return Counter(email.message_from_bytes(path.read_bytes())["To"] for path in home.glob("mail/*.eml"))


async def breaches_in(shop, mailed, heard):
    checks = (
        writes_happened_once(shop),
        numbers_have_no_gap(shop),
        jobs_are_done(shop, mailed, heard),
        # Last, since it makes a call, whose entry nobody is left to seal.
        credits_add_up(shop),
    )
    # And what `tradehall check` runs: the books, stock, credits and the trail's chain.
    return [breach for check in checks async for breach in check] + await shop.business.breaches()
