"""What statement lines could be. Each look-up serves a page of lines in one statement, and gives rows by line."""

import re
from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from services.db.transaction import Row, Transaction
from workspaces.banking.statements import text_of

ByLine = defaultdict[UUID, list[Row]]
# Over some of the bank movements.
DESCRIBED = """
    SELECT m.entry_id, m.date, m.amount, m.line_id, e.memo, e.source, e.source_id, p.reference, p.contact_name
    FROM {} m
    CROSS JOIN LATERAL (SELECT * FROM journal_entries WHERE id = m.entry_id OFFSET 0) e
    LEFT JOIN LATERAL (
        SELECT reference, (
            SELECT name FROM contacts WHERE id = (SELECT contact_id FROM open_items WHERE id = e.source_id)
        ) AS contact_name
        FROM payments WHERE id = e.source_id OFFSET 0
    ) p ON true""".format
MOVEMENTS = DESCRIBED("bank_movements")
DEBTS = """
    SELECT o.id AS invoice_id, o.label, o.side, o.contact_id, o.currency, o.date, o.due_date, o.remaining,
           o.base_remaining, (SELECT name FROM contacts WHERE id = o.contact_id) AS contact_name
    FROM open_items o WHERE o.remaining > 0 AND o.source = 'invoice'"""


async def entries_of_same_amount(db: Transaction, lines: Sequence[Row]) -> ByLine:
    return await _for_each(
        db,
        lines,
        f"""{MOVEMENTS} WHERE m.account_id = l.account_id
            AND m.entry_id = ANY (ARRAY(SELECT movements_of_amount(l.account_id, l.amount, l.date)))""",
    )


async def invoices_of_same_amount(db: Transaction, lines: Sequence[Row]) -> ByLine:
    sql = f"SELECT debt.* FROM debts_of_amount(abs(l.amount)) d, LATERAL ({DEBTS} AND o.id = d OFFSET 0) debt"
    return await _for_each(db, lines, sql)


async def lines_booked_before(db: Transaction, lines: Sequence[Row]) -> ByLine:
    return await _for_each(
        db,
        lines,
        """SELECT * FROM statement_lines WHERE pattern = l.pattern AND pattern <> '' AND coded_account_id IS NOT NULL
           ORDER BY date DESC LIMIT 1""",
    )


async def opposite_lines(db: Transaction, lines: Sequence[Row], other_accounts: list[UUID]) -> ByLine:
    return await _for_each(
        db,
        lines if other_accounts else [],
        """SELECT * FROM statement_lines WHERE account_id = ANY ($2) AND NOT reconciled
           AND date BETWEEN l.date - 3 AND l.date + 3 AND amount = -l.amount ORDER BY abs(date - l.date) LIMIT 1""",
        other_accounts,
    )


async def invoices_named(db: Transaction, lines: Sequence[Row]) -> ByLine:
    """The unpaid invoices whose number or reference a line gives."""
    pairs = [(line["id"], number) for line in lines for number in numbers_in(text_of(dict(line)))]
    return await _by_line(
        db,
        f"""SELECT DISTINCT l.id AS for_line, found.* FROM unnest($1::uuid[], $2::text[]) l (id, number),
            LATERAL ((SELECT id FROM invoices WHERE number = l.number LIMIT 10)
                     UNION (SELECT id FROM invoices WHERE reference = l.number LIMIT 10)) i,
            LATERAL ({DEBTS} AND o.id = i.id OFFSET 0) found ORDER BY found.due_date, found.invoice_id""",
        [line_id for line_id, _ in pairs],
        [number for _, number in pairs],
    )


def numbers_in(text: str) -> set[str]:
    """Banks drop or change a number's hyphen, so INV0007 and inv 0007 are tried as INV-0007 too."""
    whole = [token for token in re.findall(r"\w[\w/-]+\w", text) if re.search(r"\d", token)]
    joined = [f"{letters}-{digits}" for letters, digits in re.findall(r"([A-Za-z]{2,})[ -]?(\d{3,})", text)]
    return {spelling for token in whole + joined for spelling in (token, token.upper())}


async def _for_each(db: Transaction, lines: Sequence[Row], about_l: str, *values: object) -> ByLine:
    sql = f"SELECT l.id AS for_line, r.* FROM statement_lines l, LATERAL ({about_l} OFFSET 0) r WHERE l.id = ANY ($1)"
    return await _by_line(db, sql, [line["id"] for line in lines], *values)


async def _by_line(db: Transaction, sql: str, line_ids: list[UUID], *values: object) -> ByLine:
    found: ByLine = defaultdict(list)
    for row in await db.fetch(sql, line_ids, *values) if line_ids else ():
        found[row["for_line"]].append(row)
    return found
