from collections.abc import Iterator
from typing import Any

from services.identity.permissions import Permission
from services.records import fields
from services.records.fields import TODAY, FieldType
from services.records.listings import Listing, Values
from services.records.tables import NO_USE, Loading, Role, TableRule, Treatment, Use
from services.records.types import ListRule, QuickSearch, RecordType, Series
from workspaces.contacts.records import contact_fields
from workspaces.documents.kinds import lines_rule
from workspaces.invoicing.sources import LATEST_INVOICE
from workspaces.sales.models import DealStatus
from workspaces.sales.quote_terms import QuoteStatus

_OWNER = "(SELECT {} FROM known_people WHERE id = r.owner_id)"
_OWNER_FIELDS = [
    fields.text("owner_name", "Owner", _OWNER.format("coalesce(nullif(name, ''), email)")),
    fields.text("owner", "Owner's email", _OWNER.format("email")),
]
_NEXT_FOLLOW_UP = "(SELECT min(due_date) FILTER (WHERE done_at IS NULL) FROM follow_ups WHERE deal_id = r.id)"
# Expired is not stored, as it changes without the quote being touched.
_QUOTE_STATE = f"CASE WHEN r.status = 'sent' AND r.valid_until < {TODAY} THEN 'expired' ELSE r.status END"

# An erasure takes all that was written about the contact. Amounts and dates stay, for the reports.
DEAL = RecordType(
    name="deal",
    noun="deal",
    plural="deals",
    order=30,
    table="deals",
    label="r.title",
    contact="r.contact_id",
    fields=[
        fields.text("title", "Title"),
        *contact_fields(),
        fields.choice("status", "Status", DealStatus),
        fields.text("stage", "Stage", "(SELECT name FROM deal_stages WHERE id = r.stage_id)"),
        fields.date("since", "Since"),
        fields.text("currency", "Currency"),
        fields.money("value", "Value", currency="currency"),
        fields.date("expected_close", "Expected to close"),
        fields.text("loss_reason", "Why it was lost"),
        *_OWNER_FIELDS,
        fields.date("next_follow_up", "Next follow-up", _NEXT_FOLLOW_UP),
        fields.moment("created_at", "Added"),
    ],
    background=("last_step",),
    read=Permission.SALES_READ,
    write=Permission.SALES_WRITE,
    id_argument="deal_id",
    search_tool="searchDeals",
    get_tool="getDeal",
    create_tools=("createDeal",),
    update_tools=("moveDeal", "updateDeal"),
    events=("created", "updated", "moved", "won", "lost", "restored", "deleted"),
    page="/deals/{}",
    icon="handshake",
    quick_search=QuickSearch("title", ("contact_name", "value")),
    listing=ListRule(totals_by=("status",)),
    # Its order is lower than a follow-up's and a note's, since a deal is locked before what belongs to it.
    erase=[
        "UPDATE deals SET title = 'Erased deal', loss_reason = NULL WHERE contact_id = $1",
        "UPDATE deal_steps SET loss_reason = NULL WHERE deal_id IN (SELECT id FROM deals WHERE contact_id = $1)",
    ],
)
QUOTE = RecordType(
    name="quote",
    noun="quote",
    plural="quotes",
    order=35,
    table="quotes",
    label="r.number",
    contact="r.contact_id",
    lookup="number",
    fields=[
        fields.text("number", "Number").sorted_as("r.sequence", FieldType.NUMBER),
        fields.choice("status", "Status", (*QuoteStatus, "expired"), _QUOTE_STATE),
        *contact_fields(label="Customer"),
        fields.reference("deal_id", "Deal", "deal"),
        fields.date("quote_date", "Date"),
        fields.date("valid_until", "Valid until"),
        fields.text("reference", "Reference"),
        fields.text("currency", "Currency"),
        fields.price("net_total", "Net", currency="currency"),
        fields.price("tax_total", "Tax", currency="currency"),
        fields.money("total", "Total", currency="currency"),
        fields.reference("invoice_id", "Latest invoice", "invoice", LATEST_INVOICE.format("r.id")),
        fields.moment("sent_at", "Sent"),
        fields.moment("created_at", "Added"),
    ],
    background=("status", "sent_at"),
    read=Permission.SALES_READ,
    write=Permission.SALES_WRITE,
    id_argument="quote_id",
    search_tool="searchQuotes",
    get_tool="getQuote",
    print_tool="printQuote",
    update_tools=("saveQuote",),
    events=("created", "updated", "sent", "accepted", "declined", "withdrawn", "converted", "ordered", "closed"),
    series=[Series("quote", "QUO-")],
    page="/quotes/{}",
    icon="file-pen",
    quick_search=QuickSearch("number", ("contact_name", "total")),
    listing=ListRule(sorted_by=("-number",), totals_by=("status",)),
    erase=[
        "UPDATE quotes SET reference = NULL, notes = NULL, decline_reason = NULL WHERE contact_id = $1",
        "UPDATE quote_lines SET description = 'Erased' WHERE quote_id IN (SELECT id FROM quotes WHERE contact_id = $1)",
        "DELETE FROM quote_links WHERE contact_id = $1",
    ],
)
FOLLOW_UP = RecordType(
    name="follow_up",
    noun="follow-up",
    plural="follow-ups",
    order=40,
    table="follow_ups",
    label="r.title",
    contact="r.about_id",
    fields=[
        fields.text("title", "Title"),
        *contact_fields("r.about_id"),
        fields.reference("deal_id", "Deal", "deal"),
        fields.text("deal_title", "Deal", "(SELECT title FROM deals WHERE id = r.deal_id)"),
        fields.date("due_date", "Due"),
        fields.yes_no("overdue", "Overdue", f"r.done_at IS NULL AND r.due_date < {TODAY}"),
        *_OWNER_FIELDS,
        fields.number("times_snoozed", "Times snoozed"),
        fields.moment("done_at", "Done"),
        fields.text("outcome", "Outcome"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.SALES_READ,
    write=Permission.SALES_WRITE,
    id_argument="follow_up_id",
    search_tool="searchFollowUps",
    create_tools=("createFollowUp",),
    events=("created", "snoozed", "completed", "reopened", "restored", "deleted"),
    page="/follow-ups",
    icon="calendar-check",
    listing=ListRule(sorted_by=("due_date",)),
    erase=["DELETE FROM follow_ups WHERE about_id = $1"],
)

TABLES = [
    TableRule(
        "quotes",
        Role.RECORD,
        "quote",
        named_by=("number",),
        lines=("quote_lines", "quote_id", "Lines"),
        running=("sequence",),
        hidden=("number", "taxes", "deleted_draft_id"),
        use=Use("a quote", "t.status <> 'withdrawn'"),
    ),
    lines_rule("quote_lines", "quote_id", "quotes", "a line on a quote", "status <> 'withdrawn'"),
    TableRule("deals", Role.RECORD, "deal", named_by=("title",), hidden=("last_step",), use=Use("a deal")),
    TableRule("quote_links", Role.RUNNING, use=NO_USE, archive=Treatment.LEFT_OUT),
    TableRule("deal_steps", Role.DETAIL),
    TableRule("deal_stages", noun="deal stage", named_by=("name",), loading=Loading(required=True)),
    TableRule("follow_ups", Role.RECORD, "follow-up", named_by=("title",), use=Use("a follow-up")),
]


def _loss_reasons(report: Any) -> Iterator[Values]:
    """The pipeline's totals need no rows, since each stage's row has them in columns."""
    for pipeline in report.currencies:
        for loss in pipeline.loss_reasons:
            yield {"currency": pipeline.currency} | {f"loss_{name}": value for name, value in loss}


EXPORTS = [
    Listing(
        "pipeline",
        "getPipelineReport",
        ("currencies", "stages"),
        ("as_at",),
        after=_loss_reasons,
        more_columns=("loss_reason", "loss_count", "loss_value"),
    ),
]
