"""Putting the rows that a call wrote into words, for the person who decides."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import Any

from sqlmodel import SQLModel

from services.base.ids import ID_PATTERN
from services.db.changes import Change, Changes, Values
from services.records.tables import Role
from services.tools.context import Context
from services.tools.inspection import Proposal, ShownField, ShownRecord, ShownTable
from workspaces.agent_controls import attached, record_extras
from workspaces.agent_controls.tables import Rules, content_of, is_edit, key_of, rule_of, with_lines
from workspaces.agent_controls.unwritten import Lines
from workspaces.invoicing.terms import InvoiceType
from workspaces.ledger.tracking import in_words

Names = Mapping[str, str]
# By the lines' table and their record's id.
Edits = dict[tuple[str, str], list[Change]]

# Enough for the longest plan, whose every row may write several records. Only a large import writes more.
MOST_RECORDS = 10_000
# The record that passes this is still shown whole.
_MOST_CHARACTERS = 16_000_000
_LOGO = "logo_png"
_ID = re.compile(ID_PATTERN)
_NAMES = """
    WITH wanted AS (SELECT unnest($1::text[]::uuid[]) AS id)
    SELECT id::text, name FROM contacts JOIN wanted USING (id)
    UNION ALL SELECT id::text, code || ' ' || name FROM accounts JOIN wanted USING (id)
    UNION ALL SELECT id::text, name FROM price_lists JOIN wanted USING (id)
    UNION ALL SELECT id::text, sku FROM items JOIN wanted USING (id)
    UNION ALL SELECT id::text, number FROM invoices JOIN wanted USING (id)
    UNION ALL SELECT id::text, number FROM purchase_orders JOIN wanted USING (id)
    UNION ALL SELECT id::text, name FROM tracking_categories JOIN wanted USING (id)
    UNION ALL SELECT id::text, name FROM tracking_options JOIN wanted USING (id)
    UNION ALL SELECT id::text, name FROM stock_locations JOIN wanted USING (id)
    UNION ALL SELECT id::text, name FROM deal_stages JOIN wanted USING (id)
    UNION ALL SELECT id::text, title FROM deals JOIN wanted USING (id)
    UNION ALL SELECT id::text, email FROM known_people JOIN wanted USING (id)"""
# A deleted record's files are out of reach at once, although their rows are dropped only later.
_FILES = """
    SELECT record_id::text, string_agg(filename, ', ' ORDER BY id) FROM attachments
    WHERE record_id = ANY ($1::text[]::uuid[]) GROUP BY record_id"""
_LABELS = {
    "sku": "SKU",
    "iban": "IBAN",
    "bic": "BIC",
    "settled": "Paid or credited",
    "credits_invoice_id": "Credits",
    "lock_date": "Locked up to",
    "discount_percent": "Discount %",
    "tax_rate": "Tax %",
    "person_id": "On behalf of",
}
# Their values are the product's own words, such as out_of_scope.
_WORDS = {"status", "type", "kind", "direction", "tax_type", "category", "use", "frequency", "mode", "payment_basis"}
_NOT_SHOWN = {"id", "record_id", "source_id", "about_id", "paper", "stamp", "tax_category", "line", "tax_heading"}
# Postgres does not keep the order of a JSON object's keys.
_READING_ORDER = [
    "description",
    "quantity",
    "unit_price",
    "price",
    "discount_percent",
    "discount",
    "tax_type",
    "tax_rate",
    "tax",
    "net",
]


async def show(ctx: Context, changes: Changes, lines: Lines) -> Proposal:
    rules = ctx.runtime.tables
    records, edits = _net_changes(rules, changes), _edits_of_lines(rules, changes)
    first = [(change, _lines_of(rules, change, lines, edits)) for change in records[:MOST_RECORDS]]
    names = dict(map(tuple, await ctx.db.fetch(_NAMES, set(_ID.findall(str(first))))))
    names = await record_extras.labels_of(ctx, changes) | names
    defined = await record_extras.fields_of(ctx.db, changes)
    removed = [change.row["id"] for change, _ in first if change.after is None and "id" in change.row]
    files = dict(map(tuple, await ctx.db.fetch(_FILES, removed))) if removed else {}
    shown, size = [], 0
    for change, own in first:
        if change.table == record_extras.TABLE:
            cards = [record_extras.extras_card(change, defined, ctx.workspace.currency, names)]
        elif change.table == record_extras.EXTERNAL_IDS:
            cards = [record_extras.external_id_card(change, names)]
        elif change.table == "mails":
            cards = _mail(rules, change, own[0], names)
        else:
            cards = [_record(rules, change, own, names)]
            if filenames := files.get(change.row.get("id")):
                cards[0].fields.append(ShownField(label="Attached files", value=filenames))
        shown.append(cards)
        if (size := size + sum(len(card.model_dump_json()) for card in cards)) > _MOST_CHARACTERS:
            break
    return Proposal(records=list(chain(*shown)), not_shown=len(records) - len(shown))


def _net_changes(rules: Rules, changes: Changes) -> list[Change]:
    """One for each record, from how it began to how it ended. Settings come first, so that none is cut off."""
    merged: dict[object, Change] = {}
    touched = {change.row[column] for child, column, _ in with_lines(rules).values() for change in changes.of(child)}
    touched |= {change.row["merged_into"] for change in changes.of("contacts")} - {None}
    for change in changes:
        is_shown = rule_of(rules, change.table).role in (Role.SETTING, Role.RECORD)
        if is_shown or change.table == record_extras.EXTERNAL_IDS:
            key = (change.table, key_of(change))
            merged[key] = Change(change.table, merged.get(key, change).before, change.after)
    kept = [each for each in merged.values() if each.row and (is_edit(rules, each) or each.row.get("id") in touched)]
    return sorted(
        kept, key=lambda each: (rule_of(rules, each.table).role is not Role.SETTING, each.table == "journal_entries")
    )


def _edits_of_lines(rules: Rules, changes: Changes) -> Edits:
    edits: Edits = defaultdict(list)
    for table, column, _ in with_lines(rules).values():
        for edit in changes.of(table):
            edits[table, edit.row[column]].append(edit)
    return edits


def _lines_of(rules: Rules, change: Change, lines: Lines, every_edit: Edits) -> tuple[list[Values], list[Values]]:
    """Its lines now, and as they were if the call has rewritten them."""
    if not (declared := rule_of(rules, change.table).lines):
        return [], []
    table = declared[0]
    now = lines.get((table, change.row["id"]), [])
    if change.before is None or not (edits := every_edit.get((table, change.row["id"]))):
        return now, []
    was: dict[object, Values | None] = {key_of(Change(table, None, row)): row for row in now}
    for edit in reversed(edits):
        was[key_of(edit)] = edit.before
    return now, [row for _, row in sorted(was.items()) if row]


def _record(rules: Rules, change: Change, lines: tuple[list[Values], list[Values]], names: Names) -> ShownRecord:
    rule = rule_of(rules, change.table)
    noun = InvoiceType(change.row["type"]).noun if change.table == "invoices" else rule.noun
    title = " ".join([_capital(noun), *(str(change.row[name]) for name in rule.named_by)])
    before, after = (_flat(_visible(rules, change.table, row or {})) for row in (change.before, change.after))
    record = _card(title, before, after, names)
    if _LOGO in change.changed_columns:
        _show_logo(record, change)
    if rule.lines:
        table, column, heading = rule.lines
        present, earlier = ([_visible(rules, table, row, column) for row in rows] for rows in lines)
        record.tables += _tables(heading, present, earlier, names)
    return record


def _show_logo(record: ShownRecord, change: Change) -> None:
    """A picture can hold a bank account that no check reads, so the person has to see it."""
    was, now = ((row or {}).get(_LOGO) for row in (change.before, change.after))
    record.fields.insert(0, ShownField(label="Logo", value="A new picture" * bool(now), was="A picture" * bool(was)))
    if now:
        record.png_base64 = base64.b64encode(bytes.fromhex(now.removeprefix("\\x"))).decode()


def _mail(rules: Rules, change: Change, recipients: list[Values], names: Names) -> list[ShownRecord]:
    """Whom it goes to matters most, and its attachment is a thing of its own."""
    row = _visible(rules, "mails", change.row)
    document = row.pop("document")
    to, cc = ([each["address"] for each in recipients if each["is_copy"] == copied] for copied in (False, True))
    files = "\n".join(f"{each['filename']} ({each['size']:,} bytes)" for each in row.pop("files", None) or ())
    mail = {"to": to, "copy_to": cc, "subject": row["subject"], "text": row["text"], "attached_files": files} | row
    cards = [_card("Email", {}, mail, names)]
    if document:
        cards.append(_card(attached.title_of(document), {}, _flat(attached.parts_of(document)), names))
    return cards


def _card(title: str, before: Values, after: Values, names: Names) -> ShownRecord:
    fields: list[ShownField] = []
    tables: list[ShownTable] = []
    for name, value in (after or before).items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            earlier = (before.get(name) if after else None) or []
            tables += _tables(_label(name), _in_reading_order(value), _in_reading_order(earlier), names)
            continue
        now, was = _text(name, value, names), _text(name, before.get(name), names) if before else None
        if after and was is not None and was != now:
            fields.append(ShownField(label=_label(name), value=now, was=was))
        elif now and value is not False and value != 0:
            fields.append(ShownField(label=_label(name), value=now))
    state: Any = "added" if not before else "changed" if after else "removed"
    return ShownRecord(title=title, change=state, fields=fields, tables=tables)


def _in_reading_order(rows: list[Values]) -> list[Values]:
    """Only the lines of a document are put in order. They are the rows that have a quantity."""
    return [{name: row[name] for name in _READING_ORDER if name in row and "quantity" in row} | row for row in rows]


def _tables(title: str, now: Sequence[Values], was: Sequence[Values], names: Names) -> Iterator[ShownTable]:
    tables = [_table(title, now, names), _table(f"{title} before", was, names)]
    yield from (table for table in tables[: 1 if tables[0].rows == tables[1].rows else 2] if table.rows)


def _table(title: str, rows: Iterable[Values], names: Names) -> ShownTable:
    texts = [{name: _text(name, value, names) for name, value in row.items() if name not in _NOT_SHOWN} for row in rows]
    filled: dict[str, bool] = defaultdict(bool)
    for row in texts:
        for name, text in row.items():
            filled[name] |= text not in ("", "0")
    columns = [name for name, has_any in filled.items() if has_any]
    return ShownTable(
        title=title, columns=list(map(_label, columns)), rows=[[row.get(name, "") for name in columns] for row in texts]
    )


def _visible(rules: Rules, table: str, row: Values, parent: str = "") -> Values:
    if not row:
        return {}
    content, hidden = content_of(rules, table, row), rule_of(rules, table).hidden
    shown = {name: content[name] for name in _column_order(table) if name in content and name not in hidden}
    if table == "journal_lines":
        amount = shown.pop("amount")
        shown |= {"debit": amount if amount > 0 else None, "credit": -amount if amount < 0 else None}
    return {name: value for name, value in shown.items() if name != parent and name not in _NOT_SHOWN}


@cache
def _column_order(table: str) -> list[str]:
    return SQLModel.metadata.tables[table].columns.keys()


def _flat(row: Values) -> Values:
    """A column of JSON, such as a recurring invoice's pattern, is shown as fields of its own."""
    flat: Values = {}
    for name, value in row.items():
        if isinstance(value, dict):
            flat |= {f"{name} {key}" if key in row else key: inner for key, inner in _flat(value).items()}
        elif name not in _NOT_SHOWN:
            flat[name] = value
    return flat


def _label(name: str) -> str:
    return _LABELS.get(name) or _capital(name.removesuffix("_id").removesuffix("_at").replace("_", " "))


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _text(name: str, value: Any, names: Names) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, Decimal):
        is_short_price = name in ("sales_price", "purchase_price", "price") and value.as_tuple().exponent == -1
        return f"{value:,f}" + "0" * is_short_price
    if name == "tracking" and value:
        return in_words({names.get(category, ""): names.get(option, "") for category, option in value.items()})
    if isinstance(value, dict | list):
        parts = [_text(name, inner, names) for inner in (value.values() if isinstance(value, dict) else value)]
        nested = any(isinstance(inner, dict | list) for inner in value)
        return ("\n" if nested else ", ").join(filter(None, parts))
    if isinstance(value, str) and name.endswith(("_id", "_into", "account")) and _ID.fullmatch(value):
        return names.get(value, "")
    return "" if value is None else str(value).replace("_", " ") if name in _WORDS else str(value)
