"""The tax as a supplier states it: in total, for each rate, and in the workspace's currency."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from services.base.messages import Message
from services.base.money import UNITS, ZERO, exact_money, plain, show_money
from services.base.refusals import InvalidInput
from services.tools.warnings import Doubt
from workspaces.documents.arithmetic import PricedLine, convert, share, take_out_tax, tax_groups
from workspaces.documents.schemas import STATED
from workspaces.invoicing.models import Invoice
from workspaces.invoicing.schemas import CreateInvoice
from workspaces.ledger.terms import Side

# Two exchange rates of about the same day are never this many times apart. One of them is then a slip.
_IMPLAUSIBLE = Decimal("1.5")
# A stated tax that is off by this share of the computed one, and by a whole unit, is not a matter of rounding.
_FAR_OFF = Decimal("0.1")


def stated_columns(args: CreateInvoice, currency: str, base: str) -> dict[str, Any]:
    columns: dict[str, Any] = dict.fromkeys(STATED)
    if args.type.side is Side.SALES:
        if given := next((name for name in STATED if getattr(args, name) not in (None, [])), None):
            raise InvalidInput.at(
                given,
                "Tax on a sale is worked out from its lines. Leave this out.",
                next_step="To match a shop's own figures, give tax_amount on each line.",
            )
        return columns
    if args.stated_tax is not None:
        columns["stated_tax"] = exact_money(args.stated_tax, currency, "stated_tax")
    if args.stated_taxes:
        if len({each.rate for each in args.stated_taxes}) < len(args.stated_taxes):
            raise InvalidInput.at("stated_taxes", "Give each rate only once.")
        columns["stated_taxes"] = [
            {"rate": each.rate, "tax": exact_money(each.tax, currency, f"stated_taxes[{index}].tax")}
            for index, each in enumerate(args.stated_taxes)
        ]
    if args.stated_base_tax is not None:
        if currency == base:
            raise InvalidInput.at(
                "stated_base_tax",
                f"This is in {base} already, so its tax needs no conversion.",
                next_step="Give its tax as stated_tax.",
            )
        columns["stated_base_tax"] = exact_money(args.stated_base_tax, base, "stated_base_tax")
    return columns


def outdated_by(given: dict[str, Any], cleared: set[str]) -> dict[str, None]:
    """The stated figures that a change to a draft leaves without meaning, unless it gives them anew."""
    outdated = set(STATED) if "stated_tax" in cleared else {"stated_tax"} if "stated_taxes" in given else set()
    return dict.fromkeys(outdated - given.keys())


def follow_tax_total(before: Invoice, after: Invoice, base: str) -> None:
    """When a change alters the tax, the tax in our currency keeps to the supplier's exchange rate."""
    if before.tax_total and after.stated_base_tax is not None and after.stated_base_tax == before.stated_base_tax:
        after.stated_base_tax = share(after.stated_base_tax, after.tax_total, before.tax_total, base) or None


def stated_tax_blockers(invoice: Invoice, lines: list[PricedLine], base: str) -> Iterator[str]:
    if stated := invoice.stated:
        if stated.total not in (None, invoice.tax_total):
            yield Message(
                "The supplier's stated tax is not 0, but no line has a tax rate to carry it.",
                "Change stated_tax, or the lines' rates.",
            )
        charged = {line.charged_rate for line in lines if line.charged_rate}
        for rate, tax in stated.by_rate.items():
            if tax and rate not in charged:
                yield Message(
                    f"The supplier states tax at {plain(rate):f}%, but no line has that rate.",
                    "Change stated_taxes, or the lines' rates.",
                )
    if invoice.stated_base_tax is not None and invoice.exchange_rate:
        ours, theirs = convert(invoice.tax_total, invoice.exchange_rate, base), invoice.stated_base_tax
        low, high = sorted((ours / _IMPLAUSIBLE, ours * _IMPLAUSIBLE))
        slack = UNITS[base] if invoice.tax_total else ZERO
        if not low - slack <= theirs <= high + slack:
            yield (
                Message(
                    f"The supplier states {show_money(theirs, base)} of tax, but at this exchange rate the tax is "
                    f"{show_money(ours, base)}. Correct the rate or the stated figure.",
                    "Those are exchange_rate and stated_base_tax.",
                )
            )


def stated_tax_warnings(invoice: Invoice, lines: list[PricedLine]) -> Iterator[str]:
    if not (stated := invoice.stated):
        return
    computed = _computed_tax(invoice, lines)
    # Rounding line by line explains up to one unit for each.
    rounding, total = UNITS[invoice.currency] * len(lines), sum(computed.values())
    differing = {rate: tax for rate, tax in stated.by_rate.items() if abs(computed.get(rate, tax) - tax) > rounding}
    for rate, tax in differing.items():
        theirs, ours = (show_money(each, invoice.currency) for each in (tax, computed[rate]))
        yield f"The stated tax at {plain(rate):f}% is {theirs}, but that rate gives {ours}."
    if not differing and stated.total is not None and abs(total - stated.total) > rounding:
        theirs, ours = (show_money(each, invoice.currency) for each in (stated.total, ZERO + total))
        yield f"The stated tax is {theirs}, but the lines' rates give {ours}."


def stated_tax_doubts(invoice: Invoice, lines: list[PricedLine]) -> list[Doubt]:
    if not (warnings := list(stated_tax_warnings(invoice, lines))):
        return []
    computed = sum(_computed_tax(invoice, lines).values(), ZERO)
    is_far_off = abs(invoice.tax_total - computed) > max(abs(computed) * _FAR_OFF, Decimal(1))
    return [Doubt(warning) for warning in warnings if is_far_off]


def _computed_tax(invoice: Invoice, lines: list[PricedLine]) -> dict[Decimal, Decimal]:
    """For each rate, what the lines would give if the supplier had stated nothing."""
    if invoice.prices_include_tax:
        take_out_tax(lines := [replace(line) for line in lines], invoice.currency)
    computed: dict[Decimal, Decimal] = defaultdict(Decimal)
    for group in tax_groups(lines, invoice.currency):
        computed[group.rate] += group.tax
    return computed
