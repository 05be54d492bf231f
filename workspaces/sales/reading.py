"""Deals, follow-ups, notes and quotes as lists show them, for this module's tools and for others."""

import datetime as dt
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.db.conditions import Conditions
from services.tools.context import Context, not_found
from services.tools.fields import View
from workspaces.notes.records import AUTHOR
from workspaces.notes.schemas import NoteView
from workspaces.records.lists.queries import read_records
from workspaces.sales.models import DealStatus
from workspaces.sales.records import DEAL, FOLLOW_UP, QUOTE

QuoteState = Literal[
    "draft", "sent", "expired", "accepted", "partly_invoiced", "invoiced", "ordered", "closed", "declined", "withdrawn"
]
# For follow-ups and notes: those on a contact, and those on the contact's deals.
ABOUT_CONTACT = "about_id = {}"
_SUBJECT = """r.about_id AS contact_id, (SELECT name FROM contacts WHERE id = r.about_id) AS contact_name,
              r.deal_id, (SELECT title FROM deals WHERE id = r.deal_id) AS deal_title"""


class DealView(View):
    deal_id: UUID
    title: str
    contact_id: UUID | None
    contact_name: str | None
    status: DealStatus
    stage: str = Field(description="For a deal that is won or lost, the stage that it had reached.")
    since: dt.date = Field(description="When it entered its stage, or was won or lost.")
    value: Decimal
    currency: str
    expected_close: dt.date | None
    loss_reason: str | None
    owner: str
    owner_name: str
    next_follow_up: dt.date | None


class _About(View):
    contact_id: UUID | None
    contact_name: str | None
    deal_id: UUID | None
    deal_title: str | None


class FollowUpView(_About):
    follow_up_id: UUID
    title: str
    due_date: dt.date
    overdue: bool
    owner: str
    owner_name: str
    times_snoozed: int
    done_at: dt.datetime | None
    outcome: str | None


class QuoteSummary(View):
    quote_id: UUID
    number: str
    status: QuoteState
    contact_id: UUID
    contact_name: str
    deal_id: UUID | None
    quote_date: dt.date
    valid_until: dt.date
    reference: str | None
    currency: str
    net_total: Decimal
    tax_total: Decimal
    total: Decimal
    invoice_id: UUID | None = Field(description="Its latest invoice.")


def only(clause: str, *values: object) -> Conditions:
    where = Conditions()
    where.add(clause, *values)
    return where


async def list_deals(ctx: Context, where: Conditions, limit: int, order: str = "id DESC") -> list[DealView]:
    return await read_records(ctx, DEAL, DealView, where, order, limit)


async def read_deal(ctx: Context, deal_id: UUID) -> DealView:
    if not (found := await list_deals(ctx, only("id = {}", deal_id), 1)):
        raise not_found("deal", deal_id)
    return found[0]


async def list_follow_ups(
    ctx: Context, where: Conditions, limit: int, order: str = "done_at DESC, due_date, id"
) -> list[FollowUpView]:
    """By default the open ones, soonest first, and then the latest done."""
    return await read_records(ctx, FOLLOW_UP, FollowUpView, where, order, limit)


async def list_notes(ctx: Context, where: Conditions, limit: int) -> list[NoteView]:
    rows = await ctx.db.fetch(
        f"""SELECT r.id AS note_id, r.text, r.created_at AS at, {_SUBJECT}, {AUTHOR} AS author
            FROM (SELECT * FROM notes WHERE {where} AND record_id IS NULL
                  ORDER BY created_at DESC LIMIT {limit:d}) r
            ORDER BY r.created_at DESC""",
        *where.values,
    )
    return [NoteView(**row) for row in rows]


async def list_quotes(ctx: Context, where: Conditions, limit: int) -> list[QuoteSummary]:
    return await read_records(ctx, QUOTE, QuoteSummary, where, "sequence DESC", limit)
