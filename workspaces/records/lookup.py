"""Finding a record by its id alone, whatever its type."""

from typing import NamedTuple
from uuid import UUID

from services.records.types import RecordType, union_of
from services.tools.context import Context, not_found
from services.tools.runtime import Runtime


class FoundRecord(NamedTuple):
    type: RecordType
    id: UUID
    label: str
    contact_id: UUID | None
    in_books: bool


def all_records(runtime: Runtime) -> str:
    """For a FROM clause: the records of every type."""
    return union_of(runtime.record_types.values())


async def find_record(ctx: Context, record_id: UUID) -> FoundRecord:
    """This checks no permission. A contact that was merged away leads to the one that stayed."""
    if (row := await ctx.db.fetchrow(f"SELECT * FROM {all_records(ctx.runtime)} WHERE id = $1", record_id)) is None:
        raise not_found("record", record_id)
    kind, _, label, contact_id, in_books = row
    found_id = contact_id if kind == "contact" else record_id
    return FoundRecord(ctx.runtime.record_types[kind], found_id, label, contact_id, in_books)


async def record_for(ctx: Context, record_id: UUID, part: str, *, to_change: bool = False) -> FoundRecord:
    """The record, if the caller may see it and, with `to_change`, change it. `part` is for a refusal: "files"."""
    record = await find_record(ctx, record_id)
    ctx.require(record.type.read, f"see this record's {part}")
    if to_change:
        ctx.require(record.type.write, f"change this record's {part}")
    return record
