"""A customer's stop and credit limit: what counts against the limit, and who may go past it."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import ZERO, round_total, show_money
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.module import modules_of
from services.tools.runtime import Runtime
from services.tools.warnings import Doubt, ask_about
from workspaces.contacts.models import Contact
from workspaces.contacts.schemas import ContactView


@dataclass(frozen=True, slots=True)
class Exposure:
    """In a `MODULE`'s hooks: something that counts against a customer's limit."""

    # Its field in `Credit`.
    name: str
    # For the contact $1: each record's id, its currency, and what counts of it, in that currency and the workspace's.
    query: str


class Credit(View):
    limit: Decimal | None
    on_stop: bool
    invoices: Decimal = Field(ZERO, description="Open invoices, less unused credits and payments.")
    orders: Decimal = Field(ZERO, description="What confirmed orders have not yet been invoiced for, with tax.")
    exposure: Decimal = Field(description="Their sum. Like the limit, it is in the workspace's currency.")
    available: Decimal | None = Field(description="Negative once they are over the limit.")


class Subject(NamedTuple):
    """The work that is checked."""

    # The name of its record's type, and that record.
    record_type: str
    record_id: UUID
    # As it reads after "to": "approve this invoice".
    action: str
    # The argument with which a person goes ahead.
    answered_by: str = "confirm"


def _exposure_query(runtime: Runtime) -> str:
    """One statement, or an amount that moved from an order to its invoice meanwhile would be missed or doubled."""
    parts = " UNION ALL ".join(
        f"SELECT '{each.name}', * FROM ({each.query}) part"
        for module in modules_of(runtime)
        for each in module.hooks
        if isinstance(each, Exposure)
    )
    return f"""SELECT name, currency, sum(base), coalesce(sum(amount) FILTER (WHERE id = ANY ($2)), 0)
               FROM ({parts}) parts (name, id, currency, amount, base) GROUP BY name, currency"""


async def _measure(ctx: Context, contact: ContactView, among: Collection[UUID]) -> tuple[Credit, dict[str, Decimal]]:
    """Their credit, and by currency what counts of the records `among`."""
    parts, own = dict.fromkeys(("invoices", "orders"), ZERO), dict[str, Decimal]()
    for name, currency, base, amount in await ctx.db.fetch(
        ctx.runtime.part(_exposure_query), contact.contact_id, among
    ):
        parts[name] += base
        own[currency] = own.get(currency, ZERO) + amount
    parts = {name: round_total(amount, ctx.workspace.currency) for name, amount in parts.items()}
    total, limit = sum(parts.values(), ZERO), contact.credit_limit
    available = None if limit is None else limit - total
    return Credit(limit=limit, on_stop=contact.on_stop, exposure=total, available=available, **parts), own


async def credit_of(ctx: Context, contact: ContactView) -> Credit | None:
    """None for a contact who has neither a limit nor a stop."""
    return (await _measure(ctx, contact, []))[0] if _is_controlled(contact) else None


def _is_controlled(contact: ContactView) -> bool:
    return contact.on_stop or contact.credit_limit is not None


@asynccontextmanager
async def within_credit(
    ctx: Context,
    contact: ContactView,
    subject: Subject,
    *,
    confirmed: bool,
    made_from: Collection[UUID] = (),
    rounding: Decimal = ZERO,
) -> AsyncIterator[None]:
    """Around work that may add to what a customer owes. Read the contact with `hold`, as a locked document's is.

    Work that only moves an amount to the subject from the records that it is `made_from` is let through, since that
    amount was checked when it began to count. It may grow by `rounding` on the way.
    """
    if not _is_controlled(contact):
        yield
        return
    await ctx.db.lock(f"credit of {contact.contact_id}")
    among = [subject.record_id, *made_from]
    _, before = await _measure(ctx, contact, among)
    yield
    credit, after = await _measure(ctx, contact, among)
    counted = {currency: amount + rounding for currency, amount in before.items() if amount > 0}
    if all(amount <= counted.get(currency, ZERO) for currency, amount in after.items()):
        return
    problems = [_on_stop(contact)] if contact.on_stop else []
    if credit.available is not None and credit.available < 0:
        problems.append(_over_limit(ctx, contact, credit))
    if problems:
        _go_past(ctx, contact, subject, " ".join(problems), confirmed=confirmed, terms=f"{credit.exposure:f}")


def require_not_on_stop(ctx: Context, contact: ContactView, subject: Subject, *, confirmed: bool) -> None:
    """For handing over goods, whose price has counted against the limit since they were ordered."""
    if contact.on_stop:
        _go_past(ctx, contact, subject, _on_stop(contact), confirmed=confirmed)


def _on_stop(contact: ContactView) -> str:
    return f"{contact.name} is on stop."


def _over_limit(ctx: Context, contact: ContactView, credit: Credit) -> str:
    if not ctx.caller.may(Permission.INVOICES_READ):
        return f"This takes {contact.name} past their credit limit."
    exposure, limit = (show_money(each or ZERO, ctx.workspace.currency) for each in (credit.exposure, credit.limit))
    return f"With this, {contact.name} has {exposure} on account, which is past their credit limit of {limit}."


def _go_past(
    ctx: Context, contact: ContactView, subject: Subject, problem: str, *, confirmed: bool, terms: str | None = None
) -> None:
    ctx.require(Permission.CONTACTS_CREDIT, f"{subject.action} regardless", because=problem)
    if ctx.caller.is_agent:
        ctx.needs_person.append(f"{problem} Going ahead always needs a person's approval.")
    else:
        ask_about(
            ctx,
            [Doubt(problem, subject.action)],
            confirmed=confirmed,
            yes=f"Yes, {subject.action}",
            answered_by=subject.answered_by,
        )
    what = "the stop" if contact.on_stop else "the credit limit"
    event, summary = f"{subject.record_type}.passed_credit_control", f"went past {what} of {contact.name}"
    ctx.record(Effect(event, subject.record_id, summary, party_id=contact.contact_id, terms=terms))


def check_easing(ctx: Context, contact: Contact, changes: Mapping[str, Any]) -> None:
    """Whoever may edit a contact may tighten its credit. Easing it is a way past it, and is treated as one."""
    eased = ["lift the stop on"] if contact.on_stop and changes.get("on_stop") is False else []
    limit = changes.get("credit_limit", contact.credit_limit)
    if contact.credit_limit is not None and (limit is None or limit > contact.credit_limit):
        eased.append(f"{'remove' if limit is None else 'raise'} the credit limit of")
    for action in eased:
        ctx.require(Permission.CONTACTS_CREDIT, f"{action} {contact.name}")
        ctx.needs_person.append(f"An agent always needs a person's approval to {action} a customer.")
