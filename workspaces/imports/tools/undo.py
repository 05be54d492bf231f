"""Taking an import back, but for what has been changed or used since."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import Conflict, InvalidInput, NotFound
from services.calls.steps import run_step, tentatively
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import CoreTool, Kind, NoUndo, tool
from workspaces.agent_controls.in_use import in_use, run_reversal
from workspaces.agent_controls.later_calls import standing_change
from workspaces.banking.statements import lock_statements
from workspaces.banking.tools.statements import withdraw_statement
from workspaces.imports.models import Import
from workspaces.imports.schemas import FileKind
from workspaces.invoicing.voiding import void_imported
from workspaces.items.archiving import archive_items
from workspaces.items.queries import lock_items
from workspaces.stock.tools.movements import UNDO, turn_movements

_AtOnce = Callable[[Context, list[UUID]], Awaitable[list[UUID]]]


class WithdrawImport(Args):
    import_id: UUID


class Withdrawn(View):
    taken_back: int
    left: int = Field(description="Changed or used since.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    internal=True,
    borrows_permission=True,
    varies_by_role=True,
    undo=NoUndo("Import the file again."),
)
async def withdraw_import(ctx: Context, args: WithdrawImport) -> Withdrawn:
    """Take back what an import added, leaving whatever has been changed or used since.

    Example: withdrawImport({"import_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    made = await ctx.load(Import, args.import_id, "import")
    await ctx.db.lock(f"import of {made.kind}")
    made.undone, kind, filename = True, made.kind, made.filename
    records = await ctx.db.fetch("SELECT * FROM imported_records WHERE import_id = $1 ORDER BY position DESC", made.id)
    in_bulk = [record["record_id"] for record in records if not record["undo"]]
    singly = [record for record in records if record["undo"]]
    ids = [record["record_id"] for record in singly]
    changed = await _changed(ctx, args.import_id, ids)
    if kind == FileKind.ITEMS:
        # Most are archived in bulk, without the check that a single reversal gets.
        changed.update(await in_use(ctx, "item", await lock_items(ctx.db, ids)))
    gone = []
    if kind == FileKind.CONTACTS:
        gone = await _archive_contacts(ctx, args.import_id, in_bulk)
    elif kind == FileKind.STATEMENT:
        gone = await _remove_lines(ctx, in_bulk)
    for tools, alike in _by_reversal([record for record in singly if record["record_id"] not in changed]).items():
        gone += await _reverse_alike(ctx, alike, _AT_ONCE.get(tools))
    await ctx.db.execute(
        "DELETE FROM imported_records WHERE import_id = $1 AND record_id = ANY ($2)", args.import_id, gone
    )
    await ctx.db.execute("DELETE FROM external_ids WHERE record_id = ANY ($1)", gone)
    left = len(records) - len(gone)
    summary = f"took back {len(gone):,} of the {len(records):,} records imported from {filename}"
    if not records:  # It only changed known records, and each of those changes is undone by itself.
        summary = f"took back the import of {filename}"
    ctx.record(Effect("import.undone", args.import_id, summary + ", as the rest were changed or used" * bool(left)))
    return Withdrawn(taken_back=len(gone), left=left)


async def _changed(ctx: Context, import_id: UUID, record_ids: list[UUID]) -> set[UUID]:
    rows = await ctx.db.fetch(
        f"""SELECT l.record_id FROM audit_links l JOIN audit_entries e ON e.id = l.call_id
            WHERE l.record_id = ANY ($1) AND l.call_id > $2 AND {standing_change(ctx)}""",
        record_ids,
        import_id,
    )
    return {row["record_id"] for row in rows}


async def _archive_contacts(ctx: Context, import_id: UUID, ids: list[UUID]) -> list[UUID]:
    ctx.require(Permission.CONTACTS_WRITE, "undo an import of contacts")
    await ctx.db.execute("SELECT FROM contacts WHERE id = ANY ($1) ORDER BY id FOR UPDATE", ids)
    staying = {*await _changed(ctx, import_id, ids), *await in_use(ctx, "contact", ids)}
    going = [contact_id for contact_id in ids if contact_id not in staying]
    await ctx.db.execute("UPDATE contacts SET archived = true WHERE id = ANY ($1)", going)
    return going


async def _remove_lines(ctx: Context, ids: list[UUID]) -> list[UUID]:
    ctx.require(Permission.BANK_RECONCILE, "undo an import of a bank statement")
    await lock_statements(ctx.db)
    lines = await ctx.db.fetch("SELECT id, account_id FROM statement_lines WHERE id = ANY ($1) AND NOT reconciled", ids)
    going = [line["id"] for line in lines]
    if lines:
        await run_step(ctx, withdraw_statement, {"account_id": lines[0]["account_id"], "line_ids": going})
    return going


async def _archive_items(ctx: Context, ids: list[UUID]) -> list[UUID]:
    going = [item for item in (await lock_items(ctx.db, ids)).values() if not (item.archived or item.on_hand)]
    archive_items(ctx, going)
    return [item.id for item in going]


async def _archive_stocked_items(ctx: Context, ids: list[UUID]) -> list[UUID]:
    """With their opening stock, if that is still their only move."""
    items = await lock_items(ctx.db, ids)
    only = await ctx.db.fetch(
        """SELECT item_id, (array_agg(movement_id))[1] AS movement_id FROM stock_moves
           WHERE item_id = ANY ($1) GROUP BY 1 HAVING count(*) = 1 ORDER BY 1""",
        [item.id for item in items.values() if item.on_hand and not item.reserved],
    )
    if only:
        await turn_movements(ctx, [row["movement_id"] for row in only], reverse=True)
        archive_items(ctx, [items[row["item_id"]] for row in only])
    return [row["item_id"] for row in only]


# By the tools that would reverse one record. Each takes the records on which nothing depends, and gives their ids.
_AT_ONCE: dict[tuple[str, ...], _AtOnce] = {
    ("voidInvoice",): void_imported,
    ("updateItem",): _archive_items,
    ("updateItem", UNDO): _archive_stocked_items,
}


def _by_reversal(records: list[Row]) -> dict[tuple[str, ...], list[Row]]:
    groups = defaultdict(list)
    for record in records:
        tools = tuple(step["tool"] for step in record["undo"])
        # The others keep their order, in which one may depend on another.
        groups[tools if tools in _AT_ONCE else ()].append(record)
    return groups


async def _reverse_alike(ctx: Context, records: list[Row], at_once: _AtOnce | None) -> list[UUID]:
    """The first goes through the tools themselves, so their permissions and the workspace's Always ask apply."""
    gone: dict[UUID, None] = {}
    for place, record in enumerate(records, 1):
        if record["record_id"] not in gone and await _reverse(ctx, record):
            gone[record["record_id"]] = None
            if at_once and (rest := [each["record_id"] for each in records[place:]]):
                gone |= dict.fromkeys(await at_once(ctx, rest))
                at_once = None
    return list(gone)


async def _reverse(ctx: Context, record: Row) -> bool:
    try:
        async with tentatively(ctx):
            for step in reversed(record["undo"]):
                reversal = ctx.runtime.declared[step["tool"]]
                assert isinstance(reversal, CoreTool)
                await run_reversal(ctx, reversal, step["arguments"])
    except (Conflict, InvalidInput, NotFound) as refusal:
        # A period can be unlocked again, so the whole undo is kept for then.
        if "lock_date" in refusal.details:
            raise
        return False
    return True
