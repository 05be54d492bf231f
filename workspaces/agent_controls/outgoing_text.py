"""Keeping a bank account or a link that a limited agent wrote from reaching a customer unseen.

What an agent writes is remembered by its value, so it is still known after a quote has become an invoice or an item's
description has become a line.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote
from uuid import UUID

from services.calls.idempotency import split_key
from services.calls.limits import NOBODY
from services.db.changes import Changes, Values
from services.records.tables import Role
from services.tools.by_number import read_arguments
from services.tools.context import Context
from services.tools.fields import Bulky
from services.tools.tool import CoreTool
from workspaces.agent_controls.destinations import destinations_in, is_under
from workspaces.agent_controls.tables import key_of, rule_of
from workspaces.agent_controls.unwritten import records_of_lines
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.ledger.terms import Side
from workspaces.mail.merge_fields import has_fields

REASON = (
    "An agent wrote a bank account or a link that is not this business's own, and this would pass it to a customer."
)
_PRINTED = """
    SELECT i.id::text, i.reference, i.notes, i.parties -> 'contact',
           ARRAY(SELECT description FROM invoice_lines WHERE invoice_id = i.id),
           (SELECT ARRAY[name, street, city, region, postal_code, phone, tax_number] FROM contacts
            WHERE id = i.contact_id AND i.status = 'draft')
    FROM invoices i WHERE id = ANY ($1::text[]::uuid[])"""
# A quote's link shows it as it is now, so an edit can reach the customer without a mail.
_ON_LINKS = """
    SELECT q.id::text, q.reference, q.notes, ARRAY(SELECT description FROM quote_lines WHERE quote_id = q.id),
           (SELECT ARRAY[name, street, city, region, postal_code, phone, tax_number] FROM contacts
            WHERE id = q.contact_id)
    FROM quotes q WHERE status NOT IN ('draft', 'withdrawn') AND id = ANY (ARRAY(
        SELECT quote_id FROM quote_links WHERE quote_id = ANY ($1::text[]::uuid[])
        UNION ALL SELECT quote_id FROM quote_links WHERE contact_id = ANY ($1::text[]::uuid[])))"""
_OWN = """SELECT c.email, c.bank_details, c.invoice_footer, c.street, c.city, c.region, c.phone, w.name, e.iban
          FROM companies c JOIN workspaces w ON w.id = c.workspace_id LEFT JOIN einvoice_settings e ON true"""


async def check_outgoing(ctx: Context, changes: Changes) -> list[str]:
    """Note what this call wrote, and give what it would pass on. If a person has approved the call, they agreed."""
    await _note(ctx, [(each, NOBODY) for each in await _written(ctx, changes)])
    outgoing = await _printed(ctx, _issued(changes)) | await _printed(ctx, _quoted(changes), _ON_LINKS)
    for mail in changes.added("mails"):
        outgoing.setdefault(mail["record_id"], set()).update(_found([mail["subject"], mail["text"], mail["document"]]))
    doubtful = await _doubtful(ctx, outgoing)
    if ctx.call.approval_id:
        await _note(ctx, doubtful)
    return sorted({destination for destination, _ in doubtful})


async def doubtful_on_invoice(ctx: Context, invoice_id: UUID) -> list[str]:
    return sorted(destination for destination, _ in await _doubtful(ctx, await _printed(ctx, [str(invoice_id)])))


async def _written(ctx: Context, changes: Changes) -> set[str]:
    """A call also copies people's text, as when a quote becomes an invoice. Only what it was given is the agent's."""
    records = [each for each in changes if rule_of(ctx.runtime.tables, each.table).role in (Role.RECORD, Role.DETAIL)]
    if any(map(_was_given_a_file, ctx.with_steps)):
        given = _found([_text_columns(each.after) for each in records])
    else:
        arguments = [_as_read(each) for each in ctx.with_steps]
        given = _found(arguments)
        # Merge fields can put an account or a link together from parts that each look harmless.
        typed = [each.get("message") for each in arguments if isinstance(each, dict)]
        if any(map(has_fields, _strings(typed))):
            given |= _found([mail["text"] for mail in changes.added("mails")])
    if not given:
        return given
    # A draft's text that is sent back unchanged is still its author's.
    touched = Changes([*changes, *await records_of_lines(ctx.runtime.tables, ctx.db, changes)])
    return given - _found([_text_columns(row) for row in _sales_as_they_were(touched)])


def _sales_as_they_were(changes: Changes) -> Iterator[Values | None]:
    """From before the call began. A row's later writes start from what this same call put there."""
    sales = {each.row["id"] for each in changes.of("invoices") if _is_sale(each.row)}
    for table, column in (("invoices", "id"), ("invoice_lines", "invoice_id")):
        first = {key_of(each): each for each in reversed(changes.of(table))}
        yield from (each.before for each in first.values() if each.row[column] in sales)


def _is_sale(invoice: Values) -> bool:
    return InvoiceType(invoice["type"]).side is Side.SALES


def _text_columns(row: dict[str, object] | None) -> list[object]:
    return [value for name, value in (row or {}).items() if not name.endswith(("id", "_at", "date", "_text"))]


def _as_read(ctx: Context) -> object:
    """Its arguments as the tool took them, since a client may send a list as a string of JSON with escapes."""
    if not isinstance(tool := ctx.call.tool, CoreTool):
        return None
    return read_arguments(tool, split_key(ctx.call.arguments)[0]).as_sent.model_dump()


def _was_given_a_file(ctx: Context) -> bool:
    tool = ctx.call.tool
    return isinstance(tool, CoreTool) and any(Bulky in field.metadata for field in tool.args.model_fields.values())


def _issued(changes: Changes) -> list[str]:
    return [
        each.row["id"]
        for each in changes.of("invoices")
        if each.after and each.after["status"] != Status.DRAFT and _is_sale(each.after)
        if each.before is None or each.before["status"] == Status.DRAFT
    ]


def _quoted(changes: Changes) -> list[str]:
    """The quotes and contacts whose change could show on a quote's link."""
    columns = {"quotes": "id", "quote_lines": "quote_id", "quote_links": "quote_id", "contacts": "id"}
    return list({each.row[column] for table, column in columns.items() for each in changes.of(table)})


async def _printed(ctx: Context, ids: list[str], query: str = _PRINTED) -> dict[str, set[str]]:
    return {row[0]: _found(list(row[1:])) for row in await ctx.db.fetch(query, ids)} if ids else {}


async def _doubtful(ctx: Context, outgoing: dict[str, set[str]]) -> list[tuple[str, UUID]]:
    """Those that an agent wrote, that nobody has agreed to on that record, and that are not the business's own."""
    if not (found := set().union(*outgoing.values())):
        return []
    rows = await ctx.db.fetch(
        "SELECT digest, record_id FROM agent_destinations WHERE digest = ANY ($1)", list(map(_digest, found))
    )
    if not (known := {tuple(row) for row in rows}):
        return []
    [company] = await ctx.db.fetch(_OWN)
    own = _found([*company, ctx.workspace.address]) | {company["email"].rpartition("@")[2].lower()}
    # These pages are the workspace's own, but they give a stranger its files or take a stranger's.
    private = _found([f"{ctx.workspace.address}/{path}" for path in ("download", "upload")])
    return [
        (each, UUID(record_id))
        for record_id, destinations in outgoing.items()
        for each in destinations
        if (_digest(each), NOBODY) in known and (_digest(each), UUID(record_id)) not in known
        if not _is_own(each, own) or _is_own(re.sub("/+", "/", unquote(each)), private)
    ]


def _is_own(destination: str, own: set[str]) -> bool:
    is_number = destination.isdigit()
    return any(
        is_under(destination, ours) or (is_number and ours.isalnum() and destination in ours) for ours in own if ours
    )


async def _note(ctx: Context, pairs: Iterable[tuple[str, UUID]]) -> None:
    if rows := sorted((_digest(destination), record_id) for destination, record_id in pairs):
        await ctx.db.execute(
            "INSERT INTO agent_destinations SELECT $1, * FROM unnest($2::bytea[], $3::uuid[]) ON CONFLICT DO NOTHING",
            ctx.workspace.id,
            *zip(*rows, strict=True),
        )


def _digest(destination: str) -> bytes:
    return hashlib.sha256(destination.encode()).digest()[:16]


def _found(value: object) -> set[str]:
    return {destination for text in set(_strings(value)) for destination in destinations_in(text)}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
