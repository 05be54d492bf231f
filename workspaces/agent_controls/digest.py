"""What a held call is bound to: the rows that it reads and writes, less what differs between two runs by itself."""

import re
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Any

import orjson

from services.audit.effects import Effect
from services.base.ids import ID_PATTERN, new_id
from services.calls.guard import effects_of
from services.db.changes import Change, Changes, Values
from services.records.tables import Role
from services.tools.context import Context
from services.tools.inspection import Description, Proposal
from workspaces.agent_controls.proposal import show
from workspaces.agent_controls.tables import Rules, content_of, rule_of
from workspaces.agent_controls.unwritten import Lines, contacts_kept, lines_of_records, records_of_lines
from workspaces.company.numbering import printed

NO_NUMBER_YET = "(not yet numbered)"
_ID = re.compile(ID_PATTERN)


async def describe(ctx: Context, changes: Changes) -> Description:
    unwritten = await records_of_lines(ctx.runtime.tables, ctx.db, changes) + await contacts_kept(ctx.db, changes)
    changes = Changes([*_without_earlier_mail(changes), *unwritten])
    lines = await lines_of_records(ctx.runtime.tables, ctx.db, changes)
    hide_numbers, began, now = _number_hider(changes), str(ctx.call.id)[:18], str(new_id())[:18]

    def steady(text: str) -> str:
        """Ids begin with their time. One that this call made is another on each run."""
        return _ID.sub(lambda found: "new" if began <= found[0][:18] <= now else found[0], hide_numbers(text))

    bound = _bound(ctx.runtime.tables, changes, unwritten, lines, effects_of(ctx))
    # Sorted, because rows with new ids are written in no fixed order.
    parts = sorted(sha256(orjson.dumps(_with_text(each, steady), str, orjson.OPT_SORT_KEYS)).digest() for each in bound)
    done = await show(ctx, changes, lines)
    proposed = Proposal.model_validate(_with_text(done.model_dump(), hide_numbers))
    return Description(sha256(b"".join(parts)).digest(), proposed, done, hide_numbers)


def _without_earlier_mail(changes: Changes) -> Iterator[Change]:
    """A void withdraws mail that is still queued, and that may have gone by the time a person decides."""
    new, columns = {row["id"] for row in changes.added("mails")}, {"mails": "id", "mail_recipients": "mail_id"}
    return (each for each in changes if each.table not in columns or each.row[columns[each.table]] in new)


def _bound(
    rules: Rules, changes: Changes, unwritten: list[Change], lines: Lines, effects: list[Effect]
) -> Iterator[object]:
    for change in changes:
        if rule_of(rules, change.table).role is not Role.RUNNING and change.after != change.before:
            yield [
                change.table,
                *(row and content_of(rules, change.table, row) for row in (change.before, change.after)),
            ]
    yield from ([each.table, content_of(rules, each.table, each.row)] for each in unwritten)
    for (table, _), rows in lines.items():
        yield from ([table, content_of(rules, table, row)] for row in rows)
    yield from ([effect.event, effect.summary, effect.terms] for effect in effects)


def _number_hider(changes: Changes) -> Callable[[str], str]:
    """Whichever call runs first gets the next number, so until then a document goes by its draft's, if it has one."""
    series = (change.row for change in changes.of("number_series"))
    numbers = {printed(row["prefix"], row["digits"], row["last"]): NO_NUMBER_YET for row in series}
    for change in changes.of("invoices"):
        row: Values = change.row
        if change.before is None and row["status"] == "draft":
            numbers[row["number"]] = NO_NUMBER_YET
        elif change.before and "number" in change.changed_columns:
            draft: str = change.before["number"]
            numbers[row["number"]] = numbers.get(draft, draft)
    if not numbers:
        return str
    pattern = re.compile(rf"(?<![\w.,-])(?:{'|'.join(map(re.escape, numbers))})(?![\w-]|[.,]\d)")
    return lambda text: pattern.sub(lambda number: numbers[number[0]], text)


def _with_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _with_text(inner, change) for name, inner in value.items()}
    if isinstance(value, list):
        return [_with_text(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
