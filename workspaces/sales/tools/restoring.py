"""Undo for sales records. Nothing of theirs is in the books, so a row is simply put back as it was."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias
from uuid import UUID

from pydantic import Field, TypeAdapter

from services.audit.effects import Effect
from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.document import Document, load_lines, replace_lines
from workspaces.invoicing.sources import LATEST_INVOICE, follow
from workspaces.notes.models import Note
from workspaces.sales.invoice_source import SOURCE
from workspaces.sales.models import QUOTE_KIND, Deal, DealStatus, FollowUp, Quote
from workspaces.sales.quote_terms import MAY_HAVE_INVOICES, QUOTE_LIFECYCLE, QuoteStatus
from workspaces.sales.tools.stages import load_stages

RESTORE = "restoreSalesRecord"
SalesRecord: TypeAlias = Deal | FollowUp | Note | Quote
_TABLES: dict[str, type[SalesRecord]] = {"deal": Deal, "follow_up": FollowUp, "note": Note, "quote": Quote}
_KINDS = {table: kind for kind, table in _TABLES.items()}


class RestoreSalesRecord(Args):
    kind: Literal["deal", "follow_up", "note", "quote"]
    record_id: UUID
    row: str | None = Field(None, description="The row as it was, in JSON. Left out, there was none.")


class Outcome(View):
    record_id: UUID
    deleted: bool


def keep_for_undo(
    ctx: Context, record: SalesRecord, *, is_new: bool = False, lines: Sequence[PricedLine] | None = None
) -> None:
    """Call it before the record is changed. `lines` are a quote's, if they change too."""
    row = None if is_new else dumps(record.model_dump() | ({} if lines is None else {"lines": lines})).decode()
    ctx.undo_with(RESTORE, kind=_KINDS[type(record)], record_id=record.id, row=row)


async def note_effect(ctx: Context, record: SalesRecord, happened: str, summary: str) -> None:
    party_id = record.contact_id
    if party_id is None and not isinstance(record, Deal) and record.deal_id:
        party_id = await ctx.db.fetchval("SELECT contact_id FROM deals WHERE id = $1", record.deal_id)
    ctx.record(Effect(f"{_KINDS[type(record)]}.{happened}", record.id, summary, party_id=party_id))


def described(record: SalesRecord) -> str:
    if isinstance(record, Quote):
        return record.label
    if isinstance(record, Note):
        return "a note"
    return f"the {'deal' if isinstance(record, Deal) else 'follow-up'} “{record.title}”"


async def remove(ctx: Context, record: SalesRecord) -> Outcome:
    await note_effect(ctx, record, "deleted", f"deleted {described(record)}")
    if isinstance(record, Deal):
        await ctx.db.execute("UPDATE quotes SET deal_id = NULL WHERE deal_id = $1", record.id)
    await ctx.db.session.delete(record)
    return Outcome(record_id=record.id, deleted=True)


@tool(Permission.SALES_WRITE, Kind.UPDATE, undo=NoUndo("An undo is not undone."), internal=True)
async def restore_sales_record(ctx: Context, args: RestoreSalesRecord) -> Outcome:
    """Put a deal, follow-up, note or quote back as it was before a call.

    Example: restoreSalesRecord({"kind": "note", "record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    table = _TABLES[args.kind]
    record: SalesRecord | None = await ctx.db.get(table, args.record_id, lock=True)
    if record and args.row is None:
        return await _take_back(ctx, record)
    # A deleted deal's history went with it, so an earlier state cannot bring it back.
    if args.row is None or (record is None and table in (Deal, Quote)):
        raise Conflict("It has been deleted since.")
    row = loads(args.row)
    earlier = table.model_validate(row)
    if isinstance(earlier, Deal):
        await _rewind(ctx, earlier)
    elif earlier.deal_id and not await ctx.db.get(Deal, earlier.deal_id):
        raise Conflict("The deal that it belonged to has been deleted.")
    if record is None:
        await ctx.db.add(earlier)
    elif isinstance(record, Quote) and isinstance(earlier, Quote):
        await _put_back(ctx, record, earlier, row.get("lines"))
    else:
        record.sqlmodel_update(earlier.model_dump())
    await note_effect(ctx, earlier, "restored", f"put {described(earlier)} back as it was")
    return Outcome(record_id=args.record_id, deleted=False)


async def _take_back(ctx: Context, record: SalesRecord) -> Outcome:
    if isinstance(record, Quote):
        # Deleting it would leave a gap in the numbers.
        QUOTE_LIFECYCLE.advance(record, "withdrawn")
        await note_effect(ctx, record, "withdrawn", f"withdrew {described(record)}")
        return Outcome(record_id=record.id, deleted=False)
    if isinstance(record, Deal) and await ctx.db.fetchval(
        """SELECT EXISTS (SELECT FROM notes WHERE deal_id = $1) OR EXISTS (SELECT FROM follow_ups WHERE deal_id = $1)
               OR EXISTS (SELECT FROM quotes WHERE deal_id = $1 AND status <> 'withdrawn')""",
        record.id,
    ):
        raise Conflict(f"Notes, follow-ups or quotes have since been added to {described(record)}. Undo those first.")
    return await remove(ctx, record)


async def _put_back(ctx: Context, quote: Quote, earlier: Quote, lines: list[dict[str, Any]] | None) -> None:
    if quote.status == QuoteStatus.ORDERED != earlier.status:
        raise Conflict(f"The {quote.label} has become a sales order. Cancel that order first.")
    if earlier.status not in MAY_HAVE_INVOICES and await ctx.db.fetchval(
        f"SELECT {LATEST_INVOICE.format('$1')}", quote.id
    ):
        raise Conflict(f"The {quote.label} has been invoiced. Delete that invoice first.")
    quote.sqlmodel_update(earlier.model_dump(exclude={"deleted_draft_id"}))
    if lines is not None:
        await replace_lines(ctx.db, QUOTE_KIND, quote, TypeAdapter(list[PricedLine]).validate_python(lines))
    await follow(ctx.db, SOURCE, Document(quote, await load_lines(ctx.db, QUOTE_KIND, quote.id), None))


async def _rewind(ctx: Context, earlier: Deal) -> None:
    stages = await load_stages(ctx.db, hold=True)
    if earlier.status == DealStatus.OPEN and earlier.stage_id not in {stage.stage_id for stage in stages}:
        raise Conflict(f"The stage that {described(earlier)} was in has been removed.")
    await ctx.db.execute("DELETE FROM deal_steps WHERE deal_id = $1 AND step > $2", earlier.id, earlier.last_step)
