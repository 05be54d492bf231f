from collections.abc import AsyncIterator

from services.base.money import UNITS
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from workspaces.invoicing.deposits.reading import MOVES, deposits_on

_BALANCE = """SELECT coalesce(-sum(amount), 0) FROM journal_lines
              WHERE account_id = (SELECT id FROM accounts WHERE use = 'deposits')"""
_ORDERS = f"SELECT deposit_order_id, count(*) FROM {MOVES} WHERE deposit_order_id IS NOT NULL GROUP BY 1"


async def deposits_equal_their_account(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    moves = {row[0]: row[1] for row in await db.fetch(_ORDERS)}
    deposits = await deposits_on(db, moves)
    held = sum(each.base_held for each in deposits)
    if (balance := await db.fetchval(_BALANCE)) != held:
        yield f"the deposits not yet deducted come to {held}, but their account holds {balance}."
    for each in deposits:
        if each.left * each.whole < 0 or abs(each.left) > abs(each.whole):
            yield f"more is deducted or credited of the deposit {each.number} than it charged."
        # In another currency, each invoice rounds its lines and its tax.
        rounding = 0 if each.exchange_rate == 1 else 2 * moves[each.order_id] * UNITS[workspace.currency]
        if abs(each.base_held - each.net_held * each.exchange_rate) > rounding:
            yield f"what the books hold of the deposit {each.number} does not follow from its deductions."
