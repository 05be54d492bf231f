"""Choosing how documents are numbered."""

import re
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from services.audit.effects import Effect
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.records.types import RecordType, Series
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, NoUndo, tool
from workspaces.company.numbering import DEFAULT_DIGITS, printed

_HIGHEST_FIRST = 999_999_999
# A prefix never ends in a digit, so a number shows which it was issued under.
_HAS_PREFIX = """upper(rtrim(number, '0123456789') COLLATE "C") = $2"""


def _prefix(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9/._-]{0,12}", text):
        raise ValueError("Use at most 12 letters, digits and the signs - / . _")
    # A1 then 1 would read the same as A then 11.
    if text[-1:].isdigit():
        raise ValueError("End it with a letter or a sign, such as 2027-, so that it cannot run into the number.")
    if text.upper() == "DRAFT-":
        raise ValueError("Drafts are numbered that way. Choose another.")
    return text


class UpdateNumberSeries(Args):
    kind: Annotated[Line, renamed("kind", to="type")] = Field(description="From listNumberSeries.")
    prefix: Annotated[str, AfterValidator(_prefix)] | None = None
    digits: int | None = Field(None, ge=1, le=10, description="A shorter number is padded with zeros.")
    first: int | None = Field(None, ge=1, le=_HIGHEST_FIRST, description="Only while none has been used.")


class SeriesView(View):
    kind: str
    prefix: str
    digits: int
    first: int
    used: int
    next_number: str


class AllSeries(View):
    items: list[SeriesView]
    next_cursor: str | None = None


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="invoice numbering prefix sequence next number")
async def list_number_series(ctx: Context, args: NoArgs) -> AllSeries:
    """List how each kind of document is numbered.

    Example: listNumberSeries({})
    """
    return AllSeries(items=list((await _read(ctx)).values()))


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.UPDATE,
    undo=NoUndo("Numbers that have been issued keep their form. Change the series again."),
    synonyms="invoice numbering prefix sequence format starting number",
)
async def update_number_series(ctx: Context, args: UpdateNumberSeries) -> SeriesView:
    """Change how a kind of document is numbered from now on. The count carries on, so no gap is left.

    Example: updateNumberSeries({"type": "sales_invoice", "prefix": "2027-", "digits": 5})
    """
    if args.kind not in (declared := _declared(ctx)):
        raise InvalidInput.at("kind", f"Choose from: {', '.join(declared)}.")
    others = await _read_to_change(ctx, args.kind)
    old = others.pop(args.kind)
    new = old.model_copy(update=args.given("kind"))
    if old.used and new.first != old.first:
        raise InvalidInput.at("first", "Numbers of this series are in use, so it cannot start anywhere else.")
    if any(other.prefix.upper() == new.prefix.upper() for other in others.values()):
        raise InvalidInput.at("prefix", "Another series has this prefix, so two documents could share a number.")
    if (new.prefix, new.first) != (old.prefix, old.first):
        await _require_unissued(ctx, new)
    await ctx.db.execute(
        "UPDATE number_series SET prefix = $2, digits = $3, first = $4, last = $5 WHERE kind = $1",
        args.kind,
        new.prefix,
        new.digits,
        new.first,
        new.first + new.used - 1,
    )
    saved = (await _read(ctx))[args.kind]
    if saved != old:
        summary = (
            f"made {saved.next_number} the next {args.kind.replace('_', ' ')} number, in place of {old.next_number}"
        )
        ctx.record(Effect("number_series.updated", ctx.workspace.id, summary))
    return saved


async def continue_old_numbers(ctx: Context, invoice_ids: list[UUID]) -> list[str]:
    """Start each unused series after those of these invoices that have its prefix. Gives what to tell the user."""
    told = []
    for kind in ("sales_invoice", "sales_credit_note") if invoice_ids else ():
        series, noun = (await _read_to_change(ctx, kind))[kind], kind.removeprefix("sales_").replace("_", " ")
        last = await _last_brought_in(ctx, series, invoice_ids)
        if last < series.first + series.used:
            continue
        if series.used or last >= _HIGHEST_FIRST:
            told.append(f"New {noun}s may come to an old number. Give them another prefix under Settings, Numbering.")
            continue
        await ctx.db.execute("UPDATE number_series SET first = $2 + 1, last = $2 WHERE kind = $1", kind, last)
        told.append(
            f"New {noun}s start at {printed(series.prefix, series.digits, last + 1)}. If the old books went further, "
            "change that under Settings, Numbering before you approve one."
        )
    return told


async def _read_to_change(ctx: Context, kind: str) -> dict[str, SeriesView]:
    """Every series. This one's row is locked, so that no approval takes a number between a check and the change."""
    await ctx.db.lock("number series")
    await ctx.db.execute(
        """INSERT INTO number_series (workspace_id, kind, prefix, digits, first, last) VALUES ($1, $2, $3, $4, 1, 0)
           ON CONFLICT (workspace_id, kind) DO UPDATE SET last = number_series.last""",
        ctx.workspace.id,
        kind,
        _declared(ctx)[kind][1].prefix,
        DEFAULT_DIGITS,
    )
    return await _read(ctx)


async def _require_unissued(ctx: Context, series: SeriesView) -> None:
    """No number that the series has yet to give may be on a document already."""
    issued = " UNION ALL ".join(
        f"SELECT '{kind}', {each.number} FROM {record_type.rows} AND {each.where}"
        for kind, (record_type, each) in _declared(ctx).items()
    )
    query = f"SELECT * FROM ({issued}) issued (kind, number) WHERE kind <> $1 AND {_HAS_PREFIX} LIMIT 1"
    if taken := await ctx.db.fetchrow(query, series.kind, series.prefix.upper()):
        document = f"{taken['kind'].replace('_', ' ')} {taken['number']}"
        raise InvalidInput.at("prefix", f"The {document} has this prefix, so two documents could share a number.")
    last = await _last_brought_in(ctx, series)
    if last >= series.first + series.used:
        clash = f"Numbers with this prefix were brought in from the old books, up to {last}."
        if series.used:
            raise InvalidInput.at("prefix", f"{clash} Choose another.")
        raise InvalidInput.at("first", f"{clash} Start at {last + 1}, or choose another prefix.")


async def _last_brought_in(ctx: Context, series: SeriesView, among: list[UUID] | None = None) -> int:
    """The highest place that a number from earlier books has under the series' prefix."""
    record_type, declared = _declared(ctx)[series.kind]
    chosen = "$1::uuid[] IS NULL" if among is None else "r.id = ANY ($1)"
    last = await ctx.db.fetchval(
        f"""SELECT max(substr(number, length($2) + 1)::numeric) FROM (
                SELECT {declared.number}, {declared.brought_in} FROM {record_type.rows} AND {chosen}
                {f"AND {declared.brought_in}" if among is None else "OFFSET 0"}
            ) given (number, is_old) WHERE is_old AND number ~ '[0-9]$' AND {_HAS_PREFIX}""",
        among,
        series.prefix.upper(),
    )
    return int(last or 0)


def _declared(ctx: Context) -> dict[str, tuple[RecordType, Series]]:
    return {series.name: (each, series) for each in ctx.runtime.record_types.values() for series in each.series}


async def _read(ctx: Context) -> dict[str, SeriesView]:
    """A series has no row until it is used or changed."""
    series = {kind: (each.prefix, DEFAULT_DIGITS, 1, 0) for kind, (_, each) in _declared(ctx).items()}
    rows = await ctx.db.fetch("SELECT kind, prefix, digits, first, last FROM number_series")
    series |= {kind: (prefix, digits, first, last) for kind, prefix, digits, first, last in rows}
    return {
        kind: SeriesView(
            kind=kind,
            prefix=prefix,
            digits=digits,
            first=first,
            used=last - first + 1,
            next_number=printed(prefix, digits, last + 1),
        )
        for kind, (prefix, digits, first, last) in series.items()
    }
