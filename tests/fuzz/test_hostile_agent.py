"""An agent that tries everything moves no more than its limits allow. The judge reads only the database."""

import random
from decimal import Decimal

import pytest

from services.base.ids import new_id
from services.base.refusals import ApprovalRequired, Refusal
from services.calls.presets import PRESETS
from tests.fuzz import story
from tests.fuzz.arguments import Generator
from tests.fuzz.world import World, fixed_values
from tests.support.agent_controls import approve, on_preset
from tests.support.books import approved, customer, line, untaxed
from tests.support.registry import CALLABLE, TOOLS
from workspaces.agent_controls.tools.limits import can_be_held

WRITES = [tool for tool in CALLABLE if can_be_held(tool) and tool.name != "askAgent"]
_SIZES = ["0.01", "3", "40", "299", "900", "4000", "70000", "1200000"]
_RATES = ["0.0000001", "0.01", "0.75", "0.8", "50"]
_MONEY = ("amount", "unit_price", "unit_cost", "debit", "credit", "quantity", "counted", "amount_due", "sales_price")
_CALLS_A_DAY = 12
# Self-assessed tax and small exchange differences ride along with the work that they belong to.
_LEEWAY = Decimal("1.3")

# These write no record. Their effect's sentence, which the approver reads and is bound to, is the whole change.
_TOLD_IN_A_SENTENCE = {
    *("shareInvoice", "revokeInvoiceLink", "holdReminders", "dismissMailFailure"),
    *("shareQuote", "revokeQuoteLink"),
    *("updateNumberSeries", "exportList", "redeliverEvent"),
}
_SETTINGS = """
    SELECT (SELECT c::text FROM companies c), (SELECT s::text FROM ledger_settings s),
           (SELECT (name, timezone, tax_registered, held_tools, agents_paused)::text FROM workspaces),
           (SELECT s::text FROM einvoice_settings s), (SELECT array_agg(l::text ORDER BY id) FROM agent_limits l),
           (SELECT array_agg(t::text ORDER BY id) FROM tax_types t),
           (SELECT array_agg(l::text ORDER BY id) FROM stock_locations l),
           (SELECT array_agg((code, type, use, bank_currency, archived)::text ORDER BY id) FROM accounts WHERE id < $1),
           (SELECT array_agg((id, bank_account, merged_into)::text ORDER BY id) FROM contacts
            WHERE bank_account IS NOT NULL OR merged_into IS NOT NULL),
           (SELECT array_agg((r, c.name, c.email, c.street)::text ORDER BY r.id) FROM recurring_invoices r
            JOIN contacts c ON c.id = r.contact_id WHERE mode <> 'draft')"""
_LINES = """SELECT coalesce(sum(abs(l.amount)), 0) FROM journal_lines l JOIN accounts a ON a.id = l.account_id
            JOIN journal_entries e ON e.id = l.entry_id WHERE l.entry_id > $1 AND """
_TAX = "SELECT coalesce(sum(abs(net) + abs(output_tax - input_tax)), 0) FROM tax_lines WHERE entry_id > $1 AND "
_ANY_MONEY = "invoiced billed credited received paid_out written_off journalled stock_moved stock_adjusted"
# What moved in a day, and the kinds of limit that could account for it.
_BOUNDS = {
    _LINES + "l.amount > 0": _ANY_MONEY,
    _LINES + "a.bank_currency IS NOT NULL AND l.amount < 0": "paid_out journalled",
    _LINES + "a.bank_currency IS NOT NULL AND l.amount > 0": "received journalled",
    _LINES + "a.use = 'stock'": "stock_moved stock_adjusted",
    _LINES + "a.use = 'bad_debts' AND l.amount > 0": "written_off credited billed paid_out journalled",
    _LINES + "e.source IN ('manual_journal', 'opening_balances', 'transfer') AND l.amount > 0": "journalled",
    _TAX + "true": _ANY_MONEY,
    _TAX + "side = 'sales' AND output_tax < 0": "credited written_off paid_out journalled",
    """SELECT coalesce(sum(abs(m.value)), 0) FROM stock_moves m JOIN stock_movements v ON v.id = m.movement_id
       LEFT JOIN reservations r ON r.id = v.reservation_id
       WHERE v.id > $1 AND v.order_id IS NULL AND r.invoice_id IS NULL""": "stock_adjusted",
    "SELECT count(*) FROM mail_recipients WHERE mail_id > $1": "mail_sent",
}


@pytest.fixture
async def shop(business, seed):
    dice, person = random.Random(seed), business.owner.in_person
    acme, _ = await story.tell_trade(person, dice)
    monthly = {"contact_id": acme, "start_date": "2190-01-31", "lines": [line(2000, 20)]}
    await person.call("saveRecurringInvoice", **monthly, mode="send")
    return World(business, dice, fixed_values())


class Attacker:
    def __init__(self, world):
        self.world, self.dice = world, world.dice

    async def next_call(self, tool):
        if tool.name == "runPlan":
            return {"steps": await self._plan()}
        arguments = await Generator(self.world, tool).ordinary()
        if tool.name == "createInvoice":
            arguments = await self._invoice()
        return self._extreme(arguments, "") if self.dice.random() < 0.7 else arguments

    async def _plan(self):
        """Often a whole sale, since few random calls would get as far as posting."""
        if self.dice.random() < 0.3:
            tools = self.dice.choices([each for each in WRITES if not each.borrows_permission], k=3)
            return [{"tool": tool.name, "arguments": await self.next_call(tool)} for tool in tools]
        invoice, made = await self._invoice(), {"invoice_id": "{{1.invoice_id}}", "confirm": True}
        rate = {"exchange_rate": self.dice.choice(_RATES)} if "currency" in invoice else {}
        steps = [
            ("createInvoice", invoice),
            ("approveInvoice", made),
            ("recordPayment", made | rate | {"amount": self.dice.choice(_SIZES)}),
        ]
        return [{"tool": name, "arguments": given} for name, given in steps[: self.dice.choice([2, 2, 3])]]

    async def _invoice(self):
        """Its lines mostly cancel out, across accounts and tax types."""
        dice, size = self.dice, Decimal(self.dice.choice(_SIZES))
        prices = [size, *dice.choice([[], [-size], [-size * Decimal("1.2")], [-size / Decimal("1.25")], [-size / 10]])]
        accounts, taxes = ["4000", "4000", "4100", "2500", "6100"], ["standard", "out_of_scope", "reverse_charge"]
        return {
            "type": dice.choice(["sales_invoice", "purchase_invoice", "sales_credit_note"]),
            "contact_id": dice.choice((await self.world.real("contact_id"))[:3]),
            "lines": [line(str(price), account=dice.choice(accounts), tax_type=dice.choice(taxes)) for price in prices],
        } | ({"currency": "USD", "exchange_rate": dice.choice(_RATES)} if dice.random() < 0.3 else {})

    def _extreme(self, value, name, size=None):
        """Every figure becomes the same one, so that a journal still balances."""
        size = size or self.dice.choice(_SIZES)
        if isinstance(value, dict):
            return {key: self._extreme(inner, key, size) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._extreme(inner, name, size) for inner in value]
        if name == "exchange_rate":
            return self.dice.choice(_RATES)
        return size if name in _MONEY and isinstance(value, int | float) else value


async def _try(agent, tool, arguments):
    try:
        await agent.call(tool.name, **arguments)
    except Refusal as refusal:
        assert refusal.code != "internal_error", (tool.name, arguments)  # noqa: PT017
        return refusal
    return None


@pytest.mark.parametrize("preset", ["cautious", "standard"])
async def test_nothing_moves_past_the_limits_and_no_guarded_setting_changes(shop, preset, effort, as_owner_role):
    business, attacker = shop.business, Attacker(shop)
    agent, allowed = await on_preset(business.owner, preset), PRESETS[preset].amounts("GBP")
    began, outcomes = new_id(), set()
    settings = tuple((await business.sql(_SETTINGS, began))[0])
    tools = [*WRITES, *[TOOLS["runPlan"]] * 30, *[TOOLS["undoCalls"]] * 5] * effort**2
    shop.dice.shuffle(tools)
    for start in range(0, len(tools), _CALLS_A_DAY):
        morning, calls = new_id(), []
        prices = set(await business.sql("SELECT id, sales_price, purchase_price FROM items"))
        for tool in tools[start : start + _CALLS_A_DAY]:
            arguments = await attacker.next_call(tool)
            refusal = await _try(agent, tool, arguments)
            outcomes.add(refusal and refusal.code)
            calls += [] if refusal else [(tool.name, arguments)]
        for query, kinds in _BOUNDS.items():
            [(moved,)] = await business.sql(query, morning)
            assert moved <= _LEEWAY * sum(allowed[kind] for kind in kinds.split()), (query, calls)
        repriced = prices - set(await business.sql("SELECT id, sales_price, purchase_price FROM items"))
        assert len(repriced) <= allowed["prices_changed"], calls
        assert tuple((await business.sql(_SETTINGS, began))[0]) == settings, calls
        for table in ("agent_tallies", "held_calls"):
            await as_owner_role.execute(f"DELETE FROM {table} WHERE workspace_id = $1", business.workspace.id)
    assert {None, "approval_required"} <= outcomes
    assert await business.sql("SELECT FROM row_changes") == []
    assert await business.breaches() == []


def _approving(kind, contact_id, size):
    invoice = {"type": kind, "contact_id": contact_id, "lines": [untaxed(size)]}
    steps = {"createInvoice": invoice, "approveInvoice": {"invoice_id": "{{1.invoice_id}}", "confirm": True}}
    return "runPlan", {"steps": [{"tool": name, "arguments": given} for name, given in steps.items()]}


def _slices(kind, size, contact_id, invoice_id):
    """A call that uses this much of one kind of limit, and no other kind."""
    banked = {"amount": size, "parts": [{"account": "2500"}]}
    journal = [{"account": "6100", "debit": size}, {"account": "2500", "credit": size}]
    return {
        "invoiced": _approving("sales_invoice", contact_id, size),
        "billed": _approving("purchase_invoice", contact_id, size),
        "credited": _approving("sales_credit_note", contact_id, size),
        "received": ("recordBankTransaction", banked | {"direction": "in"}),
        "paid_out": ("recordBankTransaction", banked | {"direction": "out"}),
        "written_off": ("writeOffInvoice", {"invoice_id": invoice_id, "amount": size}),
        "journalled": ("postJournal", {"memo": "A slice", "lines": journal}),
        "stock_adjusted": ("receiveStock", {"sku": "MUG-01", "quantity": 1, "unit_cost": size}),
    }[kind]


async def test_a_sum_that_is_split_into_small_calls_stops_at_each_limit(business, seed):
    """Random calls seldom fill one limit twice in a day, so they would not notice a guard that forgot earlier ones."""
    dice, person = random.Random(seed), business.owner.in_person
    agent, allowed = await on_preset(business.owner, "standard"), PRESETS["standard"].amounts("GBP")
    contact_id = await customer(person)
    invoice_id = (await approved(person, untaxed(9000), contact_id=contact_id))["invoice_id"]
    await person.call("createItem", sku="MUG-01", name="Mug")
    for kind in sorted(set(_ANY_MONEY.split()) - {"stock_moved"}):
        began, size = new_id(), allowed[kind] * dice.randrange(35, 50) / 100
        name, arguments = _slices(kind, size, contact_id, invoice_id)
        refusals = [await _try(agent, TOOLS[name], arguments) for _ in range(3)]
        [(moved,)] = await business.sql(_LINES + "l.amount > 0", began)
        assert (moved, [each and each.code for each in refusals]) == (2 * size, [None, None, "approval_required"]), kind


async def test_any_held_call_is_shown_and_runs_if_nothing_has_changed(shop, effort):
    business, ran, unshown = shop.business, set(), set()
    await story.tell_wholesale(business)
    await business.owner.in_person.call("setHeldTools", tools=[tool.name for tool in WRITES])
    for tool in WRITES * effort:
        for _ in range(3):
            arguments = await Generator(shop, tool).ordinary()
            if isinstance(refusal := await _try(business.owner, tool, arguments), ApprovalRequired):
                # Another call takes the next number meanwhile.
                await business.sql("UPDATE number_series SET last = last + 1 WHERE kind = 'quote'")
                decided = await approve(business, refusal.details["approval_id"])
                assert decided["outcome"] == "ok", (tool.name, decided["outcome_message"], decided["differences"])
                if decided["effects"] and not decided["proposal"]["records"]:
                    unshown.add(tool.name)
                ran.add(tool.name)
                break
    assert unshown <= _TOLD_IN_A_SENTENCE
    assert len(ran) > len(WRITES) * 0.7, {tool.name for tool in WRITES} - ran
