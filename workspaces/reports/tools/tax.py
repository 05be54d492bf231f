"""Tax charged and reclaimable in a period, by the dates of the documents."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.messages import Message
from services.base.money import ZERO, show_money
from services.db.conditions import Conditions
from services.db.paging import Place, cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, Notice, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.accounting.unreclaimable_tax import reclaimed_in_error
from workspaces.ledger.periods import Period, days_of, read_periods
from workspaces.ledger.terms import Side
from workspaces.ledger.totals import parts_of_period
from workspaces.reports.vat_boxes import VatBox, vat_boxes


class SearchTaxLines(Paging, Period):
    side: Side | None = None
    tax_type: Line | None = None


class TaxFigures(View):
    side: Side
    tax_type: str
    rate: Decimal
    net: Decimal
    output_tax: Decimal
    input_tax: Decimal


class TaxRow(TaxFigures):
    name: str
    category: str


class TaxDetail(TaxFigures):
    entry_id: UUID
    date: dt.date
    memo: str


class TaxReport(View):
    currency: str
    date_from: dt.date
    date_to: dt.date
    lines: list[TaxRow]
    output_tax: Decimal
    input_tax: Decimal
    payable: Decimal = Field(description="Negative if it is to be reclaimed.")
    vat_boxes: list[VatBox] | None = Field(description="For a UK business that keeps its books in pounds.")
    locked: bool = Field(description="False means that these figures can still change.")
    warnings: list[Notice]


@tool(Permission.REPORTS_READ, Kind.READ, synonyms="VAT GST sales tax return owed quarter liability")
async def get_tax_report(ctx: Context, args: Period) -> TaxReport:
    """The figures for a VAT, GST or sales tax return: sales and purchases by tax type, by invoice date and not by
    payment, with the nine VAT boxes for a UK business. It files nothing. After filing use lockPeriod, so that they
    cannot change.

    Example: getTaxReport({"date_from": "2026-10-01", "date_to": "2026-12-31"})
    """
    first, last = await days_of(ctx, args)
    parts, values = parts_of_period("tax_totals", first, last)
    rows = await ctx.db.fetch(
        f"""SELECT s.*, coalesce(t.name, s.tax_type) AS name FROM (
               SELECT side, tax_type, category, rate,
                      sum(net) AS net, sum(output_tax) AS output_tax, sum(input_tax) AS input_tax
               FROM ({parts}) parts GROUP BY 1, 2, 3, 4
           ) s LEFT JOIN tax_types t ON t.code = s.tax_type
           WHERE (s.net, s.output_tax, s.input_tax) <> (0, 0, 0) ORDER BY s.side DESC, t.id, s.rate DESC""",
        *values,
    )
    output_tax, input_tax = (sum((row[name] for row in rows), ZERO) for name in ("output_tax", "input_tax"))
    lock_date, workspace = (await read_periods(ctx.db)).lock_date, ctx.workspace
    warnings = []
    if wrong := await reclaimed_in_error(ctx.db, workspace):
        warnings.append(
            Message(
                f"Earlier purchases reclaimed {show_money(wrong, workspace.currency)} of sales tax, which is a cost "
                "and cannot be reclaimed. Reports that include them show too little tax to pay.",
                "See searchUnreclaimableTax.",
            )
        )
    return TaxReport(
        warnings=warnings,
        currency=workspace.currency,
        date_from=first,
        date_to=last,
        lines=[TaxRow(**row) for row in rows],
        output_tax=output_tax,
        input_tax=input_tax,
        payable=output_tax - input_tax,
        vat_boxes=vat_boxes(rows) if (workspace.country, workspace.currency) == ("GB", "GBP") else None,
        locked=lock_date is not None and last <= lock_date,
    )


@tool(Permission.REPORTS_READ, Kind.READ, synonyms="VAT GST return detail transactions breakdown")
async def search_tax_lines(ctx: Context, args: SearchTaxLines) -> Page[TaxDetail]:
    """List the entries behind a row of getTaxReport, oldest first.

    Example: searchTaxLines({"side": "sales", "tax_type": "standard", "date_from": "2026-10-01"})
    """
    where = Conditions(args.limit + 1, *await days_of(ctx, args))
    where.add("side = {}", args.side)
    where.add("tax_type = {}", args.tax_type or None)
    after = read_cursor(args.cursor, tuple[dt.date, UUID, Place])
    where.add("date >= {0} AND (date, entry_id, position) > ({0}, {1}, {2})", *after or [None])
    found = await ctx.db.fetch(
        f"""SELECT *, (SELECT memo FROM journal_entries WHERE id = entry_id) FROM tax_lines
            WHERE date BETWEEN $2 AND $3 AND {where} ORDER BY date, entry_id, position LIMIT $1""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["date"], row["entry_id"], row["position"]))
    return Page[TaxDetail](items=[TaxDetail(**row) for row in rows], next_cursor=cursor)
