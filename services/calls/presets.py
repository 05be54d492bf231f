"""The sets of limits that a person chooses from when they connect an agent."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from services.audit.effects import Measure
from services.calls.limits import COUNTED, VERBS, Limit, Period, show_amount
from services.calls.models import AgentLimit
from services.db.transaction import Transaction
from services.identity.caller import Tenant

_MAIN_KINDS = (Measure.INVOICED, Measure.CREDITED, Measure.RECEIVED, Measure.PAID_OUT, Measure.MAIL_SENT)
# How each kind that a preset bars reads without an amount.
_ANY_AMOUNT = {
    Measure.CREDITED: "credit anything",
    Measure.PAID_OUT: "pay anything out",
    Measure.WRITTEN_OFF: "write anything off",
    Measure.JOURNALLED: "post a journal",
    Measure.STOCK_ADJUSTED: "adjust stock",
}


@dataclass(frozen=True)
class Preset:
    title: str
    # For a day, in a currency whose unit is worth about a pound, a dollar or a euro.
    limits: Mapping[Measure, int]

    def amounts(self, currency: str) -> dict[Measure, Decimal]:
        scale = next((factor for factor, codes in _UNITS_TO_THE_EURO.items() if currency in codes.split()), 1)
        return {m: Decimal(most * (1 if m in COUNTED else scale)) for m, most in self.limits.items()}

    def describe(self, currency: str, kinds: Collection[Measure] = _MAIN_KINDS) -> str:
        """Its figures for these kinds, in a sentence or two."""
        if not self.limits:
            return "Only the workspace's own limits apply."
        amounts = self.amounts(currency)
        named = [m for m in VERBS if m in kinds]
        allowed = [f"{VERBS[m]} {show_amount(m, amounts[m], currency)}" for m in named if amounts[m]]
        barred = [_ANY_AMOUNT[m] for m in named if not amounts[m]]
        if not allowed:
            return f"To {_listed(barred, 'or')}, it needs a person's approval."
        asks = f"To do more, or to {_listed(barred, 'or')}, it" if barred else "To do more it"
        return f"Each day it may {_listed(allowed, 'and')}. {asks} needs a person's approval."


def _listed(parts: list[str], last_joint: str) -> str:
    return f"{', '.join(parts[:-1])} {last_joint} {parts[-1]}" if len(parts) > 1 else parts[0]


# Orders of magnitude only, so that a preset means about the same everywhere.
_UNITS_TO_THE_EURO = {
    10: "BRL CNY CZK DKK HKD MAD MXN NOK SEK THB TRY TWD ZAR",
    100: "DZD EGP HUF INR ISK JPY KES PHP PKR RSD UAH",
    1000: "ARS CLP COP KRW NGN",
    10_000: "IDR VND",
}


def _preset(title: str, traded: int, lost: int, paid_out: int, emails: int, prices: int) -> Preset:
    trading = dict.fromkeys(
        (Measure.INVOICED, Measure.BILLED, Measure.ORDERED, Measure.RECEIVED, Measure.STOCK_MOVED), traded
    )
    losing = dict.fromkeys((Measure.CREDITED, Measure.WRITTEN_OFF, Measure.STOCK_ADJUSTED), lost)
    moving = dict.fromkeys((Measure.PAID_OUT, Measure.JOURNALLED), paid_out)
    return Preset(title, trading | losing | moving | {Measure.MAIL_SENT: emails, Measure.PRICES_CHANGED: prices})


PRESETS = {
    "cautious": _preset("Cautious", 1000, 0, 0, 10, 5),
    "standard": _preset("Standard", 5000, 300, 1000, 50, 25),
    "none": Preset("No limits of its own", {}),
}


def standard_limits(workspace: Tenant, person_id: UUID, connection_id: UUID, unless: Iterable[Limit]) -> list[Limit]:
    """For whoever has Standard's figures without anyone having set them. A kind that `unless` limits is left out."""
    amounts, limited = PRESETS["standard"].amounts(workspace.currency), {limit.measure for limit in unless}
    return [
        Limit(None, person_id, connection_id, measure, Period.DAY, most)
        for measure, most in amounts.items()
        if measure not in limited
    ]


async def apply_preset(db: Transaction, workspace: Tenant, connection_id: UUID, key: str) -> None:
    person_id = await db.fetchval("SELECT person_id FROM connections WHERE id = $1", connection_id)
    scope = {"workspace_id": workspace.id, "person_id": person_id, "connection_id": connection_id}
    amounts = PRESETS[key].amounts(workspace.currency)
    await db.add(
        *(AgentLimit(**scope, measure=measure, period=Period.DAY, amount=most) for measure, most in amounts.items())
    )
